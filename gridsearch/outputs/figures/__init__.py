"""The report's figures. Each topic's module computes tables and words, which ``charts`` and ``heat_maps`` draw."""

from gridsearch.core.errors import InputError
from gridsearch.outputs.figures.catalogue import figures_of
from gridsearch.outputs.figures.figure import Figure
from gridsearch.outputs.summary import Summary
from gridsearch.results import Results

__all__ = ["Figure", "figures"]


def figures(results: Results, dataset: str | None = None) -> dict[str, Figure]:
    """A dataset's figures, as the report shows them. Each is drawn when first used.

    Parameters
    ----------
    results : Results
        From ``gridsearch.run`` or ``gridsearch.load_results``.
    dataset : str, optional
        May be left out where there is one.

    Returns
    -------
    dict of str to Figure
        By name, such as ``"roc"``, without those that these results give nothing for.

    Raises
    ------
    InputError
        If ``results`` is something else, or the dataset is unknown.

    Examples
    --------
    >>> import gridsearch
    >>> experiment = {"datasets": ["alon"], "selectors": ["snr"], "classifiers": ["dlda"]}
    >>> results = gridsearch.run(experiment, track=False, report=False)
    >>> roc = gridsearch.figures(results)["roc"]
    >>> roc.figure.axes[0].get_ylabel()
    'Sensitivity'
    >>> roc.save("roc.pdf").name
    'roc.pdf'
    """
    if not isinstance(results, Results):
        raise InputError("figures takes results: pass what gridsearch.run or gridsearch.load_results returns.")
    return figures_of(Summary(results, dataset))
