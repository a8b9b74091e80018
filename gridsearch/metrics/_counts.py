"""Metrics of counts. Counts are pooled within a repeat; classes are averaged, and then repeats."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gridsearch.metrics.base import Predictions

TINY = 1e-9  # a total weight below this is rounding error


class Confusion(NamedTuple):
    """One repeat's weighted counts. ``sizes`` is classes × 1 × weightings, the others classes × runs × weightings."""

    sizes: np.ndarray
    predicted: np.ndarray
    correct: np.ndarray


def averaging_factors(totals: np.ndarray) -> np.ndarray:
    """What one unit of weight adds to the mean of rates whose denominators are ``totals``.

    Both are repeats × rates × weightings. Empty denominators are left out of the mean; if all are, it is NaN.
    With these factors a mean of rates is one matrix product, for all runs and weightings.
    """
    counted = totals > TINY
    n_rates = counted.sum(axis=1, keepdims=True)
    n_repeats = (n_rates > 0).sum(axis=0, keepdims=True)
    factors = np.divide(1, totals * n_rates * n_repeats, out=np.zeros_like(totals), where=counted)
    return np.where(n_repeats > 0, factors, np.nan)


def mean_over_samples(predictions: Predictions, weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The weighted mean of ``values`` (runs × columns), in which every sample counts equally."""
    factors = averaging_factors(predictions.class_totals(weights).sum(axis=1, keepdims=True))
    return values.astype(float) @ (weights * factors[predictions.repeat_of, 0])


def mean_recall(predictions: Predictions, weights: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The share of a class's samples that are predicted to be of it, averaged over ``classes``."""
    totals = predictions.class_totals(weights)
    factors = np.zeros_like(totals)
    factors[:, classes] = averaging_factors(totals[:, classes])
    is_correct = predictions.values == predictions.truth
    recall = is_correct.astype(float) @ (weights * factors[predictions.repeat_of, predictions.truth])
    recall[:, np.isnan(factors[0, classes[0]])] = np.nan  # no sample is of these classes
    return recall


def mean_over_repeats(
    predictions: Predictions, weights: np.ndarray, formula: Callable[[Confusion], np.ndarray]
) -> np.ndarray:
    """The mean of a formula of each repeat's confusion counts, without the repeats where it gives NaN."""
    classes = np.arange(predictions.n_classes)
    values = []
    for start, end in pairwise(predictions.repeat_bounds):
        is_true = (predictions.truth[start:end] == classes[:, None])[:, None]
        is_predicted = predictions.values[:, start:end] == classes[:, None, None]
        marks = (is_true, is_predicted, is_true & is_predicted)
        values.append(formula(Confusion(*(mark.astype(float) @ weights[start:end] for mark in marks))))
    return mean_of_known(np.array(values))


def rate(count: np.ndarray, total: np.ndarray) -> np.ndarray:
    """``count / total``, and NaN where there is no total."""
    return np.where(total > TINY, count / np.maximum(total, TINY), np.nan)


def mean_of_known(values: np.ndarray) -> np.ndarray:
    """``nanmean`` over the first axis, without its warning."""
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.where(known, values, 0).sum(axis=0) / known.sum(axis=0)
