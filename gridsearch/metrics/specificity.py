"""Specificity."""

import numpy as np

from gridsearch.metrics._counts import averaging_factors
from gridsearch.metrics.base import Metric, Predictions, SampleSizes


class Specificity(Metric):
    title = "specificity"
    meaning = "the share of the samples outside a class that are not assigned to it"
    baseline = "random"

    def compute(self, predictions: Predictions, weights: np.ndarray) -> np.ndarray:
        classes = predictions.case_classes
        totals = predictions.class_totals(weights)
        factors = averaging_factors(totals.sum(axis=1, keepdims=True) - totals[:, classes])
        specificity = np.zeros((len(predictions.values), weights.shape[1]))
        for number, code in enumerate(classes.tolist()):
            is_true_negative = (predictions.values != code) & (predictions.truth != code)
            specificity += is_true_negative.astype(float) @ (weights * factors[predictions.repeat_of, number])
        return specificity

    def effective_size(self, sizes: SampleSizes) -> float:
        return super().effective_size(sizes) if sizes.positive is None else sizes.by_class[1 - sizes.positive]


METRIC = Specificity()
