"""The gene panel: one run refitted on all samples, frozen in a file, and applied to new samples."""

from gridsearch.panels.panel import RESEARCH_ONLY, Panel, PanelWarning
from gridsearch.panels.refit import refit

__all__ = ["RESEARCH_ONLY", "Panel", "PanelWarning", "refit"]
