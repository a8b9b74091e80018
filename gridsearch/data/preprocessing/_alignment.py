"""The locations and deviations of training batches, whose labels are known. ``align_batches`` gives the model."""

import numpy as np
from scipy.special import fdtrc

from gridsearch.core.compiled import kernel
from gridsearch.core.matrix import LazyMatrix

PRIOR_FREEDOM = 4.0  # how many samples' worth of weight the other batches have in a batch's variance
_MIN_EIGENVALUE = 1e-9  # counts of samples are far above, and rounding errors far below
_FALSE_DISCOVERY_RATE = 0.05
_F_THRESHOLDS = np.geomspace(1.5, 200, 40)


def align_training(
    matrix: LazyMatrix, rows: np.ndarray, y: np.ndarray, batches: np.ndarray, replication: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each gene's common centre, and the factors and offsets (batches × genes) that put the batches there.

    Class effects are estimated within batches, and count only as far as they stand out from chance. A chance effect
    would shift each batch toward its commoner class, and a classifier would learn the batch from that.
    """
    n_batches = int(batches.max()) + 1
    n_classes = int(y.max()) + 1
    design = np.bincount(batches * n_classes + y, minlength=n_batches * n_classes).reshape(n_batches, n_classes)
    cells = np.cumsum(design > 0).reshape(design.shape) - 1
    sizes, means, squares = matrix.moments_of_present(cells[batches, y], rows)
    cells[design == 0] = -1
    sizes = np.ascontiguousarray(np.broadcast_to(sizes, means.shape))

    counts, batch_means, within, between = _batch_moments(cells, sizes, means, squares)
    freedom = np.maximum(counts - np.count_nonzero(design, axis=1)[:, None], 0)
    expected = _expected_variances(within, freedom)

    # The normal equations of the two-way layout, with the batches' parameters eliminated.
    information = np.diag(design.sum(axis=0)) - design.T @ (design / design.sum(axis=1, keepdims=True))
    totals = _class_totals(cells, sizes, means, batch_means, within, freedom, expected)
    inverse, rank = _pseudo_inverse(information)
    effects = inverse @ totals
    f_values = np.einsum("kg,kg->g", effects, totals) / (max(rank, 1) * replication)

    residual_freedom = (len(y) - np.count_nonzero(design)) / replication + PRIOR_FREEDOM
    threshold = significance_threshold(f_values, rank, residual_freedom, _FALSE_DISCOVERY_RATE)
    significant = f_values > threshold
    shrinkage = np.zeros(len(f_values))
    shrinkage[significant] = 1 - (threshold / f_values[significant]) ** 2
    centres, factors, offsets = _rescaling(
        cells, sizes, counts, batch_means, within + between, expected, effects * shrinkage
    )
    if n_batches == 1:  # exactly, and not within rounding
        return centres, np.sign(factors), np.where(factors > 0, 0.0, offsets)
    return centres, factors, offsets


def significance_threshold(f_values: np.ndarray, freedom: int, residual_freedom: float, rate: float) -> float:
    """The F above which genes are discoveries at this rate (Benjamini and Hochberg 1995); infinite if none is."""
    candidates = np.sort(f_values[f_values > _F_THRESHOLDS[0]])
    discoveries = len(candidates) - np.searchsorted(candidates, _F_THRESHOLDS)
    by_chance = len(f_values) * fdtrc(max(freedom, 1), residual_freedom, _F_THRESHOLDS)
    passing = _F_THRESHOLDS[(discoveries > 0) & (by_chance <= rate * discoveries)]
    return float(passing[0]) if len(passing) else np.inf


def _pseudo_inverse(symmetric: np.ndarray) -> tuple[np.ndarray, int]:
    values, vectors = np.linalg.eigh(symmetric)
    positive = values > _MIN_EIGENVALUE
    return (vectors[:, positive] / values[positive]) @ vectors[:, positive].T, int(positive.sum())


def _expected_variances(within: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """Batches × genes: the gene's variance within classes over all batches, times the batch's general level."""
    levels = within.sum(axis=1) / np.maximum(freedom.sum(axis=1), 1)
    levels[levels == 0] = levels.max() or 1.0
    return np.outer(levels, (1 / levels) @ within / np.maximum(freedom.sum(axis=0), 1))


@kernel
def _batch_moments(
    cells: np.ndarray, sizes: np.ndarray, means: np.ndarray, squares: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Each batch's counts and means, and its sums of squares within and between classes."""
    shape = len(cells), means.shape[1]
    counts = np.zeros(shape)
    batch_means = np.zeros(shape)
    within = np.zeros(shape)
    between = np.zeros(shape)
    for batch in range(len(cells)):
        for cell in cells[batch]:
            if cell < 0:
                continue
            for gene in range(shape[1]):
                step = means[cell, gene] - batch_means[batch, gene]
                share = sizes[cell, gene] / max(counts[batch, gene] + sizes[cell, gene], 1.0)
                between[batch, gene] += step * step * counts[batch, gene] * share
                batch_means[batch, gene] += step * share
            for gene in range(shape[1]):
                counts[batch, gene] += sizes[cell, gene]
                within[batch, gene] += squares[cell, gene]
    return counts, batch_means, within, between


@kernel
def _class_totals(
    cells: np.ndarray,
    sizes: np.ndarray,
    means: np.ndarray,
    batch_means: np.ndarray,
    within: np.ndarray,
    freedom: np.ndarray,
    expected: np.ndarray,
) -> np.ndarray:
    """Classes × genes: the sum of the samples' distances from their batch's mean, in deviations within classes."""
    n_genes = means.shape[1]
    totals = np.zeros((cells.shape[1], n_genes))
    precision = np.empty(n_genes)
    for batch in range(len(cells)):
        for gene in range(n_genes):
            squares = within[batch, gene] + PRIOR_FREEDOM * expected[batch, gene]
            precision[gene] = np.sqrt((freedom[batch, gene] + PRIOR_FREEDOM) / squares) if squares > 0 else 0.0
        for code in range(cells.shape[1]):
            cell = cells[batch, code]
            if cell < 0:
                continue
            for gene in range(n_genes):
                distance = means[cell, gene] - batch_means[batch, gene]
                totals[code, gene] += sizes[cell, gene] * distance * precision[gene]
    return totals


@kernel
def _rescaling(
    cells: np.ndarray,
    sizes: np.ndarray,
    counts: np.ndarray,
    batch_means: np.ndarray,
    squares: np.ndarray,
    expected: np.ndarray,
    effects: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    n_batches, n_genes = counts.shape
    locations = np.empty(counts.shape)
    deviations = np.empty(counts.shape)
    centres = np.zeros(n_genes)
    spreads = np.zeros(n_genes)
    total = np.zeros(n_genes)
    for batch in range(n_batches):
        effect_sum = np.zeros(n_genes)
        effect_squares = np.zeros(n_genes)
        for code in range(cells.shape[1]):
            cell = cells[batch, code]
            if cell < 0:
                continue
            for gene in range(n_genes):
                effect_sum[gene] += sizes[cell, gene] * effects[code, gene]
                effect_squares[gene] += sizes[cell, gene] * effects[code, gene] ** 2
        for gene in range(n_genes):
            count = max(counts[batch, gene], 1.0)
            mean_effect = effect_sum[gene] / count
            inflation = 1 + effect_squares[gene] / count - mean_effect**2
            prior = PRIOR_FREEDOM * expected[batch, gene]
            deviation = np.sqrt((squares[batch, gene] + prior * inflation) / ((count - 1 + PRIOR_FREEDOM) * inflation))
            deviations[batch, gene] = deviation
            locations[batch, gene] = batch_means[batch, gene] - deviation * mean_effect
        for gene in range(n_genes):
            total[gene] += counts[batch, gene]
            centres[gene] += counts[batch, gene] * locations[batch, gene]
            spreads[gene] += counts[batch, gene] * deviations[batch, gene]
    for gene in range(n_genes):
        centres[gene] /= max(total[gene], 1.0)
        spreads[gene] /= max(total[gene], 1.0)

    factors = deviations
    offsets = locations
    for batch in range(n_batches):
        for gene in range(n_genes):
            is_known = (deviations[batch, gene] > 0) & (counts[batch, gene] > 0)
            factor = spreads[gene] / deviations[batch, gene] if is_known else 0.0
            offsets[batch, gene] = centres[gene] - locations[batch, gene] * factor
            factors[batch, gene] = factor
    return centres, factors, offsets
