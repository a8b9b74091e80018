"""Cut a gene list out of a matrix and standardise it, as ``StandardScaler`` does."""

import numpy as np

from gridsearch.core.compiled import kernel


@kernel
def cut(X: np.ndarray, train: np.ndarray, test: np.ndarray, genes: np.ndarray, scale: bool) -> tuple[np.ndarray, ...]:
    """The training rows and the test rows on ``genes``, then the centres and scales that were learned and applied."""
    n, width = len(train), len(genes)
    block = np.empty((n + len(test), width))
    for place in range(len(block)):
        source = X[train[place] if place < n else test[place - n]]
        for gene in range(width):
            block[place, gene] = source[genes[gene]]
    centres, scales = np.zeros(width), np.ones(width)
    if scale:
        drift, squares = np.zeros(width), np.zeros(width)
        for row in range(n):
            for gene in range(width):
                centres[gene] += block[row, gene]
        for gene in range(width):
            centres[gene] /= n
        for row in range(n):
            for gene in range(width):
                step = block[row, gene] - centres[gene]
                drift[gene] += step
                squares[gene] += step * step
        for gene in range(width):
            variance = (squares[gene] - drift[gene] * drift[gene] / n) / n
            rounding = n * centres[gene] * 2.0**-52  # a spread within rounding error is no spread
            if variance > rounding * rounding:
                scales[gene] = np.sqrt(variance)
        for row in range(len(block)):
            for gene in range(width):
                block[row, gene] = (block[row, gene] - centres[gene]) / scales[gene]
    return block[:n], block[n:], centres, scales
