"""Normal scores of each sample's ranks (van der Waerden 1952), which are the same on any scale of its values."""

from typing import TYPE_CHECKING

import numpy as np

from gridsearch.core.errors import InputError
from gridsearch.data.preprocessing.base import Batches, Ids, SampleStep

if TYPE_CHECKING:
    from gridsearch.core.matrix import LazyMatrix


class Ranks(SampleStep):
    """Replace each value by the normal score of its rank within the sample, so that platforms can be compared.

    The score is Φ⁻¹(rank / (n + 1)), and ties share their mean rank. Two cohorts are ranked on their shared genes.
    """

    name = "ranks"
    across_genes = True
    needs_shared_genes = True
    removes_depth = True
    removes_scale = True
    can_reject = False

    def check(self, X: np.ndarray, ids: Ids | None) -> None:
        if X.shape[1] < 2:
            raise InputError("ranks needs two genes or more: leave it out, or let filters keep more.")

    def apply(self, X: np.ndarray) -> np.ndarray:
        return _normal_scores(X)

    def apply_lazily(self, matrix: "LazyMatrix", batches: Batches | None) -> "LazyMatrix":
        self.check(np.empty((0, matrix.shape[1])), None)
        return matrix.from_derived(matrix.derived(_normal_scores))


def _normal_scores(X: np.ndarray) -> np.ndarray:
    """Φ⁻¹(rank / (n + 1)), with ranks from 1 among the sample's n values."""
    from scipy.special import ndtri

    from gridsearch.data.preprocessing._order_statistics import mean_ranks

    _, ranks, counts = mean_ranks(X)
    ranks += 1
    ranks /= counts[:, None] + 1
    return ndtri(ranks, out=ranks)
