"""The gene panel: one run refitted on all samples, frozen in a file, and applied to new samples."""

from gridsearch.analysis.panel.panel import RESEARCH_ONLY, Panel, PanelWarning
from gridsearch.analysis.panel.refit import refit

__all__ = ["RESEARCH_ONLY", "Panel", "PanelWarning", "refit"]
