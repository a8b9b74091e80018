"""The cut-off that reaches a target sensitivity or specificity."""

from typing import NamedTuple

import numpy as np

from gridsearch.core.compiled import kernel
from gridsearch.experiment.schema import Target
from gridsearch.metrics import Metric
from gridsearch.metrics.base import Predictions
from gridsearch.metrics.scoring import Scoring

_ALLOWANCE = 0.5  # standard errors: the pick favours runs whose lowest scores were lucky
_ROUNDING = 1e-9


class _Cutoffs(NamedTuple):
    """Runs × weightings, on scores that are turned so that the target's class is the high one."""

    lowest_kept: np.ndarray
    other_measure: np.ndarray


class AtTarget(Metric):
    """Specificity at the target sensitivity, or the reverse, with one cut-off for all of a scoring's folds."""

    needs = "scores"

    def __init__(self, target: Target, scoring: Scoring) -> None:
        table = scoring.table
        assert table.positive is not None
        self._class = table.positive if target.measure == "sensitivity" else 1 - table.positive
        self._sign = 1 if self._class == 1 else -1
        n = max(len(np.unique(table.groups[scoring.rows[table.y[scoring.rows] == self._class]])), 1)
        standard_error = np.sqrt(target.level * (1 - target.level) / n)
        miss_rate = 1 - target.level - _ALLOWANCE * standard_error
        # A new sample falls below the k-th lowest of n with a chance of k / (n + 1), so k − 1 may be missed.
        k = int(miss_rate * (n + 1))
        self._missed_share = max(k - 1, 0) / n + _ROUNDING

    def compute(self, predictions: Predictions, weights: np.ndarray) -> np.ndarray:
        return self._cutoffs(predictions.values, predictions.truth, weights).other_measure

    def threshold(self, scores: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> float:
        """The score above which the second class is predicted: midway to the next sample of the target's class."""
        lowest_kept = self._cutoffs(scores[None], truth, weights[:, None]).lowest_kept[0, 0]
        turned = self._sign * scores
        is_below = (turned < lowest_kept) & (weights > 0)
        for neighbours in (is_below & (truth == self._class), is_below):
            if neighbours.any():
                return float(self._sign * (lowest_kept + turned[neighbours].max()) / 2)
        return float(self._sign * (lowest_kept - max(np.ptp(scores), 1.0) * _ROUNDING))

    def _cutoffs(self, scores: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> _Cutoffs:
        turned = np.ascontiguousarray(self._sign * scores)
        is_target = truth == self._class
        # Among equal scores the target's class comes first, so that no tied sample counts as below the cut-off.
        order = np.lexsort([np.broadcast_to(~is_target, turned.shape), turned], axis=1)
        may_miss = self._missed_share * weights[is_target].sum(axis=0)
        lowest_kept, rejected = _scan(turned, np.ascontiguousarray(order), is_target, weights, may_miss)
        with np.errstate(invalid="ignore"):
            return _Cutoffs(lowest_kept, rejected / weights[~is_target].sum(axis=0))


@kernel
def _scan(
    scores: np.ndarray, order: np.ndarray, is_target: np.ndarray, weights: np.ndarray, may_miss: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From the lowest score up, until one more of the target's class would be too many to miss."""
    lowest_kept = np.zeros((len(scores), weights.shape[1]))
    rejected = np.zeros((len(scores), weights.shape[1]))
    for run in range(len(scores)):
        for weighting in range(weights.shape[1]):
            missed = 0.0
            for column in order[run]:
                if not is_target[column]:
                    rejected[run, weighting] += weights[column, weighting]
                    continue
                missed += weights[column, weighting]
                if missed > may_miss[weighting]:
                    lowest_kept[run, weighting] = scores[run, column]
                    break
    return lowest_kept, rejected
