"""The report's figures. ``scores``, ``calls`` and ``expression`` compute their tables; ``charts`` draws them."""

from gridsearch.core.errors import InputError
from gridsearch.outputs.figures.catalogue import figures_of
from gridsearch.outputs.figures.context import FigureContext
from gridsearch.outputs.figures.figure import Figure
from gridsearch.results import Results

__all__ = ["Figure", "figures"]


def figures(results: Results, dataset: str | None = None) -> dict[str, Figure]:
    """A dataset's figures by name, without those that its results give nothing for. Each is drawn when first used.

    ``dataset`` may be left out where there is one.
    """
    if not isinstance(results, Results):
        raise InputError("figures takes results: pass what gridsearch.run or gridsearch.load_results returns.")
    return figures_of(FigureContext(results, dataset))
