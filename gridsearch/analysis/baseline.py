"""Chance: what can be scored without knowing anything of the classes, but for each sample's batch."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np

from gridsearch.analysis.sweep_results import SweepResults
from gridsearch.metrics import Metric
from gridsearch.metrics.scoring import FIRST_RUN, Scoring

BaselineKind = Literal["majority", "random", "batch"]
_ROUNDING = 1e-9


class Baseline(NamedTuple):
    score: float
    kind: BaselineKind


def chance_level(results: SweepResults, metric: Metric, models: Iterable[tuple[Scoring, int]]) -> Baseline:
    """The score to beat. ``models`` are the predictions behind the estimate, each with how often it was picked.

    Where batches are known it is the best of three: the metric's plain baseline, a classifier that sees only the
    batch, and the models' own predictions with the labels shuffled within batches. The last covers batches that
    no training set holds.
    """
    batches = results.sweep.batch_codes
    shuffled = []
    within_batches = []
    times_picked = []
    for model, times in models:
        times_picked.append(times)
        if metric.baseline == "random":
            shuffled.append(model.by_chance(metric, FIRST_RUN)[0, 0])
        if batches is not None:
            within_batches.append(model.by_chance(metric, FIRST_RUN, strata=batches)[0, 0])
    if metric.baseline == "random":
        plain = Baseline(float(np.average(shuffled, weights=times_picked)), "random")
    else:
        plain = Baseline(_majority_score(results, metric), "majority")
    if batches is None:
        return plain
    scores = [np.average(within_batches, weights=times_picked)]
    if metric.baseline == "majority":
        scores += _batch_only_scores(results, metric, batches).tolist()
    best = np.fmax.reduce(metric.merit(np.array(scores)))
    if best > metric.merit(plain.score) + _ROUNDING:
        return Baseline(float(metric.merit(best)), "batch")
    return plain


def _majority_score(results: SweepResults, metric: Metric) -> float:
    table = results.table
    largest_class = np.bincount(table.y[np.unique(results.scoring.rows)]).argmax()
    constant = table.of_one_run(np.full_like(table.labels[0], largest_class), np.zeros_like(table.scores[0]))
    return float(results.scoring.with_table(constant).score(metric)[0])


def _batch_only_scores(results: SweepResults, metric: Metric, batches: np.ndarray) -> np.ndarray:
    """Predicting a batch's commonest class in the training rows, on the same folds: by count, and class-weighted."""
    table = results.table
    splits = results.sweep.splits
    shares = np.zeros((2, len(table.rows), table.n_classes))
    for number, fold in enumerate(splits.folds):
        counts = np.zeros((batches.max() + 1, table.n_classes))
        np.add.at(counts, (batches[fold.train], table.y[fold.train]), 1)
        class_sizes = counts.sum(axis=0)
        counts[~counts.any(axis=1)] = class_sizes  # of a batch that was not seen, nothing more is known
        tested = counts[batches[fold.test]]
        shares[:, splits.columns([number])] = tested, tested / np.maximum(class_sizes, 1)
    shares /= shares.sum(axis=2, keepdims=True)
    scores = shares[..., 1] if table.n_classes == 2 else shares
    batch_only = table._replace(labels=shares.argmax(axis=2), scores=scores)
    return results.scoring.with_table(batch_only).score(metric, np.arange(len(shares)))
