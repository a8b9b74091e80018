"""Finish a Gaussian SVM on thousands of samples, where a Newton system over all of them would be too large.

Late in a solve most coefficients rest at a bound. So SMO runs in rounds on the others, whose rows are short.
"""

import numpy as np

from gridsearch.classification._rows import batches, products, squared_distances
from gridsearch.classification._smo import NOTHING, TOLERANCE, descend, row_cache

_MOST_ROUNDS = 1000


def solve_in_rounds(
    X: np.ndarray, gamma: float, n_first: int, weights: tuple[float, float], cost: float, beta: np.ndarray
) -> float:
    """Carry ``beta`` to the optimum, in place. Returns the intercept, or NaN if it takes too long."""
    second = np.arange(len(X)) >= n_first
    low, high = np.where(second, 0, -cost * weights[0]), np.where(second, cost * weights[1], 0)
    slopes = np.where(second, 1, -1) - _kernel_sums(X, gamma, np.arange(len(X)), beta)
    for _ in range(_MOST_ROUNDS):
        rising, falling = np.where(beta < high, slopes, -np.inf).argmax(), np.where(beta > low, slopes, np.inf).argmin()
        free = (low < beta) & (beta < high)
        intercept = float(slopes[free if free.any() else [rising, falling]].mean())
        if slopes[rising] - slopes[falling] < TOLERANCE:
            return intercept
        firmness = np.where(beta == low, intercept - slopes, slopes - intercept)  # below zero, it wants to move
        firmness[free] = firmness[[rising, falling]] = -np.inf
        active = np.sort(firmness.argsort(kind="stable")[: free.sum() + 200])
        start, solved = np.array([beta[active], slopes[active]]), np.empty((1, len(active)))
        descend(
            np.ascontiguousarray(X[active].T),
            NOTHING,
            gamma,
            active,
            int((active < n_first).sum()),
            weights,
            np.array([cost], float),
            100 * len(active),
            start,
            row_cache(len(active)),
            solved,
            np.empty(1),
        )
        slopes -= _kernel_sums(X, gamma, active, solved[0] - beta[active])
        beta[active] = solved[0]
    return np.nan


def _kernel_sums(X: np.ndarray, gamma: float, rows: np.ndarray, shares: np.ndarray) -> np.ndarray:
    others, shares = X[rows[shares != 0]], shares[None, shares != 0]
    sums = [products(shares, np.exp(-gamma * squared_distances(part, others)))[0] for part in batches(X, len(rows))]
    return np.concatenate(sums)
