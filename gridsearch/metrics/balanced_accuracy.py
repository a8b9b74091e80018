"""Balanced accuracy."""

import numpy as np

from gridsearch.metrics._counts import mean_recall
from gridsearch.metrics.base import Metric, Predictions


class BalancedAccuracy(Metric):
    title = "balanced accuracy"
    meaning = "the share of samples classified correctly, with each class counting equally"

    def compute(self, predictions: Predictions, weights: np.ndarray) -> np.ndarray:
        return mean_recall(predictions, weights, np.arange(predictions.n_classes))


METRIC = BalancedAccuracy()
