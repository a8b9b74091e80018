"""ReliefF."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from gridsearch.core.compiled import kernel, summing_kernel
from gridsearch.core.method import Count
from gridsearch.selection._ranking import best_first, rounded
from gridsearch.selection.base import Selector

_BLOCK = 512  # genes at a time, so that all samples' values stay in the cache


class ReliefF(Selector):
    """Favours genes on which samples differ more from their nearest misses than from their nearest hits, as in Weka.

    Parameters
    ----------
    n_genes : int, default=10
        How many genes ``fit`` keeps.
    neighbours : int, default=10
        How many hits, and how many misses from each other class, count for a sample.
    """

    citation: ClassVar[str] = "Kononenko 1994, ECML"
    cost: ClassVar[float] = 5.0

    neighbours: Count = 10

    def rank(self, X: np.ndarray, y: np.ndarray, count: int) -> np.ndarray:
        return best_first(rounded(relief_weights(X, y, self.neighbours)), count)


def relief_weights(X: np.ndarray, y: np.ndarray, neighbours: int) -> np.ndarray:
    blocks, distances = list(_scaled_blocks(X)), np.zeros((len(X), len(X)))
    for block in blocks:
        _add_distances(block, distances)
    pulls = _pulls(rounded(distances + distances.T), y, neighbours)
    pulls = np.tril(pulls + pulls.T) / len(X)
    firsts, seconds = (np.ascontiguousarray(rows) for rows in np.nonzero(pulls))
    pulls = pulls[firsts, seconds]
    return np.concatenate([_weigh(block, firsts, seconds, pulls) for block in blocks])


def _scaled_blocks(X: np.ndarray) -> Iterator[np.ndarray]:
    for start in range(0, X.shape[1], _BLOCK):
        block = np.array(X[:, start : start + _BLOCK], dtype=np.float64, order="C")
        block -= block.min(axis=0)
        ranges = block.max(axis=0)
        block /= np.where(ranges > 0, ranges, 1.0)
        yield block


def _pulls(distances: np.ndarray, y: np.ndarray, neighbours: int) -> np.ndarray:
    """What a difference from each other sample counts for: below zero for near hits, above for near misses."""
    np.fill_diagonal(distances, np.inf)
    pulls, sizes = np.zeros_like(distances), np.bincount(y)
    for code, size in enumerate(sizes):
        members, is_hit = np.flatnonzero(y == code), y == code
        nearest = members[np.argsort(distances[:, members], axis=1, kind="stable")[:, :neighbours]]
        found = np.clip(size - is_hit, 1, neighbours)
        shares = np.where(is_hit, -1.0, size / (len(y) - sizes[y]))
        np.put_along_axis(pulls, nearest, (shares / found)[:, None], axis=1)  # a sample differs from itself by zero
    return pulls


@summing_kernel
def _add_distances(block: np.ndarray, distances: np.ndarray) -> None:
    for first in range(len(block)):
        for second in range(first):
            total = 0.0
            for gene in range(block.shape[1]):
                total += abs(block[first, gene] - block[second, gene])
            distances[first, second] += total


@kernel
def _weigh(block: np.ndarray, firsts: np.ndarray, seconds: np.ndarray, pulls: np.ndarray) -> np.ndarray:
    weights = np.zeros(block.shape[1], np.float64)
    for pair in range(len(pulls)):
        first, second, pull = firsts[pair], seconds[pair], pulls[pair]
        for gene in range(block.shape[1]):
            weights[gene] += pull * abs(block[first, gene] - block[second, gene])
    return weights
