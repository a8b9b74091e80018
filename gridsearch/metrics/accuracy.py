"""Accuracy."""

import numpy as np

from gridsearch.metrics._counts import averaging_factors
from gridsearch.metrics.base import Metric, Predictions, SampleSizes


class Accuracy(Metric):
    title = "accuracy"
    meaning = "the share of samples classified correctly"
    needs_every_class = False

    def compute(self, predictions: Predictions, weights: np.ndarray) -> np.ndarray:
        factors = averaging_factors(predictions.class_totals(weights).sum(axis=1, keepdims=True))
        is_correct = predictions.values == predictions.truth
        return is_correct.astype(float) @ (weights * factors[predictions.repeat_of, 0])

    def effective_size(self, sizes: SampleSizes) -> float:
        return sizes.n_groups


METRIC = Accuracy()
