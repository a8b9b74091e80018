"""Genes drawn at random."""

from typing import ClassVar

import numpy as np

from gridsearch.core.method import Seed
from gridsearch.selection.base import Selector


class Random(Selector):
    """Genes drawn at random: the baseline that any other selector should beat.

    Parameters
    ----------
    n_genes : int, default=10
        How many genes ``fit`` keeps.
    random_state : int, optional
        Seeds the draw.

    Examples
    --------
    >>> y = np.arange(40) % 2
    >>> X = np.random.default_rng(0).normal(size=(40, 50))
    >>> X[:, 7] += 5 * y
    >>> Random(n_genes=1, random_state=0).fit(X, y).genes_
    array([18])
    """

    is_baseline: ClassVar[bool] = True
    cost: ClassVar[float] = 0.1

    random_state: Seed = None

    def rank(self, X: np.ndarray, y: np.ndarray, count: int) -> np.ndarray:
        return np.random.default_rng(self.random_state).permutation(X.shape[1])[:count]
