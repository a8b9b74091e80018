"""The gene panel: one run refitted on all samples, frozen in a file, and applied to new samples."""

from gridsearch.panels.notices import RESEARCH_ONLY, PanelWarning
from gridsearch.panels.panel import Panel
from gridsearch.panels.refit import refit

__all__ = ["RESEARCH_ONLY", "Panel", "PanelWarning", "refit"]
