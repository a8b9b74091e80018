"""A score for each tested fold, for statistics that treat folds as their units."""

from itertools import groupby

import numpy as np

from gridsearch.analysis.sweep_results import SweepResults
from gridsearch.metrics import Metric
from gridsearch.metrics.scoring import FIRST_RUN, PredictionTable, Scoring


def split_scores(results: SweepResults, scoring: Scoring, metric: Metric, runs: np.ndarray = FIRST_RUN) -> np.ndarray:
    """Runs of the ``scoring``'s table × tested folds.

    A fold that lacks a class has no balanced accuracy, MCC or the like of its own. The folds of such a repeat get
    their jackknife pseudo-values instead: what each adds to the repeat's score, on the scale of a score.
    """
    table = scoring.with_probabilities().table if metric.needs == "probabilities" else scoring.table
    splits = results.sweep.splits
    scores = []
    for _, numbers in groupby(results.folds.tolist(), lambda number: splits.folds[number].repeat):
        folds = [splits.columns([number]) for number in numbers]
        class_counts = {len(np.unique(table.y[table.rows[columns]])) for columns in (*folds, np.concatenate(folds))}
        if metric.within_folds or not metric.needs_every_class or len(class_counts) == 1:
            scores += [Scoring(table, [columns], [0]).score(metric, runs) for columns in folds]
        else:
            scores += list(_pseudo_values(table, folds, metric, runs))
    return np.column_stack(scores)


def _pseudo_values(table: PredictionTable, folds: list[np.ndarray], metric: Metric, runs: np.ndarray) -> np.ndarray:
    """Tukey's n × (score of all) − (n − 1) × (score without the fold), as folds × runs."""
    without_fold = np.ones((len(table.y), len(folds)))
    for number, columns in enumerate(folds):
        without_fold[table.rows[columns], number] = 0
    repeat = Scoring(table, [np.concatenate(folds)], [0])
    return len(folds) * repeat.score(metric, runs) - (len(folds) - 1) * repeat.score(metric, runs, without_fold).T
