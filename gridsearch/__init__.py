"""Fast, honest grid search for classifying cancers from gene expression.

Names are imported when first used, so that the command line starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gridsearch import classification, selection, testing  # noqa: F401
    from gridsearch.analysis.bbc_cv import Estimate, NoEstimate  # noqa: F401
    from gridsearch.api import (  # noqa: F401  # noqa: F401
        check,
        load_dataset,
        load_panel,
        load_results,
        log_panel,
        panel,
        permute,
        predict,
        report,
        run,
        track,
    )
    from gridsearch.core.errors import InputError, RunError  # noqa: F401
    from gridsearch.data.dataset import Dataset  # noqa: F401
    from gridsearch.experiment.schema import Experiment  # noqa: F401
    from gridsearch.outputs.figures import figures  # noqa: F401
    from gridsearch.panels import Panel, PanelWarning  # noqa: F401
    from gridsearch.results import Results  # noqa: F401

_HOMES = {
    **dict.fromkeys(["check", "load_dataset", "load_results", "permute", "report", "run", "track"], "api"),
    **dict.fromkeys(["load_panel", "log_panel", "panel", "predict"], "api"),
    **dict.fromkeys(["Panel", "PanelWarning"], "panels"),
    **dict.fromkeys(["Estimate", "NoEstimate"], "analysis.bbc_cv"),
    **dict.fromkeys(["InputError", "RunError"], "core.errors"),
    "Dataset": "data.dataset",
    "Experiment": "experiment.schema",
    "Results": "results",
    "figures": "outputs.figures",
}
_PACKAGES = ["classification", "selection", "testing"]
__all__ = [*_HOMES, *_PACKAGES]


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"gridsearch.{name}")
    if name in _HOMES:
        return getattr(import_module(f"gridsearch.{_HOMES[name]}"), name)
    if name == "__version__":
        return import_module("importlib.metadata").version("gridsearch")
    raise AttributeError(f"module 'gridsearch' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
