"""The area under the precision-recall curve, as average precision.

It is computed from the calibrated probabilities of a whole repeat. Within folds of a few samples it would be far too
high, even by chance.
"""

from itertools import pairwise

import numpy as np

from gridsearch.metrics._counts import TINY, mean_of_known
from gridsearch.metrics.base import Metric, Predictions


class PRAUC(Metric):
    title = "PR-AUC"
    meaning = "the mean precision over all levels of sensitivity"
    needs = "probabilities"

    def compute(self, predictions: Predictions, weights: np.ndarray) -> np.ndarray:
        probabilities = predictions.by_class()
        repeats = [slice(start, end) for start, end in pairwise(predictions.repeat_bounds)]
        areas = np.empty((len(predictions.case_classes), len(repeats), len(probabilities), weights.shape[1]))
        for case, repeat, run in np.ndindex(areas.shape[:3]):
            code = predictions.case_classes[case]
            columns = repeats[repeat]
            is_case = predictions.truth[columns] == code
            areas[case, repeat, run] = _average_precision(probabilities[run, columns, code], is_case, weights[columns])
        return mean_of_known(mean_of_known(areas))


def _average_precision(probabilities: np.ndarray, is_case: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The precision at each distinct threshold, weighted by the gain in recall there. One value per weighting."""
    order = np.argsort(-probabilities)
    ends_a_tie = np.append(np.diff(probabilities[order]) != 0, True)
    n_predicted = np.cumsum(weights[order], axis=0)[ends_a_tie]
    n_found = np.cumsum(weights[order] * is_case[order, None], axis=0)[ends_a_tie]
    precision = n_found / np.maximum(n_predicted, TINY)
    area = (precision * np.diff(n_found, axis=0, prepend=0)).sum(axis=0)
    return np.where(n_found[-1] > TINY, area / np.maximum(n_found[-1], TINY), np.nan)


METRIC = PRAUC()
