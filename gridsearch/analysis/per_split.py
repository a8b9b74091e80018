"""A score for each tested fold, for statistics that treat folds as their units."""

from itertools import groupby

import numpy as np

from gridsearch.analysis.metrics import Scoring
from gridsearch.analysis.search import Search


def split_scores(search: Search, runs: np.ndarray) -> np.ndarray:
    """Runs × tested folds.

    A fold that lacks a class has no balanced accuracy, MCC or the like of its own. The folds of such a repeat get
    their jackknife pseudo-values instead: what each adds to the repeat's score, on the scale of a score.
    """
    table, layout, metric = search.table, search.sweep.layout, search.rule.metric
    scores = []
    for _, numbers in groupby(search.folds.tolist(), lambda number: layout.folds[number].repeat):
        folds = [layout.columns([number]) for number in numbers]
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
