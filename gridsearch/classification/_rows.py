"""Products and distances, one row at a time.

BLAS sums a row in another order depending on how many come with it. Here a sample's result never hangs on the others.
"""

import numpy as np

from gridsearch.core.compiled import kernel, summing_kernel

_VALUES_PER_CHUNK = 2**21  # 16 MB
ROWS_PER_TILE = 8  # stay in the fastest cache while the rows of the other matrix pass by


def products(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """``A @ B.T``."""
    result = np.empty((len(A), len(B)))
    fill_products(np.ascontiguousarray(A), np.ascontiguousarray(B), result)
    return result


def squared_distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """From each row of ``A`` to each of ``B``, by differences: through the Gram matrix, close rows would cancel."""
    result = np.empty((len(A), len(B)))
    fill_squared_distances(np.ascontiguousarray(A), np.ascontiguousarray(B), result)
    return result


def chunks(X: np.ndarray, width: int) -> list[np.ndarray]:
    """``X`` in chunks of rows, so that ``width`` numbers for each row of a chunk take little memory."""
    step = max(_VALUES_PER_CHUNK // width, 1)
    return [X[start : start + step] for start in range(0, max(len(X), 1), step)]


@kernel
def add_rows(X: np.ndarray, rows: np.ndarray, coefficients: np.ndarray, sums: np.ndarray, pair: int) -> None:
    """``sums[:, pair] += coefficients @ X[rows]``, row by row, so that those with a share of zero change no bit."""
    for setting in range(len(coefficients)):
        for t in range(len(rows)):
            share = coefficients[setting, t]
            row = rows[t]
            if share != 0:
                for column in range(X.shape[1]):
                    sums[setting, pair, column] += share * X[row, column]


@summing_kernel
def fill_products(A: np.ndarray, B: np.ndarray, result: np.ndarray) -> None:
    for i in range(A.shape[0]):
        for j in range(B.shape[0]):
            total = 0.0
            for gene in range(A.shape[1]):
                total += A[i, gene] * B[j, gene]
            result[i, j] = total


@summing_kernel
def fill_squared_distances(A: np.ndarray, B: np.ndarray, result: np.ndarray) -> None:
    for start in range(0, A.shape[0], ROWS_PER_TILE):
        end = min(start + ROWS_PER_TILE, A.shape[0])
        for j in range(B.shape[0]):
            for i in range(start, end):
                total = 0.0
                for gene in range(A.shape[1]):
                    step = A[np.uintp(i), gene] - B[j, gene]
                    total += step * step
                result[np.uintp(i), j] = total
