"""Per-class means and spreads of every gene, which most filters and several classifiers start from."""

from typing import NamedTuple

import numpy as np

from gridsearch.core.compiled import kernel


class Moments(NamedTuple):
    """``sizes`` per class; ``means`` and ``squares`` (summed squared deviations) as classes × genes."""

    sizes: np.ndarray
    means: np.ndarray
    squares: np.ndarray

    @property
    def variances(self) -> np.ndarray:
        """With n − 1; zero for a class of one sample."""
        return self.squares / np.maximum(self.sizes - 1, 1)[:, None]

    @property
    def pooled_variances(self) -> np.ndarray:
        """Within classes, with n − K."""
        return self.squares.sum(axis=0) / max(self.sizes.sum() - len(self.sizes), 1)


def class_moments(X: np.ndarray, y: np.ndarray) -> Moments:
    """Moments of ``X`` for the codes ``y``, which must hold every class from 0 up."""
    return Moments(*_accumulate(np.ascontiguousarray(X), np.ascontiguousarray(y, dtype=np.int64), int(y.max()) + 1))


@kernel
def _accumulate(X: np.ndarray, y: np.ndarray, n_classes: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    # Welford's update: one pass, and a gene that is constant in a class gets a spread of exactly zero.
    sizes = np.zeros(n_classes, np.int64)
    means = np.zeros((n_classes, X.shape[1]))
    squares = np.zeros((n_classes, X.shape[1]))
    for row in range(X.shape[0]):
        sizes[y[row]] += 1
        share = 1.0 / sizes[y[row]]
        values, mean, square = X[row], means[y[row]], squares[y[row]]
        for gene in range(X.shape[1]):
            step = values[gene] - mean[gene]
            mean[gene] += step * share
            square[gene] += step * (values[gene] - mean[gene])
    return sizes, means, squares
