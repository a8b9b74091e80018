"""Samples that are the same measurement twice."""

import numpy as np
import pandas as pd

from gridsearch.data.dataset import Dataset

_FEWEST_FOR_EQUAL = 5  # with fewer genes, different samples are equal by chance
_FEWEST_FOR_ALIKE = 50
_SCREENED, _CONFIRMED = 192, 4000


def duplicate_pairs(X: np.ndarray) -> list[tuple[int, int]]:
    """Pairs (earlier, later) of rows that are equal, or the same but for rounding, scaling or logs.

    Rows are compared by the ranks of their genes. A copy has a rank correlation above 0.998, and is fifty times
    closer than neighbours usually are.
    """
    if len(X) < 2 or X.shape[1] < _FEWEST_FOR_EQUAL:
        return []
    if X.shape[1] < _FEWEST_FOR_ALIKE:
        first: dict[bytes, int] = {}
        pairs = [(first.setdefault((row + 0.0).tobytes(), later), later) for later, row in enumerate(X)]
        return [(earlier, later) for earlier, later in pairs if earlier != later and len(set(X[later])) > 3]
    ranks = _ranks(X, _SCREENED)
    nearest, distance, usual = np.zeros(len(X), int), np.empty(len(X)), np.empty(len(X))
    neighbour = min(4, len(X) - 1)
    for start in range(0, len(X), 256):
        rows = np.arange(start, min(start + 256, len(X)))
        apart = 1 - ranks[rows] @ ranks.T
        usual[rows] = np.partition(apart, neighbour, axis=1)[:, neighbour]
        apart[np.arange(len(X)) >= rows[:, None]] = np.inf
        nearest[rows], distance[rows] = apart.argmin(axis=1), apart.min(axis=1)
    limit = min(0.002, float(np.median(usual)) / 50)
    suspects = np.flatnonzero(distance <= 2 * limit + 1e-5)
    return [(int(nearest[row]), int(row)) for row in suspects if _same(X[[nearest[row], row]], limit)]


def _same(pair: np.ndarray, limit: float) -> bool:
    if np.array_equal(pair[0], pair[1], equal_nan=True):
        return True
    # Genes that are zero or at the floor in both would make any two sparse samples look alike.
    telling = pair[:, (pair > np.fmin.reduce(pair, axis=1)[:, None]).any(axis=0)]
    if telling.shape[1] < _FEWEST_FOR_ALIKE - 1 or limit < 1e-6:
        return False
    first, second = _ranks(telling, _CONFIRMED)
    return bool(1 - first @ second <= limit)


def _ranks(X: np.ndarray, most: int) -> np.ndarray:
    """Each row's ranks on evenly spread genes, centred and of length 1."""
    part = X[:, np.linspace(0, X.shape[1] - 1, min(most, X.shape[1])).astype(np.intp)]
    scores = np.arange(part.shape[1]) - (part.shape[1] - 1) / 2
    ranks = np.empty(part.shape, np.float32)
    np.put_along_axis(ranks, np.argsort(part, axis=1, kind="stable"), scores / np.sqrt(scores @ scores), axis=1)
    return ranks


def duplicates_between(first: Dataset, second: Dataset) -> list[tuple[str, str]]:
    """Pairs of ids (in ``first``, in ``second``) of samples that both datasets hold, judged on their shared genes."""
    columns = pd.Index(second.genes).get_indexer(first.genes)
    shared = np.flatnonzero(columns >= 0)
    origin: dict[int, int] = {}
    for earlier, later in duplicate_pairs(np.concatenate([first.X[:, shared], second.X[:, columns[shared]]])):
        origin[later] = earlier if earlier < len(first.X) else origin.get(earlier, earlier)
    size = len(first.X)
    return [(first.samples[a], second.samples[b - size]) for b, a in origin.items() if a < size <= b]


def linked(groups: np.ndarray, pairs: list[tuple[int, int]]) -> np.ndarray:
    """The groups after those of each pair have become one."""
    parent: dict[str, str] = {}

    def root(name: str) -> str:
        while name in parent:
            parent[name] = parent.get(parent[name], parent[name])
            name = parent[name]
        return name

    for earlier, later in pairs:
        if (kept := root(groups[earlier])) != (joined := root(groups[later])):
            parent[joined] = kept
    return np.array([root(name) for name in groups], object)
