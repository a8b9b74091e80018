"""Sensitivity, or recall."""

import numpy as np

from gridsearch.metrics._counts import mean_recall
from gridsearch.metrics.base import Metric, Predictions, SampleSizes


class Sensitivity(Metric):
    title = "sensitivity"
    meaning = "the share of a class's samples that are found"
    baseline = "random"

    def compute(self, predictions: Predictions, weights: np.ndarray) -> np.ndarray:
        return mean_recall(predictions, weights, predictions.case_classes)

    def effective_size(self, sizes: SampleSizes) -> float:
        return super().effective_size(sizes) if sizes.positive is None else sizes.by_class[sizes.positive]


METRIC = Sensitivity()
