"""A primal-dual interior-point solve of the SVM (Mehrotra's predictor and corrector), for where SMO crawls.

It takes a dozen or two Newton steps whatever the cost. Each solves a system as large as the samples or, for a linear
SVM, as large as the genes (Ferris and Munson 2002).
"""

from typing import Any

import numpy as np

from gridsearch.core.compiled import summing_kernel

_MOST_STEPS = 100
_MOST_SETBACKS = 3
_GAP = 1e-8  # between the primal and dual objectives, as a share of Σα
_ACCEPTED = 1e-3  # as SMO's tolerance, where rounding keeps the solve from that gap
_DAMPING = 1e-14  # keeps pivots above their rounding error where genes or samples repeat
_ON_MARGIN = 1e-4


@summing_kernel
def interior_point(A: np.ndarray, in_genes: bool, signs: np.ndarray, bounds: np.ndarray, solution: np.ndarray) -> float:
    """Fill ``solution`` and return the intercept, or NaN if the values are out of range.

    With ``in_genes``, ``A`` is genes × samples with a last row of ones, and the solution is a weight per row of it.
    Otherwise ``A`` is the kernel matrix, and the solution is a coefficient per sample.
    """
    size, n = A.shape
    factor, weighted = np.empty((size, size)), np.empty((size if in_genes else 0, n))
    work = np.empty((14, n))
    alpha, room, slack, loss = work[0], work[1], work[2], work[3]  # α, bound − α, and their multipliers
    d_alpha, d_slack, d_loss = work[4], work[5], work[6]
    shortfall, stiffness, target, scaled, fitted = work[7], work[8], work[9], work[10], work[11]
    move, unit = work[12], work[13]
    for t in range(n):
        alpha[t] = room[t] = bounds[t] / 2
        slack[t] = loss[t] = 1.0
    for k in range(size):
        solution[k] = 0.0 if in_genes else signs[k] * alpha[k]
    intercept = d_intercept = 0.0
    infeasible = 1.0  # the share of the first residuals that is left
    gap = total = error = 0.0
    setbacks = 0  # steps that widened the gap although the residuals were all but gone

    for newton_step in range(_MOST_STEPS + 1):
        _combine(A, solution, fitted)
        last_gap = gap
        gap = total = balance = error = 0.0
        for t in range(n):
            shortfall[t] = 1 - signs[t] * (fitted[t] + intercept)
            stiffness[t] = slack[t] / alpha[t] + loss[t] / room[t]
            gap += alpha[t] * slack[t] + room[t] * loss[t]
            error += abs(shortfall[t] + slack[t] - loss[t]) / ((1 + slack[t] + loss[t]) * n)
            total += alpha[t]
            balance += signs[t] * alpha[t]
            d_alpha[t] = d_slack[t] = d_loss[t] = 0.0
        setbacks += gap > last_gap and infeasible < 1e-3
        # An error that outlasts the first residuals is rounding, which more steps would not remove.
        unfinished = gap > _GAP * total or infeasible > (_GAP if error < 1e-6 else _GAP**2)
        if newton_step == _MOST_STEPS or not unfinished:
            break

        if in_genes:
            for t in range(n):
                scaled[t] = 1 / stiffness[t]
            for k in range(size):
                for t in range(n):
                    weighted[k, t] = A[k, t] * scaled[t]
            np.dot(weighted, A.T, factor)
        for k in range(size):
            for m in range(k + 1):  # Cholesky's factor, row by row, with its diagonal inverted
                entry = factor[k, m] if in_genes else A[k, m]
                if m == k:
                    entry += (1.0 if k < size - 1 else 0.0) if in_genes else stiffness[k]
                    entry *= 1 + _DAMPING
                rest = entry
                for t in range(m):
                    rest -= factor[k, t] * factor[m, t]
                factor[k, m] = rest * factor[m, m] if m < k else 1 / np.sqrt(max(rest, _DAMPING * entry))
        if not in_genes:
            for t in range(n):
                unit[t] = 1.0
            _substitute(factor, unit)

        centre = length = 0.0
        for correcting in range(2):
            for t in range(n):
                d_slack[t] = (centre - d_alpha[t] * d_slack[t]) / alpha[t]
                d_loss[t] = (centre + d_alpha[t] * d_loss[t]) / room[t]
                target[t] = signs[t] * (shortfall[t] + d_slack[t] - d_loss[t])
                scaled[t] = target[t] / stiffness[t] + signs[t] * alpha[t]
            for k in range(size):
                entry = target[k]
                if in_genes:
                    entry = -solution[k] if k < size - 1 else 0.0
                    for t in range(n):
                        entry += A[k, t] * scaled[t]
                move[k] = entry
            _substitute(factor, move)
            if in_genes:
                _combine(A, move, fitted)
            else:  # the intercept moves so that the coefficients sum to zero
                moved, per_unit = balance, 0.0
                for t in range(n):
                    moved, per_unit = moved + move[t], per_unit + unit[t]
                d_intercept = moved / per_unit
                for t in range(n):
                    move[t] -= d_intercept * unit[t]
            steepest: Any = 0  # the bits of the fastest relative fall: a maximum of integers compiles to SIMD
            for t in range(n):
                d_alpha[t] = signs[t] * ((target[t] - fitted[t]) / stiffness[t] if in_genes else move[t])
                up, down = d_alpha[t] / alpha[t], d_alpha[t] / room[t]
                d_slack[t] -= slack[t] * (1 + up)
                d_loss[t] -= loss[t] * (1 - down)
                fall = max(-up, down, -d_slack[t] / slack[t], -d_loss[t] / loss[t])
                steepest = max(steepest, np.float64(fall).view(np.int64))
            length = min(1.0, (0.99 if correcting else 1.0) / np.int64(steepest).view(np.float64))
            if not correcting:
                left = 0.0
                for t in range(n):
                    left += (alpha[t] + length * d_alpha[t]) * (slack[t] + length * d_slack[t])
                    left += (room[t] - length * d_alpha[t]) * (loss[t] + length * d_loss[t])
                centre = left / gap * left / gap * left / (2 * n)
                if setbacks >= _MOST_SETBACKS:  # the corrector can cycle: follow the central path plainly instead
                    centre = max(centre, 0.2 * gap / (2 * n))
                    for t in range(n):
                        d_alpha[t] = 0.0

        for t in range(n):
            alpha[t] += length * d_alpha[t]
            room[t] -= length * d_alpha[t]
            slack[t] += length * d_slack[t]
            loss[t] += length * d_loss[t]
        for k in range(size):
            solution[k] += length * move[k]
        intercept += length * d_intercept
        infeasible *= 1 - length

    # With no sample on the margin the intercept has a range. Take its middle, as SMO does.
    above, below = np.inf, -np.inf
    for t in range(n):
        shift = signs[t] * shortfall[t]
        above, below = (min(above, shift), below) if shift > 0 else (above, max(below, shift))
    if _ON_MARGIN < above < np.inf and -np.inf < below < -_ON_MARGIN:
        intercept += (above + below) / 2
    return intercept if gap < _ACCEPTED * total and error < _ACCEPTED else np.nan


@summing_kernel
def _combine(A: np.ndarray, shares: np.ndarray, result: np.ndarray) -> None:
    for t in range(A.shape[1]):
        result[t] = 0.0
    for k in range(A.shape[0]):
        share = shares[k]
        for t in range(A.shape[1]):
            result[t] += share * A[k, t]


@summing_kernel
def _substitute(factor: np.ndarray, values: np.ndarray) -> None:
    """Solve L Lᵀ x = values in place."""
    for k in range(len(factor)):
        rest = values[k]
        for t in range(k):
            rest -= factor[k, t] * values[t]
        values[k] = rest * factor[k, k]
    for k in range(len(factor) - 1, -1, -1):
        value = values[k] = values[k] * factor[k, k]
        for t in range(k):
            values[t] -= value * factor[k, t]
