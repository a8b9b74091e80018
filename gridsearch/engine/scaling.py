"""Take a gene list from a matrix and standardise it, as ``StandardScaler`` does."""

import numpy as np

from gridsearch.core.compiled import kernel
from gridsearch.core.matrix import LazyMatrix

_EPSILON = 2.0**-52


def subset_and_scale(
    matrix: LazyMatrix, train: np.ndarray, test: np.ndarray, columns: np.ndarray, scale: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The training rows and the test rows on ``columns``, then the centres and scales that were learned and applied."""
    rows = np.concatenate([train, test])
    block = _subset(matrix.stored, rows, columns) if matrix.is_stored else matrix.take(rows, columns)
    centres, scales = _standardise(block, len(train)) if scale else (np.zeros(len(columns)), np.ones(len(columns)))
    return block[: len(train)], block[len(train) :], centres, scales


@kernel
def _subset(X: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    block = np.empty((len(rows), len(columns)))
    for row in range(len(rows)):
        source = X[rows[row]]
        for gene in range(len(columns)):
            block[row, gene] = source[columns[gene]]
    return block


@kernel
def _standardise(block: np.ndarray, n_train: int) -> tuple[np.ndarray, np.ndarray]:
    """Standardise all rows in place by the first ``n_train``, with the corrected two-pass variance."""
    width = block.shape[1]
    centres = np.zeros(width)
    for row in range(n_train):
        for gene in range(width):
            centres[gene] += block[row, gene]
    for gene in range(width):
        centres[gene] /= n_train

    drift = np.zeros(width)
    squares = np.zeros(width)
    for row in range(n_train):
        for gene in range(width):
            step = block[row, gene] - centres[gene]
            drift[gene] += step
            squares[gene] += step * step
    scales = np.ones(width)
    for gene in range(width):
        variance = (squares[gene] - drift[gene] * drift[gene] / n_train) / n_train
        rounding = n_train * centres[gene] * _EPSILON  # a spread within rounding error is no spread
        if variance > rounding * rounding:
            scales[gene] = np.sqrt(variance)

    for row in range(len(block)):
        for gene in range(width):
            block[row, gene] = (block[row, gene] - centres[gene]) / scales[gene]
    return centres, scales
