"""Two selectors in a row."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gridsearch.selection._gene_lists import as_fallback, is_fallback
from gridsearch.selection.base import GeneCount, Selector


def chained(
    first: Selector, then: Selector, pool: GeneCount, X: np.ndarray, y: np.ndarray, counts: Sequence[Any]
) -> list[np.ndarray]:
    """The lists of ``then`` within the ``pool`` of ``first``, going on in the order of ``first`` where they run out."""
    numbers = [count for count in counts if count != "auto" and first.takes_count]
    maybe_longer = [count for count in numbers if pool == "auto" or count > pool]
    passed, *first_lists = first.choose(X, y, [pool, *maybe_longer])
    reserves = dict(zip(maybe_longer, first_lists, strict=True))
    columns = np.sort(np.asarray(passed))  # ties in the second stage go to the earlier column
    lists = []
    for count, chosen in zip(counts, then.choose(X.take(columns, axis=1), y, counts), strict=True):
        genes = columns[chosen]
        if count in reserves and count > len(columns):
            others = reserves[count][~np.isin(reserves[count], columns)]
            genes = np.concatenate([genes, others[: count - len(columns)]])
        lists.append(as_fallback(genes, is_fallback(passed) or is_fallback(chosen)))
    return lists
