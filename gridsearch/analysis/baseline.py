"""Chance: what can be scored without knowing anything of the classes, but for each sample's batch."""

from typing import Literal, NamedTuple

import numpy as np

from gridsearch.analysis.sweep_results import SweepResults
from gridsearch.metrics import Metric
from gridsearch.metrics.scoring import Scoring

BaselineKind = Literal["majority", "random", "batch"]
_ROUNDING = 1e-9


class Baseline(NamedTuple):
    score: float
    kind: BaselineKind


def chance_level(results: SweepResults, metric: Metric, models: Scoring, picked: np.ndarray) -> Baseline:
    """The score to beat. ``picked`` has the run of ``models`` that was picked on each resample.

    Where batches are known it is the best of three: the metric's plain baseline, a classifier that sees only the
    batch, and the models' own predictions with the labels shuffled within batches. The last covers batches that
    no training set holds.
    """
    runs, times_picked = np.unique(picked, return_counts=True)

    def shuffled_within(strata: np.ndarray | None) -> float:
        return float(np.average(models.by_chance(metric, runs, strata=strata)[:, 0], weights=times_picked))

    if metric.baseline == "random":
        plain = Baseline(shuffled_within(None), "random")
    else:
        plain = Baseline(_majority_score(results, metric), "majority")
    batches = results.sweep.batch_codes
    if batches is None:
        return plain
    scores = [shuffled_within(batches)]
    if metric.baseline == "majority":
        scores += _batch_only_scores(results, metric, batches).tolist()
    best = np.fmax.reduce(metric.merit(np.array(scores)))
    if best > metric.merit(plain.score) + _ROUNDING:
        return Baseline(float(metric.merit(best)), "batch")
    return plain


def _majority_score(results: SweepResults, metric: Metric) -> float:
    """Every sample gets the largest class, and the classes' shares as its probabilities."""
    table = results.table
    sizes = np.bincount(table.y[np.unique(results.scoring.rows)], minlength=table.n_classes)
    shares = np.broadcast_to((sizes if table.n_classes > 2 else sizes[1]) / sizes.sum(), table.scores[0].shape)
    constant = table.of_one_run(np.full_like(table.labels[0], sizes.argmax()), shares)
    constant = constant._replace(probabilities=constant.scores)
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
    batch_only = table.of_runs(shares.argmax(axis=2), scores, gives_shares=True)
    return results.scoring.with_table(batch_only).score(metric, np.arange(len(shares)))
