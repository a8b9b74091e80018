"""The F1 score."""

import numpy as np

from gridsearch.metrics._counts import TINY, Confusion, mean_of_known, mean_over_repeats
from gridsearch.metrics.base import Metric, Predictions


class F1(Metric):
    title = "F1"
    meaning = "the harmonic mean of sensitivity and precision"
    baseline = "random"

    def compute(self, predictions: Predictions, weights: np.ndarray) -> np.ndarray:
        def f1(counts: Confusion) -> np.ndarray:
            denominator = counts.sizes + counts.predicted
            # A repeat without a positive sample says nothing of finding them.
            is_defined = (denominator if predictions.positive is None else counts.sizes) > TINY
            by_class = np.divide(
                2 * counts.correct, denominator, out=np.full_like(denominator, np.nan), where=is_defined
            )
            return mean_of_known(by_class[predictions.case_classes])

        return mean_over_repeats(predictions, weights, f1)


METRIC = F1()
