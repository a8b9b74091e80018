"""Genes drawn by lot."""

from typing import ClassVar

import numpy as np

from gridsearch.core.method import Seed
from gridsearch.selection.base import Selector


class Random(Selector):
    """Genes drawn by lot: the baseline that any other selector should beat.

    Parameters
    ----------
    n_genes : int, default=10
        How many genes ``fit`` keeps.
    random_state : int, optional
        Seeds the draw.
    """

    is_baseline: ClassVar[bool] = True
    cost: ClassVar[float] = 0.1

    random_state: Seed = None

    def rank(self, X: np.ndarray, y: np.ndarray, count: int) -> np.ndarray:
        return np.random.default_rng(self.random_state).permutation(X.shape[1])[:count]
