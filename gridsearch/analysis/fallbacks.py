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
    """One warning for each selector that fell back in a tested fold of this run. A derived run can have several."""
    grid = search.sweep.grid
    labels: list[str] = []
    for fold in search.folds.tolist():
        members = [search.sweep.runs[member] for member in search.pick_behind(run, fold).members]
        labels += {
            member.selection.selector.label
            for member in members
            if search.cell_results[member.preprocessing].is_fallback[grid.selection_of[member.pipeline], fold]
        }
    return [_warning(search, label, labels.count(label)) for label in sorted(set(labels))]


def _warning(search: SweepResults, selector: str, n_folds: int) -> str:
    return (
        f"No gene passed {selector} in {n_folds:,} of {len(search.folds):,} folds of {search.sweep.validation}, "
        "so its best-ranked genes were used instead."
    )
