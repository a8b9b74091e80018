"""The same rows on several lists of genes, laid out so that one compiled call can work through them all."""

from typing import NamedTuple

import numpy as np

from gridsearch.core.compiled import kernel


class Blocks(NamedTuple):
    """C-ordered matrices of ``n_rows`` rows, end to end in ``values``. ``bounds`` are the running sums of widths."""

    values: np.ndarray
    bounds: np.ndarray
    n_rows: int

    @classmethod
    def zeros(cls, n_rows: int, bounds: np.ndarray) -> "Blocks":
        return cls(np.zeros(n_rows * bounds[-1]), bounds, n_rows)

    @classmethod
    def from_matrix(cls, X: np.ndarray) -> "Blocks":
        """One block, which is ``X``."""
        return cls(X.ravel(), np.array([0, X.shape[1]]), len(X))

    @property
    def n_blocks(self) -> int:
        return len(self.bounds) - 1

    def matrix(self, index: int) -> np.ndarray:
        """A view of one block."""
        return block.py_func(*self, index)  # type: ignore[attr-defined]

    def matrices(self) -> list[np.ndarray]:
        return [self.matrix(index) for index in range(self.n_blocks)]


@kernel
def block(values: np.ndarray, bounds: np.ndarray, n_rows: int, index: int) -> np.ndarray:
    """A view of one of the matrices of ``Blocks``."""
    start = bounds[index]
    end = bounds[index + 1]
    return values[n_rows * start : n_rows * end].reshape((n_rows, end - start))
