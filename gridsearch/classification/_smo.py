"""Sequential minimal optimisation with second-order working-set selection (Fan, Chen and Lin 2005).

The unknowns are the coefficients βᵢ = yᵢαᵢ, with y = −1 for a pair's first class and +1 for its second. ``slopes``
holds yᵢ − Σⱼ Kᵢⱼβⱼ, the slope of the dual objective. A step moves weight from one coefficient to another.
"""

from typing import Any

import numpy as np

from gridsearch.core.compiled import kernel

NOTHING = np.empty((0, 0))
TOLERANCE = 1e-3  # libsvm's
_FLAT = 1e-12  # stands in for the curvature between equal samples
_LANES = 8  # rows are padded to whole SIMD registers
_CACHED_VALUES = 200 * 2**17  # of the kernel matrix: 200 MB at most, as in SVC, touched only as it is used

# A search for the best sample compiles to SIMD only as a maximum of integers. So a value's bits serve as its key, with
# the sample's place in the lowest ones. Ties then go to the later sample, as in libsvm.
_PLACE = (1 << 24) - 1
_MAGNITUDE = (1 << 63) - 1


def row_cache(n: int) -> np.ndarray:
    """Room for the kernel rows of ``n`` samples. NumPy asks for huge pages, which are far cheaper to fill."""
    width = -(-n // _LANES) * _LANES
    return np.empty((min(n, max(_CACHED_VALUES // width, 3)), width))


@kernel
def descend(
    X: np.ndarray,
    matrix: np.ndarray,
    gamma: float,
    rows: np.ndarray,
    n_first: int,
    weights: tuple[float, float],
    costs: np.ndarray,
    patience: int,
    start: np.ndarray,
    cache: np.ndarray,
    coefficients: np.ndarray,
    intercepts: np.ndarray,
) -> None:
    """Solve one pair of classes for every cost. The intercept is NaN where ``patience`` steps were too few.

    ``rows`` lists the ``n_first`` samples of the first class, then the second's. Kernel values come from ``matrix``, or
    where that is empty from ``X`` (genes × ``rows``): Gaussian if ``gamma`` is above zero, else linear.

    Every solve follows the path from zero, or from ``start`` (coefficients and slopes). Until a step meets a bound that
    depends on the cost, that path is also the path of every larger cost, bit for bit, so the next one resumes there.
    """
    n, width = len(rows), cache.shape[1]
    state = np.empty((7, width))
    beta, slopes, low, high = state[0], state[1], state[2], state[3]
    diagonal, fork_beta, fork_slopes = state[4], state[5], state[6]
    book = np.empty((2, n), np.int64)
    slot_of, held_by = book[0], book[1]
    for t in range(width):
        low[t] = high[t] = diagonal[t] = 0.0
    for t in range(n):
        slot_of[t] = held_by[t] = -1
        if len(matrix):
            diagonal[t] = matrix[rows[t], rows[t]]
        elif gamma > 0:
            diagonal[t] = 1.0
        else:
            for gene in range(len(X)):
                diagonal[t] += X[gene, t] * X[gene, t]
    fork_steps = 0
    next_slot: Any = np.int64(0)  # a literal zero would compile _load a second time
    best: Any
    widest: Any
    # A new support vector counts as the steps that its row takes to compute, even where another cost has cached it.
    toll = 0 if gamma > 0 else len(X) // 2

    for setting in range(len(costs)):
        if setting == 0 or costs[setting] < costs[setting - 1]:
            fork_steps = 0
            for t in range(width):
                fork_beta[t], fork_slopes[t] = 0.0, -1.0 if t < n_first else 1.0
            for t in range(start.shape[1]):
                fork_beta[t], fork_slopes[t] = start[0, t], start[1, t]
        for t in range(width):
            beta[t], slopes[t] = fork_beta[t], fork_slopes[t]
        for t in range(n):
            low[t] = -costs[setting] * weights[0] if t < n_first else 0.0
            high[t] = 0.0 if t < n_first else costs[setting] * weights[1]
        steps, forked = fork_steps, False
        slot_i = slot_j = 0
        step = gap = 0.0
        moved = False

        while True:
            if moved:
                for t in range(width):
                    slopes[t] += step * (cache[slot_i, t] - cache[slot_j, t])
            # i: the coefficient that most wants to fall
            best = -_MAGNITUDE
            for t in range(width):
                bits = np.float64(-slopes[t]).view(np.int64)
                key = (bits ^ ((bits >> 63) & _MAGNITUDE)) & ~_PLACE | t
                best = max(best, key if beta[t] > low[t] else -_MAGNITUDE)
            i = best & _PLACE
            if i >= n:  # values so large that they overflow
                gap = np.inf
                break
            if slot_of[i] < 0:
                next_slot = _load(X, matrix, gamma, rows, cache, book, i, next_slot, i)
            slot_i = slot_of[i]

            # j: the one whose rise gains most with it
            best = widest = 0
            slope_i, diagonal_i = slopes[i], diagonal[i]
            for t in range(width):
                rise = slopes[t] - slope_i
                rise = rise if (beta[t] < high[t]) & (rise > 0) else 0.0
                curvature = diagonal_i + diagonal[t] - 2 * cache[slot_i, t]
                gain = rise * rise / (curvature if curvature > 0 else _FLAT)
                best = max(best, np.float64(gain).view(np.int64) & ~_PLACE | t)
                widest = max(widest, np.float64(rise).view(np.int64))
            j, gap = best & _PLACE, np.int64(widest).view(np.float64)
            if gap < TOLERANCE or steps >= patience or j >= n:
                break
            if slot_of[j] < 0:
                next_slot = _load(X, matrix, gamma, rows, cache, book, j, next_slot, i)
            slot_j = slot_of[j]

            curvature = diagonal_i + diagonal[j] - 2 * cache[slot_i, j]
            room_i, room_j = beta[i] - low[i], high[j] - beta[j]
            step = min((slopes[j] - slope_i) / (curvature if curvature > 0 else _FLAT), room_i, room_j)
            new_i = low[i] if step == room_i else max(beta[i] - step, low[i])
            new_j = high[j] if step == room_j else min(beta[j] + step, high[j])
            if not forked and ((i < n_first and new_i == low[i]) or (j >= n_first and new_j == high[j])):
                forked, fork_steps = True, steps
                for t in range(width):
                    fork_beta[t], fork_slopes[t] = beta[t], slopes[t]
            steps += 1 + toll * ((beta[i] == 0) + (beta[j] == 0))
            beta[i], beta[j], moved = new_i, new_j, True

        if not forked:
            fork_steps = steps
            for t in range(width):
                fork_beta[t], fork_slopes[t] = beta[t], slopes[t]
        # Free samples lie on the margin and fix the intercept; without any, it is the middle of its range.
        total, n_free, floor, ceiling = 0.0, 0, -np.inf, np.inf
        for t in range(n):
            coefficients[setting, t] = beta[t]
            if beta[t] == low[t]:
                floor = max(floor, slopes[t])
            elif beta[t] == high[t]:
                ceiling = min(ceiling, slopes[t])
            else:
                total, n_free = total + slopes[t], n_free + 1
        intercept = total / n_free if n_free else (floor + ceiling) / 2
        intercepts[setting] = intercept if gap < TOLERANCE else np.nan


@kernel
def _load(
    X: np.ndarray,
    matrix: np.ndarray,
    gamma: float,
    rows: np.ndarray,
    cache: np.ndarray,
    book: np.ndarray,
    sample: int,
    slot: int,
    in_use: int,
) -> int:
    """Put a sample's kernel row in the cache, over the oldest one not in use. Returns the slot to fill next."""
    if book[1, slot] == in_use:
        slot = (slot + 1) % len(cache)
    if book[1, slot] >= 0:
        book[0, book[1, slot]] = -1
    book[0, sample], book[1, slot] = slot, sample
    for t in range(cache.shape[1]):
        cache[slot, t] = 0.0
    if len(matrix):
        for t in range(len(rows)):
            cache[slot, t] = matrix[rows[sample], rows[t]]
    else:
        for gene in range(len(X)):
            value = X[gene, sample]
            for t in range(len(rows)):
                cache[slot, t] += (value - X[gene, t]) * (value - X[gene, t]) if gamma > 0 else value * X[gene, t]
        if gamma > 0:
            for t in range(len(rows)):
                cache[slot, t] = np.exp(-gamma * cache[slot, t])
    return (slot + 1) % len(cache)
