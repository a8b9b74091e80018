"""Matthews' correlation coefficient, in Gorodkin's form for any number of classes."""

import numpy as np

from gridsearch.metrics._counts import TINY, Confusion, mean_over_repeats
from gridsearch.metrics.base import Metric, Predictions


class MCC(Metric):
    title = "MCC"
    meaning = "the correlation between predictions and labels, from −1 to 1"
    lowest = -1.0

    def compute(self, predictions: Predictions, weights: np.ndarray) -> np.ndarray:
        return mean_over_repeats(predictions, weights, _correlation)


def _correlation(counts: Confusion) -> np.ndarray:
    total = counts.sizes.sum(axis=0)
    covariance = (counts.correct * total - counts.predicted * counts.sizes).sum(axis=0)
    predicted_variance = (counts.predicted * (total - counts.predicted)).sum(axis=0)
    true_variance = (counts.sizes * (total - counts.sizes)).sum(axis=0)
    product = predicted_variance * true_variance
    correlation = np.where(product > TINY, covariance / np.sqrt(np.maximum(product, TINY)), 0.0)
    return np.where(true_variance > TINY, correlation, np.nan)  # a repeat of one class says nothing


METRIC = MCC()
