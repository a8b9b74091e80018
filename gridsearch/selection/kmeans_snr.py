"""The best gene by signal-to-noise ratio from each cluster of genes."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np

from gridsearch.core.method import Count, Seed
from gridsearch.core.moments import standardised
from gridsearch.selection._kmeans import kmeans
from gridsearch.selection.base import Selector
from gridsearch.selection.snr import SNR


class KMeansSNR(Selector):
    """Clusters the genes by k-means, with k the gene count, and takes each cluster's best by signal-to-noise ratio.

    Parameters
    ----------
    n_genes : int, default=10
        How many genes ``fit`` keeps.
    pool : int or "all", default="all"
        Cluster only this many of the best genes. A longer list goes on in the order of the ratio.
    restarts : int, default=1
        How many sets of random genes to start from; the tightest clustering is kept.
    standardise : bool, default=False
        Standardise each gene first, so that clusters follow the pattern and not the level.
    max_iterations : int, default=100
        The most rounds of k-means from one start.
    random_state : int, optional
        Seeds the starts.
    """

    citation: ClassVar[str] = "Mishra and Sahu 2011, International Journal of Scientific & Engineering Research"
    cost: ClassVar[float] = 100.0

    pool: Count | Literal["all"] = "all"
    restarts: Count = 1
    standardise: bool = False
    max_iterations: Count = 100
    random_state: Seed = None

    def select(self, X: np.ndarray, y: np.ndarray, counts: Sequence[Any]) -> list[np.ndarray]:
        size = X.shape[1] if self.pool == "all" else min(self.pool, X.shape[1])
        ranking = SNR().rank(X, y, max(size, *counts))
        pool = X[:, ranking[:size]]
        points = np.ascontiguousarray((standardised(pool) if self.standardise else pool).T)
        random = np.random.default_rng(self.random_state)
        shuffles = [random.permutation(size) for _ in range(self.restarts)]
        return [
            ranking[self._leaders(points, shuffles, count)] if 1 < count < size else ranking[:count] for count in counts
        ]

    def _leaders(self, points: np.ndarray, shuffles: list[np.ndarray], count: int) -> np.ndarray:
        """The first row of each cluster; the best other rows stand in for empty clusters."""
        tries = [kmeans(points, shuffle[:count], self.max_iterations) for shuffle in shuffles]
        tightest = 0
        if len(tries) > 1:
            spreads = np.array([np.square(points - centres[clusters]).sum() for clusters, centres in tries])
            tightest = int(np.argmax(spreads <= spreads.min() * (1 + 1e-9)))
        leaders = np.full(count, len(points))
        np.minimum.at(leaders, tries[tightest][0], np.arange(len(points)))
        leaders = np.sort(leaders[leaders < len(points)])
        return np.concatenate([leaders, np.setdiff1d(np.arange(count), leaders)])[:count]
