"""Metrics of many runs under many sample weightings at once. Weightings are the last axis, so that loops vectorise."""

import numpy as np

from gridsearch.core.compiled import kernel

ACCURACY, RECALL, SPECIFICITY, F1, MCC = range(5)


@kernel
def count_metric(
    labels: np.ndarray,
    truth: np.ndarray,
    pools: np.ndarray,
    weights: np.ndarray,
    totals: np.ndarray,
    metric: int,
    classes: np.ndarray,
    unrelated: bool,
) -> np.ndarray:
    """A metric of the confusion counts within each pool of columns, averaged over ``classes``, then over pools.

    ``labels`` is runs × columns, ``weights`` columns × weightings, and ``totals`` pools × classes × weightings.
    With ``unrelated``, calls are taken as if they had nothing to do with the truth.
    """
    n_classes, width = totals.shape[1], totals.shape[2]
    out = np.zeros((len(labels), width))
    hits, false = np.empty((n_classes, width)), np.empty((n_classes, width))
    whole, value, terms, used = np.empty(width), np.empty(width), np.empty(width), np.empty(width)
    spread = np.empty(width)
    for run in range(len(labels)):
        for b in range(width):
            used[b] = 0.0
        for pool in range(len(totals)):
            size = totals[pool]
            for b in range(width):
                whole[b] = value[b] = terms[b] = spread[b] = 0.0
            for k in range(n_classes):
                for b in range(width):
                    hits[k, b], false[k, b] = size[k, b], 0.0
                    whole[b] += size[k, b]
            for column in range(pools[pool], pools[pool + 1]):
                called, true = labels[run, column], truth[column]
                if called != true:  # most calls are right, and cost nothing
                    for b in range(width):
                        hits[true, b] -= weights[column, b]
                        false[called, b] += weights[column, b]
            if unrelated:
                for k in range(n_classes):
                    for b in range(width):
                        calls = hits[k, b] + false[k, b]
                        hits[k, b] = calls * size[k, b] / whole[b]
                        false[k, b] = calls - hits[k, b]
            if metric == MCC:
                for k in range(n_classes):
                    for b in range(width):
                        calls = hits[k, b] + false[k, b]
                        value[b] += hits[k, b] * whole[b] - calls * size[k, b]
                        terms[b] += calls * (whole[b] - calls)
                        spread[b] += size[k, b] * (whole[b] - size[k, b])
                for b in range(width):
                    product = terms[b] * spread[b]
                    value[b] = value[b] / np.sqrt(product) if product > 1e-9 else 0.0
                    terms[b] = 1.0 if spread[b] > 1e-9 else 0.0  # a pool of one class says nothing
            else:
                for k in classes:
                    for b in range(width):
                        above, below = _fraction(metric, hits[k, b], false[k, b], size[k, b], whole[b], n_classes)
                        value[b] += above / below if below > 1e-12 else 0.0
                        terms[b] += 1.0 if below > 1e-12 else 0.0
            for b in range(width):
                out[run, b] += value[b] / terms[b] if terms[b] > 0 else 0.0
                used[b] += 1.0 if terms[b] > 0 else 0.0
        for b in range(width):
            out[run, b] /= used[b]
    return out


@kernel
def _fraction(metric: int, hits: float, false: float, size: float, whole: float, n_classes: int) -> tuple[float, float]:
    if metric == RECALL:
        return hits, size
    if metric == SPECIFICITY:
        return whole - size - false, whole - size
    if metric == F1:
        return 2 * hits, (size + hits + false if size > 0 or n_classes > 2 else 0.0)
    return hits * n_classes, whole


@kernel
def area_under_curve(
    scores: np.ndarray, order: np.ndarray, is_case: np.ndarray, folds: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The mean AUC over the folds that hold both cases and others. ``order`` sorts each fold's columns by score."""
    width = weights.shape[1]
    out = np.zeros((len(scores), width))
    wins, cases, others, used = np.empty(width), np.empty(width), np.empty(width), np.empty(width)
    tied = np.zeros((2, width))
    for run in range(len(scores)):
        for b in range(width):
            used[b] = 0.0
        for fold in range(len(folds) - 1):
            for b in range(width):
                wins[b] = cases[b] = others[b] = 0.0
            for place in range(folds[fold], folds[fold + 1]):
                column = order[run, place]
                side = 1 if is_case[column] else 0
                for b in range(width):
                    tied[side, b] += weights[column, b]
                if place + 1 == folds[fold + 1] or scores[run, order[run, place + 1]] != scores[run, column]:
                    for b in range(width):
                        wins[b] += tied[1, b] * (others[b] + 0.5 * tied[0, b])
                        cases[b] += tied[1, b]
                        others[b] += tied[0, b]
                        tied[0, b] = tied[1, b] = 0.0
            for b in range(width):
                pairs = cases[b] * others[b]
                out[run, b] += wins[b] / pairs if pairs > 0 else 0.0
                used[b] += 1.0 if pairs > 0 else 0.0
        for b in range(width):
            out[run, b] /= used[b]
    return out
