"""Scores of runs on a chosen set of tested columns, under any weights of the samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gridsearch.metrics import kernels

_BLOCK = 2_000_000  # values held per block of runs
_WEIGHTINGS = 128  # per kernel call, so that its sums stay in the first cache


class PredictionTable(NamedTuple):
    """Calls as runs × columns, where column ``c`` is a test of the sample ``rows[c]``."""

    labels: np.ndarray
    scores: np.ndarray
    rows: np.ndarray
    y: np.ndarray
    n_classes: int
    positive: int | None


@dataclass(frozen=True, eq=False)
class Scoring:
    """Counts are pooled within a repeat and repeats are averaged; AUC is the mean over folds.

    ``columns`` holds each fold's, and ``repeats`` the repeat that each fold is in.
    """

    table: PredictionTable
    columns: Sequence[np.ndarray]
    repeats: Sequence[int]

    @property
    def rows(self) -> np.ndarray:
        """The sample behind each tested column."""
        return self.table.rows[np.concatenate(self.columns)]

    def score(self, metric: str, runs: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """Runs × weightings for ``weights`` of samples × weightings; without weights, one score per run."""
        each = np.ones((len(self.table.y), 1)) if weights is None else weights
        step = max(_BLOCK // sum(map(len, self.columns)), 1)
        scores = np.empty((len(runs), each.shape[1]))
        for start in range(0, len(runs), step):
            scores[start : start + step] = self._block(metric, runs[start : start + step], each)
        scores = scores.round(12)  # equal counts tie, whatever the order of their sums
        return scores[:, 0] if weights is None else scores

    def by_chance(self, metric: str, runs: np.ndarray) -> np.ndarray:
        """What each run would score with as many calls of each class, given to samples at random."""
        return self._measure(metric, runs, np.ones((len(self.table.y), 1)), unrelated=True)[:, 0]

    def _block(self, metric: str, runs: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self._measure(metric, runs, weights)

    def _measure(self, metric: str, runs: np.ndarray, weights: np.ndarray, unrelated: bool = False) -> np.ndarray:
        columns, rows = np.concatenate(self.columns), self.rows
        folds = np.cumsum([0, *map(len, self.columns)])
        truth = self.table.y[rows]
        parts = [weights[rows, start : start + _WEIGHTINGS] for start in range(0, weights.shape[1], _WEIGHTINGS)]
        parts = [np.ascontiguousarray(part, np.float64) for part in parts]
        if metric == "auc":
            return _auc(_cells(self.table.scores, runs, columns), truth, folds, parts)
        labels = _cells(self.table.labels, runs, columns)
        pools = folds[[0, *(np.flatnonzero(np.diff(self.repeats)) + 1), -1]]
        kind, classes = self._formula(metric)
        scores = []
        for part in parts:
            by_class = [np.add.reduceat(part * (truth == k)[:, None], pools[:-1]) for k in range(self.table.n_classes)]
            totals = np.ascontiguousarray(np.stack(by_class, axis=1))
            scores.append(kernels.count_metric(labels, truth, pools, part, totals, kind, classes, unrelated))
        return np.hstack(scores)

    def _formula(self, metric: str) -> tuple[int, np.ndarray]:
        """The kernel's formula, and the classes over which it is averaged."""
        every = np.arange(self.table.n_classes)
        cases = every if self.table.positive is None else np.array([self.table.positive])
        return {
            "accuracy": (kernels.ACCURACY, every),
            "balanced_accuracy": (kernels.RECALL, every),
            "sensitivity": (kernels.RECALL, cases),
            "specificity": (kernels.SPECIFICITY, cases),
            "f1": (kernels.F1, cases),
            "mcc": (kernels.MCC, every),
        }[metric]


@dataclass(frozen=True, eq=False)
class Bootstrap632(Scoring):
    """Efron and Tibshirani's .632+ rule, for any metric: one minus the metric stands for the error."""

    apparent: Scoring

    def _block(self, metric: str, runs: np.ndarray, weights: np.ndarray) -> np.ndarray:
        # Every sample counts once, however often it was left out.
        times = np.maximum(np.bincount(self.rows, minlength=len(weights)), 1)[:, None]
        left_out = self._measure(metric, runs, weights if metric == "auc" else weights / times)
        apparent = self.apparent._measure(metric, runs, weights)
        chance = 0.5 if metric == "auc" else self.apparent._measure(metric, runs, weights, unrelated=True)
        gap = apparent - np.maximum(left_out, chance)
        overfitting = np.divide(gap, apparent - chance, out=np.zeros_like(gap), where=gap > 1e-12)
        plain = 0.368 * apparent + 0.632 * left_out
        return plain - gap * 0.368 * 0.632 * overfitting / (1 - 0.368 * overfitting)


def _cells(calls: np.ndarray, runs: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Whole rows are quicker to take, where most of their columns are wanted."""
    return calls[runs].take(columns, axis=1) if 4 * len(columns) > calls.shape[1] else calls[np.ix_(runs, columns)]


def _auc(scores: np.ndarray, truth: np.ndarray, folds: np.ndarray, weights: list[np.ndarray]) -> np.ndarray:
    """With several classes, the mean over them of each against the rest."""
    areas = []
    for code, own in [(1, scores)] if scores.ndim == 2 else enumerate(np.moveaxis(scores, 2, 0)):
        own = np.ascontiguousarray(own)
        order = np.ascontiguousarray(np.hstack([own[:, a:b].argsort(axis=1) + a for a, b in pairwise(folds)]))
        areas.append(np.hstack([kernels.area_under_curve(own, order, truth == code, folds, part) for part in weights]))
    with np.errstate(invalid="ignore"):
        return np.nansum(areas, axis=0) / (~np.isnan(areas)).sum(axis=0)
