"""From scores to probabilities: Platt's scaling, and for several classes its softmax form with one slope."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

_PARTS = 5  # in cross-fitting
_PSEUDOCOUNT = 0.02  # keeps the logarithm of a share of 0 or 1 within reach of the others
_NEWTON_STEPS = 30
_CONVERGED = 1e-8
_RIDGE = 1e-9  # the intercepts are known only up to a constant


class Calibration(NamedTuple):
    """softmax(slope × evidence + intercepts) for each of some runs.

    ``slopes`` has one value per run, and ``intercepts`` is runs × classes. ``of_shares`` marks the runs whose scores
    are themselves shares or probabilities.
    """

    slopes: np.ndarray
    intercepts: np.ndarray
    of_shares: np.ndarray

    @classmethod
    def fit(
        cls,
        scores: np.ndarray,
        of_shares: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray,
        offsets: np.ndarray | float = 0.0,
    ) -> "Calibration":
        """Maximum likelihood on out-of-fold ``scores`` (runs × columns), where a sample's ``weights`` sum to one.

        A slope is never negative: scores that point the wrong way by chance say nothing. ``offsets``
        (columns × classes) are log odds that are known already.
        """
        evidence = _evidence(scores, of_shares)
        n_classes = evidence.shape[2]
        spreads = np.sqrt(np.einsum("rck,c->r", evidence**2, weights) / weights.sum())
        spreads[spreads == 0] = 1
        targets = _platt_targets(y, weights, n_classes)
        log_priors = cls.log_priors(y, weights, n_classes)
        parameters = _newton(evidence / spreads[:, None, None], targets, weights, log_priors, offsets)
        is_informative = parameters[:, 0] > 0
        slopes = np.where(is_informative, parameters[:, 0] / spreads, 0.0)
        return cls(slopes, np.where(is_informative[:, None], parameters[:, 1:], log_priors), of_shares)

    @staticmethod
    def log_priors(y: np.ndarray, weights: np.ndarray, n_classes: int) -> np.ndarray:
        """The intercepts of a run whose scores say nothing."""
        return np.log(weights @ _platt_targets(y, weights, n_classes) / weights.sum())

    def logits(self, scores: np.ndarray) -> np.ndarray:
        """Runs × columns × classes: log probabilities, up to a constant in each column."""
        return self.slopes[:, None, None] * _evidence(scores, self.of_shares) + self.intercepts[:, None]

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """In the shape of ``scores``: with two classes that of the second, else one for each class."""
        probabilities = softmax(self.logits(scores), axis=2)
        return probabilities[..., 1] if scores.ndim == 2 else probabilities


def cross_fitted(
    scores: np.ndarray, of_shares: np.ndarray, y: np.ndarray, groups: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Probabilities for each column from a calibration that saw no column of its group."""
    _, first_columns, group_of = np.unique(groups, return_index=True, return_inverse=True)
    rank_by_class = np.argsort(np.argsort(y[first_columns], kind="stable"))
    parts = rank_by_class[group_of] % _PARTS
    probabilities = np.full(scores.shape, np.nan)
    for part in np.unique(parts) if len(first_columns) > 1 else ():
        seen = parts != part
        calibration = Calibration.fit(scores[:, seen], of_shares, y[seen], weights[seen])
        probabilities[:, ~seen] = calibration.probabilities(scores[:, ~seen])
    return probabilities


def finite(scores: np.ndarray) -> np.ndarray:
    """Runs × columns of scores with each infinite one, as of a class that a fold lacked, at its run's extreme."""
    is_finite = np.isfinite(scores)
    if is_finite.all():
        return scores
    within_run = tuple(range(1, scores.ndim))
    lowest = scores.min(axis=within_run, keepdims=True, where=is_finite, initial=0.0)
    highest = scores.max(axis=within_run, keepdims=True, where=is_finite, initial=0.0)
    return np.nan_to_num(scores, posinf=highest + 1, neginf=lowest - 1)


def _evidence(scores: np.ndarray, of_shares: np.ndarray) -> np.ndarray:
    """Runs × columns × classes, on the scale of log odds, and summing to zero over the classes."""
    scores = finite(scores)
    is_share = of_shares[:, None, None]
    if scores.ndim == 2:
        scores = np.stack([np.where(of_shares[:, None], 1 - scores, 0.0), scores], axis=2)
    evidence = np.log(np.maximum(scores, 0) + _PSEUDOCOUNT, out=scores.astype(float), where=is_share)
    return evidence - evidence.mean(axis=2, keepdims=True)


def _platt_targets(y: np.ndarray, weights: np.ndarray, n_classes: int) -> np.ndarray:
    """Columns × classes: (n + ½) / (n + 1) for the true class, so that separable classes give a finite slope.

    That is Platt's device under Jeffreys' prior. His own, (n + 1) / (n + 2), makes strong models too modest.
    """
    doubt = 0.5 / (np.bincount(y, weights, n_classes)[y] + 1)
    return np.where(y[:, None] == np.arange(n_classes), 1 - doubt[:, None], doubt[:, None] / (n_classes - 1))


def _newton(
    evidence: np.ndarray, targets: np.ndarray, weights: np.ndarray, log_priors: np.ndarray, offsets: np.ndarray | float
) -> np.ndarray:
    """Runs × (slope, intercepts) that minimise the cross-entropy. Each run stops by itself, whatever the others do."""
    n_runs, _, n_classes = evidence.shape
    parameters = np.tile(np.r_[0.0, log_priors], (n_runs, 1))
    active = np.arange(n_runs)
    # Runs × classes × columns from here on: NumPy is slow to sum over a short last axis.
    evidence = np.ascontiguousarray(evidence.transpose(0, 2, 1))
    weighted_targets = np.ascontiguousarray(targets.T * weights)
    offsets = np.transpose(offsets).copy()
    for _ in range(_NEWTON_STEPS):
        z = evidence[active]
        p = softmax(parameters[active, :1, None] * z + parameters[active, 1:, None] + offsets, axis=1)
        weighted_p = p * weights
        residuals = weighted_p - weighted_targets
        deviations = z - (p * z).sum(axis=1, keepdims=True)
        gradient = np.column_stack([(residuals * z).sum(axis=(1, 2)), residuals.sum(axis=2)])
        hessian = np.empty((len(active), n_classes + 1, n_classes + 1))
        hessian[:, 0, 0] = (weighted_p * deviations**2).sum(axis=(1, 2))
        hessian[:, 0, 1:] = hessian[:, 1:, 0] = (weighted_p * deviations).sum(axis=2)
        hessian[:, 1:, 1:] = np.eye(n_classes) * weighted_p.sum(axis=2)[:, None] - weighted_p @ p.transpose(0, 2, 1)
        step = np.linalg.solve(hessian + _RIDGE * np.eye(n_classes + 1), gradient[..., None])[..., 0]
        decrement = (step * gradient).sum(axis=1)
        # Far from the optimum a full step can overshoot; this is the damping for self-concordant functions.
        parameters[active] -= step / (1 + np.sqrt(np.maximum(decrement, 0) / weights.sum()))[:, None]
        active = active[decrement > _CONVERGED]
        if not len(active):
            break
    return parameters
