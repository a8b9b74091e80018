"""The negative predictive value."""

import numpy as np

from gridsearch.metrics._counts import Confusion, mean_of_known, mean_over_repeats, rate
from gridsearch.metrics.base import Predictions, SampleSizes
from gridsearch.metrics.specificity import Specificity


class NPV(Specificity):
    title = "NPV"
    meaning = "the share of the samples not assigned to a class that are outside it"

    def compute(self, predictions: Predictions, weights: np.ndarray) -> np.ndarray:
        def npv(counts: Confusion) -> np.ndarray:
            predicted_negative = counts.sizes.sum(axis=0) - counts.predicted
            false_negative = counts.sizes - counts.correct
            return 1 - mean_of_known(rate(false_negative, predicted_negative)[predictions.case_classes])

        return mean_over_repeats(predictions, weights, npv)

    def effective_size(self, sizes: SampleSizes) -> float:
        """It is a share of the samples predicted so, and as precise as those are many."""
        return super().effective_size(sizes._replace(by_class=sizes.by_predicted_class))


METRIC = NPV()
