"""The rows that selectors may see, with what they all derive from them."""

import numpy as np

from gridsearch.core.compiled import kernel
from gridsearch.core.moments import Moments, class_moments


class TrainingData:
    """``rows`` of ``X`` (by default all) with their class codes ``y``.

    On wide data a copy of the rows costs more than a filter's whole ranking, so it is made only if asked for, once.
    """

    def __init__(self, X: np.ndarray, y: np.ndarray, rows: np.ndarray | None = None) -> None:
        self._X, self.y, self._rows, self.n_genes = X, y, rows, X.shape[1]
        self._moments: tuple[np.ndarray, Moments] | None = None
        self._values: tuple[np.ndarray, np.ndarray] | None = None

    def whole(self) -> np.ndarray:
        return self._X if self._rows is None else self._X.take(self._rows, axis=0)

    def values(self) -> tuple[np.ndarray, np.ndarray]:
        """A mask of the genes that vary, and the values of those."""
        if self._values is None:
            rows = np.arange(len(self._X)) if self._rows is None else self._rows.astype(np.intp)
            varies = _varies(self._X, rows)
            self._values = varies, self.whole() if varies.all() else _gather(self._X, rows, np.flatnonzero(varies))
        return self._values

    def moments(self) -> tuple[np.ndarray, Moments]:
        """A mask of the genes that vary, and the class moments of those."""
        if self._moments is None:
            sizes, means, squares = class_moments(self._X, self.y, self._rows)
            varies = np.asarray(squares.any(axis=0))
            if not varies.all():
                varies |= (means != means[0]).any(axis=0)
                means, squares = means.compress(varies, axis=1), squares.compress(varies, axis=1)
            self._moments = varies, Moments(sizes, means, squares)
        return self._moments


@kernel
def _varies(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    varies = np.zeros(X.shape[1], np.bool_)
    for gene in range(X.shape[1]):
        for row in rows:
            if X[row, gene] != X[rows[0], gene]:
                varies[gene] = True
                break
    return varies


@kernel
def _gather(X: np.ndarray, rows: np.ndarray, genes: np.ndarray) -> np.ndarray:
    values = np.empty((len(rows), len(genes)))
    for row in range(len(rows)):
        for gene in range(len(genes)):
            values[row, gene] = X[rows[row], genes[gene]]
    return values
