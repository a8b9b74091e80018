"""ComBat's parametric estimates, without covariates, in the notation of Johnson, Li and Rabinovic (2007).

In batch i, a gene's value is  alpha + sigma × (gamma_i + delta_i × noise).  Where the paper leaves a choice open,
this follows ``sva::ComBat``.
"""

import numpy as np

from gridsearch.core.compiled import kernel, summing_kernel
from gridsearch.core.matrix import LazyMatrix

_TOLERANCE = 1e-4
_MAX_ITERATIONS = 1000


def correct_training(matrix: LazyMatrix, rows: np.ndarray, batches: np.ndarray) -> tuple[np.ndarray, ...]:
    """``alpha`` and ``sigma``, then the factors and offsets as batches × genes."""
    sizes, means, squares = matrix.moments_of_present(batches, rows)
    batch_sizes = np.bincount(batches)
    # A gene that is constant within a batch is left as it is.
    is_constant = ((squares == 0) & (sizes > 1)).any(axis=0)
    if sizes.shape[1] > 1 and (sizes[:, ~is_constant] < batch_sizes[:, None]).any():
        weights = batch_sizes[:, None] * (sizes > 0)
        alpha = (weights * means).sum(axis=0) / np.maximum(weights.sum(axis=0), 1)
        freedom = np.maximum(sizes.sum(axis=0) - 1, 1)  # sva divides by n − 1 once any value is missing
    else:
        alpha = batch_sizes @ means / len(rows)
        freedom = len(rows)
    sigma = np.sqrt(squares.sum(axis=0) / freedom)

    factors = np.ones(means.shape)
    offsets = np.zeros(means.shape)
    if len(batch_sizes) > 1:
        adjusted = ~is_constant & (sigma > 0)
        mean_only = bool(batch_sizes.min() == 1)
        for batch, counts in enumerate(np.broadcast_to(sizes, means.shape)):
            moments = np.ascontiguousarray(counts), means[batch], squares[batch]
            _correct(*moments, alpha, sigma, adjusted, mean_only, factors[batch], offsets[batch])
    factors[:, np.broadcast_to(sizes.sum(axis=0) == 0, alpha.shape)] = 0  # nothing was learned of these genes
    return alpha, sigma, factors, offsets


def correct_new(X: np.ndarray, alpha: np.ndarray, sigma: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The factors and offsets of a new batch, with ``alpha`` and ``sigma`` held at their training values."""
    if not alpha.shape == sigma.shape == X.shape[1:]:
        raise ValueError("The fitted step does not fit the matrix.")
    sizes, means, squares = LazyMatrix(X).moments_of_present(np.zeros(len(X), np.intp), np.arange(len(X)))
    counts = np.ascontiguousarray(np.broadcast_to(sizes[0], alpha.shape))
    factors = np.zeros(len(alpha))
    offsets = alpha.copy()
    _correct(counts, means[0], squares[0], alpha, sigma, sigma > 0, False, factors, offsets)
    return factors, offsets


def _correct(
    counts: np.ndarray,
    means: np.ndarray,
    squares: np.ndarray,
    alpha: np.ndarray,
    sigma: np.ndarray,
    adjusted: np.ndarray,
    mean_only: bool,
    factors: np.ndarray,
    offsets: np.ndarray,
) -> None:
    """Write one batch's factors and offsets for the ``adjusted`` genes."""
    usable = adjusted & (counts > 0)
    if not usable.any():
        return
    genes = slice(None) if usable.all() else usable
    n = counts[genes]
    sigma = sigma[genes]
    gamma_hat = (means[genes] - alpha[genes]) / sigma
    squares = squares[genes] / sigma**2
    gamma_bar, tau2 = _mean_and_variance(gamma_hat)
    if mean_only:
        gamma = (tau2 * gamma_hat + gamma_bar) / (tau2 + 1)
        delta2 = np.ones(len(n))
    else:
        delta2_hat = squares / np.maximum(n - 1, 1)
        mean, variance = _mean_and_variance(delta2_hat if delta2_hat.all() else delta2_hat[delta2_hat > 0])
        gamma, delta2 = _posterior(n, gamma_hat, delta2_hat, squares, gamma_bar, tau2, mean, variance)
    factors[genes] = 1 / np.sqrt(delta2)
    offsets[genes] = alpha[genes] - (alpha[genes] + sigma * gamma) * factors[genes]


@summing_kernel
def _mean_and_variance(values: np.ndarray) -> tuple[float, float]:
    if not len(values):
        return 1.0, 0.0
    total = 0.0
    for gene in range(len(values)):
        total += values[gene]
    mean = total / len(values)
    squares = 0.0
    for gene in range(len(values)):
        squares += (values[gene] - mean) ** 2
    return mean, squares / max(len(values) - 1, 1)


@kernel
def _posterior(
    n: np.ndarray,
    gamma_hat: np.ndarray,
    delta2_hat: np.ndarray,
    squares: np.ndarray,
    gamma_bar: float,
    tau2: float,
    mean: float,
    variance: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Equations 3.1, iterated. ``mean`` and ``variance`` are those of the inverse-gamma prior of delta²."""
    gamma = gamma_hat.copy()
    if variance == 0:
        return gamma, np.full(len(n), mean)
    shape = 2 + mean**2 / variance  # lambda
    scale = mean + mean**3 / variance  # theta
    delta2 = np.where(delta2_hat > 0, delta2_hat, mean)
    for _ in range(_MAX_ITERATIONS):
        moving = 0
        for gene in range(len(n)):
            weight = n[gene] * tau2
            new_gamma = (weight * gamma_hat[gene] + delta2[gene] * gamma_bar) / (weight + delta2[gene])
            residual = squares[gene] + n[gene] * (gamma_hat[gene] - new_gamma) ** 2
            new_delta2 = (scale + residual / 2) / (n[gene] / 2 + shape - 1)
            # As in sva, a negative gamma never counts as moving.
            gamma_moves = (gamma[gene] > 0) & (abs(new_gamma - gamma[gene]) > _TOLERANCE * gamma[gene])
            moving += gamma_moves | (abs(new_delta2 - delta2[gene]) > _TOLERANCE * delta2[gene])
            gamma[gene] = new_gamma
            delta2[gene] = new_delta2
        if not moving:
            break
    return gamma, delta2
