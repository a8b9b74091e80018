"""The F1 score."""

import numpy as np

from gridsearch.metrics._counts import TINY, Confusion, mean_of_known, mean_over_repeats, rate
from gridsearch.metrics.base import Metric, Predictions


class F1(Metric):
    title = "F1"
    meaning = "the harmonic mean of sensitivity and precision"
    baseline = "random"

    def compute(self, predictions: Predictions, weights: np.ndarray) -> np.ndarray:
        def f1(counts: Confusion) -> np.ndarray:
            by_class = rate(2 * counts.correct, counts.sizes + counts.predicted)
            if predictions.positive is not None:  # a repeat without a positive sample says nothing of finding them
                by_class = np.where(counts.sizes > TINY, by_class, np.nan)
            return mean_of_known(by_class[predictions.case_classes])

        return mean_over_repeats(predictions, weights, f1)


METRIC = F1()
