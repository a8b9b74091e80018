"""One score from those of several runs, and a cut-off for it."""

from typing import NamedTuple

import numpy as np

from gridsearch.classification.base import Calls
from gridsearch.metrics.calibration import finite

_NO_VARIANCE = 1e-24  # relative to the squared scores: rounding error


class Combination(NamedTuple):
    """The members' scores times ``weights``, summed. Less ``offset``, that is a margin for two classes."""

    weights: np.ndarray
    offset: float

    @classmethod
    def of_standardised(
        cls, scores: np.ndarray, truth: np.ndarray, weights: np.ndarray, boundaries: np.ndarray | None
    ) -> "Combination":
        """The mean of the members' out-of-fold ``scores``, each in units of its own spread.

        Two-class scores are measured from each member's own decision boundary, if ``boundaries`` are given. Otherwise
        from midway between the classes' means, which undoes a lean toward the larger class.
        """
        scores = finite(scores)
        class_sizes = np.bincount(truth, weights)
        balanced = np.divide(weights, class_sizes[truth], out=np.zeros(len(weights)), where=weights > 0)
        balanced /= balanced.sum()
        if scores.ndim == 2:
            centres = scores @ balanced if boundaries is None else boundaries
            variances = (scores - centres[:, None]) ** 2 @ balanced
        else:
            centres = np.zeros(len(scores))
            variances = scores.var(axis=2) @ balanced
        varies = variances > _NO_VARIANCE * np.abs(scores).max(axis=tuple(range(1, scores.ndim))) ** 2
        member_weights = np.divide(1 / len(scores), np.sqrt(variances), out=np.zeros(len(scores)), where=varies)
        return cls(member_weights, float(member_weights @ centres))

    def predict(self, scores: np.ndarray) -> Calls:
        """From the members' ``scores``, as members × samples, with a last axis of classes for three or more."""
        combined = np.zeros(scores.shape[1:])
        for weight, member_scores in zip(self.weights.tolist(), finite(scores), strict=True):
            combined += weight * member_scores  # in this order, so that no sample's rounding depends on another's
        if combined.ndim == 2:
            return Calls(combined.argmax(axis=1), combined)
        margins = combined - self.offset
        return Calls((margins > 0).astype(np.int64), margins)
