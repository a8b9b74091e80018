"""Warnings about folds in which no gene passed a selector."""

from collections.abc import Iterable

import numpy as np

from gridsearch.analysis.sweep_results import SweepResults


def in_sweeps(searches: Iterable[SweepResults]) -> list[str]:
    """One warning for each selector of each sweep that fell back in a tested fold."""
    warnings = []
    for search in searches:
        labels = np.array([selection.selector.label for selection in search.sweep.grid.selections])
        is_fallback = np.any([cells.is_fallback[:, search.folds] for cells in search.cell_results], axis=0)
        for label in dict.fromkeys(labels[is_fallback.any(axis=1)].tolist()):
            warnings.append(_warning(search, label, is_fallback[labels == label].any(axis=0).sum()))
    return warnings


def in_run(search: SweepResults, run: int) -> list[str]:
    """One warning for each selector that fell back in a tested fold of this run. A nested run can have several."""
    grid = search.sweep.grid
    labels = []
    for fold in search.folds.tolist():
        source = search.sweep.runs[search.source(run, fold)]
        if search.cell_results[source.preprocessing].is_fallback[grid.selection_of[source.pipeline], fold]:
            labels.append(source.selection.selector.label)
    return [_warning(search, label, labels.count(label)) for label in dict.fromkeys(labels)]


def _warning(search: SweepResults, selector: str, n_folds: int) -> str:
    return (
        f"No gene passed {selector} in {n_folds:,} of {len(search.folds):,} folds of {search.sweep.validation}, "
        "so its best-ranked genes were used instead."
    )
