"""Finish a Gaussian SVM on thousands of samples, where a Newton system over all of them would be too large.

Late in a solve most coefficients rest at a bound. So SMO runs in rounds on the others, whose rows are short.
"""

import numpy as np

from gridsearch.classification._rows import chunks, products, squared_distances
from gridsearch.classification._svm.smo import NOTHING, TOLERANCE, row_cache, smo

_MAX_ROUNDS = 1000
_BOUNDED_PER_ROUND = 200  # coefficients at a bound that join the free ones: those nearest to moving
_STEPS_PER_COEFFICIENT = 100


def solve_in_rounds(
    X: np.ndarray, gamma: float, n_first: int, weights: tuple[float, float], C: float, beta: np.ndarray
) -> float:
    """Carry ``beta`` to the optimum, in place. Returns the intercept, or NaN if it takes too long."""
    is_second = np.arange(len(X)) >= n_first
    lower = np.where(is_second, 0, -C * weights[0])
    upper = np.where(is_second, C * weights[1], 0)
    gradient = np.where(is_second, 1, -1) - _kernel_sums(X, gamma, np.arange(len(X)), beta)
    for _ in range(_MAX_ROUNDS):
        # The maximal violating pair.
        i = np.where(beta < upper, gradient, -np.inf).argmax()
        j = np.where(beta > lower, gradient, np.inf).argmin()
        is_free = (lower < beta) & (beta < upper)
        b = float(gradient[is_free if is_free.any() else [i, j]].mean())
        if gradient[i] - gradient[j] < TOLERANCE:
            return b
        multipliers = np.where(beta == lower, b - gradient, gradient - b)  # of the bounds; below zero, β wants to move
        multipliers[is_free] = -np.inf
        multipliers[[i, j]] = -np.inf
        active = np.sort(multipliers.argsort(kind="stable")[: is_free.sum() + _BOUNDED_PER_ROUND])
        solved = np.empty((1, len(active)))
        smo(
            X=np.ascontiguousarray(X[active].T),
            K=NOTHING,
            gamma=gamma,
            rows=active,
            n_first=int((active < n_first).sum()),
            weights=weights,
            costs=np.array([C], float),
            max_steps=_STEPS_PER_COEFFICIENT * len(active),
            start=np.array([beta[active], gradient[active]]),
            cache=row_cache(len(active)),
            coefficients=solved,
            intercepts=np.empty(1),
        )
        gradient -= _kernel_sums(X, gamma, active, solved[0] - beta[active])
        beta[active] = solved[0]
    return np.nan


def _kernel_sums(X: np.ndarray, gamma: float, rows: np.ndarray, beta: np.ndarray) -> np.ndarray:
    """Σⱼ Kᵢⱼβⱼ over ``rows``, for every sample i."""
    supports = X[rows[beta != 0]]
    beta = beta[None, beta != 0]
    sums = [products(beta, np.exp(-gamma * squared_distances(chunk, supports)))[0] for chunk in chunks(X, len(rows))]
    return np.concatenate(sums)
