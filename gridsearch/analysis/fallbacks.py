"""Warnings about folds in which no gene passed a selector."""

from collections.abc import Iterable

import numpy as np

from gridsearch.analysis.sweep_results import SweepResults


def in_sweeps(sweep_results: Iterable[SweepResults]) -> list[str]:
    """One warning for each selector of each sweep that fell back in a tested fold."""
    warnings = []
    for results in sweep_results:
        labels = np.array([selection.selector.label for selection in results.sweep.grid.selections])
        is_fallback = np.any([cells.is_fallback[:, results.folds] for cells in results.cell_results], axis=0)
        for label in dict.fromkeys(labels[is_fallback.any(axis=1)].tolist()):
            warnings.append(_warning(results, label, is_fallback[labels == label].any(axis=0).sum()))
    return warnings


def in_run(results: SweepResults, run: int) -> list[str]:
    """One warning for each selector that fell back in a tested fold of this run. A derived run can have several."""
    grid = results.sweep.grid
    labels: list[str] = []
    for fold in results.folds.tolist():
        members = [results.sweep.runs[member] for member in results.pick_behind(run, fold).members]
        labels += {
            member.selection.selector.label
            for member in members
            if results.cell_results[member.preprocessing].is_fallback[grid.selection_of[member.pipeline], fold]
        }
    return [_warning(results, label, labels.count(label)) for label in sorted(set(labels))]


def _warning(results: SweepResults, selector: str, n_folds: int) -> str:
    return (
        f"No gene passed {selector} in {n_folds:,} of {len(results.folds):,} folds of {results.sweep.validation}, "
        "so its best-ranked genes were used instead."
    )
