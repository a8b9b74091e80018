"""The best gene by signal-to-noise ratio from each cluster of genes."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np

from gridsearch.core.method import Count, Seed
from gridsearch.core.moments import standardised
from gridsearch.selection._kmeans import KMeans
from gridsearch.selection.base import Selector
from gridsearch.selection.snr import SNR

_TIE = 1e-9  # relative; of equally tight clusterings the first is kept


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

    Notes
    -----
    Distances are Euclidean, with the training samples as coordinates. The best remaining genes stand in for empty
    clusters. Each gene count is clustered anew, in a time that grows with genes × samples × count: with tens of
    thousands of genes, set ``pool``.

    Examples
    --------
    >>> y = np.arange(40) % 2
    >>> X = np.random.default_rng(0).normal(size=(40, 50))
    >>> X[:, 7] += 5 * y
    >>> KMeansSNR(n_genes=1).fit(X, y).genes_
    array([7])
    """

    citation: ClassVar[str] = "Mishra and Sahu 2011, International Journal of Scientific & Engineering Research"
    cost: ClassVar[float] = 60.0

    pool: Count | Literal["all"] = "all"
    restarts: Count = 1
    standardise: bool = False
    max_iterations: Count = 100
    random_state: Seed = None

    def select(self, X: np.ndarray, y: np.ndarray, counts: Sequence[Any]) -> list[np.ndarray]:
        size = X.shape[1] if self.pool == "all" else min(self.pool, X.shape[1])
        ranking = SNR().rank(X, y, max(size, *counts))
        pool = X[:, ranking[:size]]
        kmeans = KMeans((standardised(pool) if self.standardise else pool).T)
        random = np.random.default_rng(self.random_state)
        shuffles = [random.permutation(size) for _ in range(self.restarts)]
        lists = []
        for count in counts:
            needs_clustering = 1 < count < size
            lists.append(ranking[self._leaders(kmeans, shuffles, count)] if needs_clustering else ranking[:count])
        return lists

    def _leaders(self, kmeans: KMeans, shuffles: list[np.ndarray], count: int) -> np.ndarray:
        """The first row of each cluster; the best other rows stand in for empty clusters."""
        tries = [kmeans.cluster(shuffle[:count], self.max_iterations) for shuffle in shuffles]
        least = min(spread for _, spread in tries)
        clusters = next(clusters for clusters, spread in tries if spread <= least + _TIE * abs(least))
        leaders = np.full(count, len(clusters))
        np.minimum.at(leaders, clusters, np.arange(len(clusters)))
        leaders = np.sort(leaders[leaders < len(clusters)])
        return np.concatenate([leaders, np.setdiff1d(np.arange(count), leaders)])[:count]
