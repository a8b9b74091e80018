"""A score for each tested fold, for statistics that treat folds as their units."""

from itertools import groupby

import numpy as np

from gridsearch.analysis.sweep_results import SweepResults
from gridsearch.metrics.scoring import Scoring


def split_scores(search: SweepResults, runs: np.ndarray) -> np.ndarray:
    """Runs × tested folds.

    A fold that lacks a class has no balanced accuracy, MCC or the like of its own. The folds of such a repeat get
    their jackknife pseudo-values instead: what each adds to the repeat's score, on the scale of a score.
    """
    table, splits, metric = search.table, search.sweep.splits, search.rule.metric
    scores = []
    for _, numbers in groupby(search.folds.tolist(), lambda number: splits.folds[number].repeat):
        folds = [splits.columns([number]) for number in numbers]
        n_classes = {len(np.unique(table.y[table.rows[columns]])) for columns in (*folds, np.concatenate(folds))}
        if metric in ("accuracy", "auc") or len(n_classes) == 1:
            scores += [Scoring(table, [columns], [0]).score(metric, runs) for columns in folds]
            continue
        without = np.ones((len(table.y), len(folds)))
        for place, columns in enumerate(folds):
            without[table.rows[columns], place] = 0
        repeat = Scoring(table, [np.concatenate(folds)], [0])
        scores += list(
            len(folds) * repeat.score(metric, runs) - (len(folds) - 1) * repeat.score(metric, runs, without).T
        )
    return np.column_stack(scores)
