"""The log loss, or cross-entropy."""

import numpy as np

from gridsearch.metrics._losses import MeanLoss


class LogLoss(MeanLoss):
    title = "log loss"
    meaning = "the mean of minus the logarithm of the probability given to the true class, where lower is better"
    highest = np.inf

    def losses(self, probabilities: np.ndarray, is_true: np.ndarray) -> np.ndarray:
        return -np.log(np.maximum(probabilities[:, is_true], np.finfo(float).eps))


METRIC = LogLoss()
