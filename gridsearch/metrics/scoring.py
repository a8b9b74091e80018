"""Scores of runs on chosen folds, under any weights of the samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from gridsearch.metrics.base import Metric, Predictions
from gridsearch.metrics.calibration import Calibration, cross_fitted

_VALUES_PER_BLOCK = 500_000  # runs are scored in blocks that fit the cache
_WEIGHTINGS_PER_BLOCK = 128
_PAIRED_RUNS_PER_BLOCK = 16  # each is scored under the others' weightings too, which beats a call for each
_DECIMALS = 12  # equal counts tie, whatever the order of their sums
_FEW_COLUMNS = 0.25  # of a table's; past this share it is quicker to copy whole rows first

FIRST_RUN = np.zeros(1, np.intp)


class PredictionTable(NamedTuple):
    """Predicted ``labels`` and ``scores`` as runs × columns, where column ``c`` is a test of the sample ``rows[c]``.

    ``y`` and ``groups`` are the samples' class and group codes. ``gives_shares`` marks the runs whose scores are
    shares or probabilities, not margins. Without calibrated ``probabilities``, a metric that needs them has the
    scores calibrated on the other samples that it scores.
    """

    labels: np.ndarray
    scores: np.ndarray
    gives_shares: np.ndarray
    rows: np.ndarray
    y: np.ndarray
    groups: np.ndarray
    n_classes: int
    positive: int | None
    probabilities: np.ndarray | None = None

    def of_runs(self, labels: np.ndarray, scores: np.ndarray, gives_shares: bool = False) -> "PredictionTable":
        """A table of the same columns with other runs."""
        return self._replace(
            labels=labels, scores=scores, gives_shares=np.full(len(labels), gives_shares), probabilities=None
        )

    def of_one_run(self, labels: np.ndarray, scores: np.ndarray, gives_shares: bool = False) -> "PredictionTable":
        """A table of the same columns, with these predictions as its only run."""
        return self.of_runs(labels[None], scores[None], gives_shares)


@dataclass(frozen=True, eq=False)
class Scoring:
    """Scores a table's runs on some folds. ``folds`` holds each one's columns, and ``repeats`` the repeat it is in."""

    table: PredictionTable
    folds: Sequence[np.ndarray]
    repeats: Sequence[int]

    @cached_property
    def columns(self) -> np.ndarray:
        """The table's columns that are scored."""
        return np.concatenate(self.folds)

    @property
    def rows(self) -> np.ndarray:
        """The sample behind each of ``columns``."""
        return self.table.rows[self.columns]

    @property
    def once_each(self) -> np.ndarray:
        """Weights of ``columns`` under which every sample counts once, however often it is tested."""
        return 1 / np.bincount(self.rows)[self.rows]

    def with_table(self, table: PredictionTable) -> Self:
        """The same folds of another table."""
        return replace(self, table=table)

    def score(self, metric: Metric, runs: np.ndarray = FIRST_RUN, weights: np.ndarray | None = None) -> np.ndarray:
        """Runs × weightings for ``weights`` of samples × weightings; without weights, one score per run."""
        if weights is None:
            return self.score(metric, runs, np.ones((len(self.table.y), 1)))[:, 0]
        n_weightings = weights.shape[1]
        n_runs = max(_VALUES_PER_BLOCK // max(len(self.columns), min(n_weightings, _WEIGHTINGS_PER_BLOCK)), 1)
        scores = np.empty((len(runs), n_weightings))
        for start in range(0, len(runs), n_runs):
            block = slice(start, start + n_runs)
            scores[block] = self._score_block(metric, runs[block], weights)
        return scores.round(_DECIMALS)

    def score_each(self, metric: Metric, runs: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The score of ``runs[b]`` under ``weights[:, b]``, for every ``b``."""
        scores = np.empty(len(runs))
        by_run = np.argsort(runs, kind="stable")
        first_of_run = np.flatnonzero(np.diff(runs[by_run], prepend=-1))
        for weightings in np.split(by_run, first_of_run[_PAIRED_RUNS_PER_BLOCK::_PAIRED_RUNS_PER_BLOCK]):
            distinct, row_of = np.unique(runs[weightings], return_inverse=True)
            scores[weightings] = self.score(metric, distinct, weights[:, weightings])[row_of, np.arange(len(row_of))]
        return scores

    def by_chance(
        self, metric: Metric, runs: np.ndarray, weights: np.ndarray | None = None, strata: np.ndarray | None = None
    ) -> np.ndarray:
        """What each run would score if the labels were shuffled within each repeat, or within its ``strata``.

        Each column then stands for every class, in the shares that its stratum has. Returns runs × weightings.
        """
        predictions = self.predictions(metric, runs)
        n_classes = predictions.n_classes
        weights = np.ones((len(self.columns), 1)) if weights is None else weights[self.rows].astype(float)
        stratum = predictions.repeat_of
        if strata is not None:
            stratum = np.unique(stratum * len(strata) + strata[self.rows], return_inverse=True)[1]
        totals = np.zeros((stratum.max() + 1, n_classes, weights.shape[1]))
        np.add.at(totals, (stratum, predictions.truth), weights)
        shares = totals / np.maximum(totals.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        in_every_class = replace(
            predictions,
            values=np.repeat(predictions.values, n_classes, axis=1),
            truth=np.tile(np.arange(n_classes), len(self.columns)),
            fold_bounds=predictions.fold_bounds * n_classes,
            repeat_bounds=predictions.repeat_bounds * n_classes,
        )
        return metric.compute(in_every_class, (weights[:, None] * shares[stratum]).reshape(-1, weights.shape[1]))

    def predictions(self, metric: Metric, runs: np.ndarray) -> Predictions:
        """What the metric needs of these runs."""
        table = self.table
        if metric.needs == "probabilities":
            values = self.probabilities(runs)
        else:
            values = self.take(table.labels if metric.needs == "labels" else table.scores, runs)
        return Predictions(values, table.y[self.rows], *self._bounds, table.n_classes, table.positive)

    def probabilities(self, runs: np.ndarray) -> np.ndarray:
        """These runs' calibrated probabilities on ``columns``. No sample had a part in its own calibration."""
        table = self.table
        if table.probabilities is not None:
            return self.take(table.probabilities, runs)
        about_samples = table.y[self.rows], table.groups[self.rows], self.once_each
        return cross_fitted(self.take(table.scores, runs), table.gives_shares[runs], *about_samples)

    def with_probabilities(self) -> Self:
        """With the calibration on these folds fixed, so that any part of them can be scored with it."""
        probabilities = np.zeros(self.table.scores.shape)
        probabilities[:, self.columns] = self.probabilities(np.arange(len(probabilities)))
        return self.with_table(self.table._replace(probabilities=probabilities))

    def calibration(self) -> Calibration:
        """The first run's calibration on all of ``columns``, for samples outside them."""
        scores = self.take(self.table.scores, FIRST_RUN)
        return Calibration.fit(scores, self.table.gives_shares[:1], self.table.y[self.rows], self.once_each)

    def take(self, values: np.ndarray, runs: np.ndarray) -> np.ndarray:
        """These runs' labels or scores on ``columns``."""
        if len(self.columns) > _FEW_COLUMNS * values.shape[1]:
            return values[runs].take(self.columns, axis=1)
        return values[np.ix_(runs, self.columns)]

    @cached_property
    def _bounds(self) -> tuple[np.ndarray, np.ndarray]:
        fold_bounds = np.cumsum([0, *map(len, self.folds)])
        later_repeats = np.flatnonzero(np.diff(self.repeats)) + 1
        return fold_bounds, fold_bounds[[0, *later_repeats, -1]]

    def _score_block(self, metric: Metric, runs: np.ndarray, weights: np.ndarray) -> np.ndarray:
        predictions = self.predictions(metric, runs)
        scores = []
        for start in range(0, weights.shape[1], _WEIGHTINGS_PER_BLOCK):
            some = weights[self.rows, start : start + _WEIGHTINGS_PER_BLOCK]
            scores.append(metric.compute(predictions, np.ascontiguousarray(some, np.float64)))
        return np.hstack(scores)


@dataclass(frozen=True, eq=False)
class Bootstrap632(Scoring):
    """Efron and Tibshirani's .632+ rule, for any metric. ``apparent`` are the columns tested on the training data."""

    apparent: np.ndarray

    def _score_block(self, metric: Metric, runs: np.ndarray, weights: np.ndarray) -> np.ndarray:
        # Every sample counts once, however often it was left out.
        times_left_out = np.maximum(np.bincount(self.rows, minlength=len(weights)), 1)[:, None]
        out_of_bag = super()._score_block(metric, runs, weights if metric.within_folds else weights / times_left_out)
        if metric.needs == "probabilities":  # a calibration of out-of-bag scores does not hold for the training data's
            return out_of_bag
        on_training_data = Scoring(self.table, [self.apparent], [0])
        apparent = on_training_data._score_block(metric, runs, weights)
        no_information = on_training_data.by_chance(metric, runs, weights)

        possible_drop = metric.merit(apparent - no_information)
        drop = np.minimum(metric.merit(apparent - out_of_bag), possible_drop)
        overfitting_rate = np.divide(drop, possible_drop, out=np.zeros_like(drop), where=drop > 10.0**-_DECIMALS)
        plain_632 = 0.368 * apparent + 0.632 * out_of_bag
        return plain_632 - metric.merit(drop) * 0.368 * 0.632 * overfitting_rate / (1 - 0.368 * overfitting_rate)
