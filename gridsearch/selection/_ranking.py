"""From scores to rankings, with ties that do not hang on the last bits."""

from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from gridsearch.core.moments import Moments, standardised

_DROPPED_BITS = 22  # of 52, which leaves about nine digits
_ROUNDER = 3.0 * 2**24  # added to this, digits past the eighth decimal find no room


def rounded(scores: np.ndarray) -> np.ndarray:
    """Unitless scores to about nine digits (nine decimals below 1), so that equal ones tie in any unit of ``X``."""
    values = np.abs(scores, dtype=np.float64)
    values += 1.0
    bits = values.view(np.int64)
    bits += 1 << (_DROPPED_BITS - 1)
    bits &= -1 << _DROPPED_BITS
    values -= 1.0
    return np.copysign(values, scores, out=values)


def unitless(X: np.ndarray) -> np.ndarray:
    """Standardised genes to eight decimals: the same bits in any unit, for searches where a last bit can snowball."""
    values = standardised(X)
    values += _ROUNDER
    values -= _ROUNDER
    return values


def best_first(scores: np.ndarray, count: int, then: np.ndarray | None = None) -> np.ndarray:
    """Turn scores into a gene list.

    Parameters
    ----------
    scores : ndarray of shape (n_genes,)
        Higher is better, and NaN comes last.
    count : int
        How many genes to return.
    then : ndarray of shape (n_genes,), optional
        Ties go to the higher of these, and then to the earlier column.

    Returns
    -------
    ndarray of int
        Column numbers, best first.

    Examples
    --------
    >>> best_first(np.array([0.1, np.nan, 0.7, 0.1]), 3)
    array([2, 0, 3])
    """
    losses = -np.asarray(scores, dtype=np.float64)
    np.fmin(losses, np.inf, out=losses)
    last = min(count, len(losses)) - 1
    contenders = (losses <= np.partition(losses, last)[last]).nonzero()[0]
    keys = [losses[contenders]] if then is None else [-then[contenders], losses[contenders]]
    return contenders[np.lexsort(keys)[:count]]


def round_robin(rankings: Sequence[np.ndarray], count: int) -> np.ndarray:
    """One ranking from several, which take turns to give their best gene not yet taken."""
    if len(rankings) == 1:
        return rankings[0][:count]
    taken: dict[int, None] = {}
    queues = deque(iter(ranking.tolist()) for ranking in rankings)
    while queues and len(taken) < count:
        queue = queues.popleft()
        for gene in queue:
            if gene not in taken:
                taken[gene] = None
                queues.append(queue)
                break
    return np.fromiter(taken, np.intp)


def contrasts(statistic: Callable[[Moments], np.ndarray], moments: Moments) -> list[np.ndarray]:
    """A signed two-class statistic: once for two classes, else for each class against the rest."""
    if len(moments.sizes) == 2:
        return [rounded(statistic(moments))]
    # Pooling the rest would hide that a gene has no spread within any class.
    perfect = np.flatnonzero(~moments.squares.any(axis=0))
    signed = [rounded(statistic(moments.against_rest(code))) for code in range(len(moments.sizes))]
    for scores in signed:
        scores[perfect] = np.copysign(np.inf, scores[perfect])
    return signed


def by_contrast(statistic: Callable[[Moments], np.ndarray], moments: Moments, count: int) -> np.ndarray:
    """Genes by the size of a two-class statistic; with more classes, these take turns."""
    return round_robin([best_first(np.abs(scores), count) for scores in contrasts(statistic, moments)], count)
