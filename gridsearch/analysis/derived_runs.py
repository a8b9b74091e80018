"""Runs that are made from the grid's stored predictions: the nested run, and a pick that combines runs."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from gridsearch.analysis.model_selection import Pick
from gridsearch.experiment.sweep import Splits
from gridsearch.metrics.scoring import PredictionTable, Scoring


class DerivedRun(NamedTuple):
    """A run made from the grid's stored predictions. ``picks`` has what stands behind each tested fold."""

    picks: dict[int, Pick]
    table: PredictionTable


def combined(pick: Pick, folds: np.ndarray, scoring: Scoring) -> DerivedRun:
    """The same pick in every fold."""
    return DerivedRun(dict.fromkeys(folds.tolist(), pick), pick.scored_like(scoring).table)


def nested(splits: Splits, table: PredictionTable, pick_from: Callable[[np.ndarray, Scoring], Pick]) -> DerivedRun:
    """Each outer fold takes what ``pick_from`` makes of the inner folds that never saw it, and of their scoring."""
    labels = np.zeros_like(table.labels[0])
    scores = np.zeros_like(table.scores[0])
    picks = {}
    for outer_fold, inner_folds, inner_scoring in inner_scorings(splits, table):
        picks[outer_fold] = pick_from(inner_folds, inner_scoring)
        columns = splits.columns([outer_fold])
        labels[columns], scores[columns] = picks[outer_fold].predict(table, columns)
    return DerivedRun(picks, table.of_one_run(labels, scores))


def nested_probabilities(run: DerivedRun, splits: Splits, table: PredictionTable, scores: np.ndarray) -> np.ndarray:
    """The nested run's ``scores``, each outer fold's calibrated on its inner folds in the grid's ``table``."""
    probabilities = np.zeros(scores.shape)
    for outer_fold, _, inner_scoring in inner_scorings(splits, table):
        calibration = run.picks[outer_fold].scored_like(inner_scoring).calibration()
        columns = splits.columns([outer_fold])
        probabilities[:, columns] = calibration.probabilities(scores[:, columns])
    return probabilities


def inner_scorings(splits: Splits, table: PredictionTable) -> Iterator[tuple[int, np.ndarray, Scoring]]:
    """Each outer fold of a nested scheme, the inner folds that never saw it, and their scoring without it."""
    inner_folds_without = defaultdict(list)  # by repeat and sample
    for number in splits.having("inner").tolist():
        for row in splits.folds[number].test.tolist():
            inner_folds_without[splits.folds[number].repeat, row].append(number)
    for number in splits.having("test").tolist():
        outer = splits.folds[number]
        inner_folds = inner_folds_without[outer.repeat, int(outer.test[0])]
        is_held_out = np.zeros(len(table.y), bool)
        is_held_out[outer.test] = True
        columns = [splits.columns([fold])[~is_held_out[splits.folds[fold].test]] for fold in inner_folds]
        yield number, np.array(inner_folds), Scoring(table, columns, [0] * len(columns))
