"""The positive predictive value, or precision."""

import numpy as np

from gridsearch.metrics._counts import Confusion, mean_of_known, mean_over_repeats, rate
from gridsearch.metrics.base import Predictions, SampleSizes
from gridsearch.metrics.sensitivity import Sensitivity


class PPV(Sensitivity):
    title = "PPV"
    meaning = "the share of the samples assigned to a class that are of it"

    def compute(self, predictions: Predictions, weights: np.ndarray) -> np.ndarray:
        def precision(counts: Confusion) -> np.ndarray:
            return mean_of_known(rate(counts.correct, counts.predicted)[predictions.case_classes])

        return mean_over_repeats(predictions, weights, precision)

    def effective_size(self, sizes: SampleSizes) -> float:
        """It is a share of the samples predicted so, and as precise as those are many."""
        return super().effective_size(sizes._replace(by_class=sizes.by_predicted_class))


METRIC = PPV()
