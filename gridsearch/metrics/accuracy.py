"""Accuracy."""

import numpy as np

from gridsearch.metrics._counts import mean_over_samples
from gridsearch.metrics.base import Metric, Predictions, SampleSizes


class Accuracy(Metric):
    title = "accuracy"
    meaning = "the share of samples classified correctly"
    needs_every_class = False

    def compute(self, predictions: Predictions, weights: np.ndarray) -> np.ndarray:
        return mean_over_samples(predictions, weights, predictions.values == predictions.truth)

    def effective_size(self, sizes: SampleSizes) -> float:
        return sizes.n_groups


METRIC = Accuracy()
