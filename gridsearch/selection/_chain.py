"""Two selectors in a row."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gridsearch.selection.base import GeneCount, Selector


def chained(
    first: Selector, then: Selector, pool: GeneCount, X: np.ndarray, y: np.ndarray, counts: Sequence[Any]
) -> list[np.ndarray]:
    """The lists of ``then`` within the ``pool`` of ``first``, going on in the order of ``first`` where they run out."""
    longer = [count for count in counts if count != "auto" and first.takes_count and (pool == "auto" or count > pool)]
    passed, *lists = first.choose(X, y, [pool, *longer])
    passed = np.sort(passed)  # ties in the second stage go to the earlier column
    reserves = {
        count: genes[~np.isin(genes, passed)][: count - len(passed)]
        for count, genes in zip(longer, lists, strict=True)
        if count > len(passed)
    }
    return [
        np.concatenate([passed[genes], reserves[count]]) if count in reserves else passed[genes]
        for count, genes in zip(counts, then.choose(X.take(passed, axis=1), y, counts), strict=True)
    ]
