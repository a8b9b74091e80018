"""Take a gene list from a matrix and standardise it, as ``StandardScaler`` does."""

import numpy as np

from gridsearch.classification._blocks import Blocks
from gridsearch.core.compiled import kernel
from gridsearch.core.matrix import LazyMatrix

_EPSILON = 2.0**-52


def subset_and_scale(
    matrix: LazyMatrix, train: np.ndarray, test: np.ndarray, columns: np.ndarray, scale: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The training rows and the test rows on ``columns``, then the centres and scales that were learned and applied."""
    rows = np.concatenate([train, test])
    if matrix.is_stored:
        values = as_blocks(matrix.stored, rows, columns, np.array([0, len(columns)])).matrix(0)
    else:
        values = matrix.take(rows, columns)
    centres = np.zeros(len(columns))
    scales = np.ones(len(columns))
    if scale:
        _standardise(values, len(train), centres, scales, np.zeros((2, len(columns))))
    return values[: len(train)], values[len(train) :], centres, scales


def as_blocks(X: np.ndarray, rows: np.ndarray, columns: np.ndarray, bounds: np.ndarray) -> Blocks:
    """These rows of ``X`` on several lists of columns, which lie end to end between their ``bounds``."""
    values = np.empty(len(rows) * len(columns))
    _gather(X, rows.astype(np.uintp), columns.astype(np.uintp), bounds, values)
    return Blocks(values, bounds, len(rows))


@kernel
def _gather(X: np.ndarray, rows: np.ndarray, columns: np.ndarray, bounds: np.ndarray, values: np.ndarray) -> None:
    for position in range(len(rows)):
        source = X[rows[position]]
        for index in range(len(bounds) - 1):
            wanted = columns[bounds[index] : bounds[index + 1]]
            target = values[len(rows) * bounds[index] + position * len(wanted) :]
            for gene in range(len(wanted)):
                target[gene] = source[wanted[gene]]


@kernel
def _standardise(block: np.ndarray, n_train: int, centres: np.ndarray, scales: np.ndarray, sums: np.ndarray) -> None:
    """Standardise all rows in place by the first ``n_train``, with the corrected two-pass variance.

    ``centres`` and ``sums`` come as zeros, and ``scales`` as ones.
    """
    width = block.shape[1]
    for row in range(n_train):
        for gene in range(width):
            centres[gene] += block[row, gene]
    for gene in range(width):
        centres[gene] /= n_train

    drift = sums[0]
    squares = sums[1]
    for row in range(n_train):
        for gene in range(width):
            step = block[row, gene] - centres[gene]
            drift[gene] += step
            squares[gene] += step * step
    for gene in range(width):
        variance = (squares[gene] - drift[gene] * drift[gene] / n_train) / n_train
        rounding = n_train * centres[gene] * _EPSILON  # a spread within rounding error is no spread
        if variance > rounding * rounding:
            scales[gene] = np.sqrt(variance)

    for row in range(len(block)):
        for gene in range(width):
            block[row, gene] = (block[row, gene] - centres[gene]) / scales[gene]
