"""One ranking from several gene lists."""

from collections.abc import Sequence

import numpy as np

_GENES_AT_ONCE = 1_000_000  # the lists of all genes in a thousand folds, joined, would take gigabytes


def by_frequency(lists: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Genes from the most chosen down, the share of lists that hold each, and its mean rank in those."""
    counts = np.zeros(0, np.int64)
    rank_sums = np.zeros(0)
    longest = max(map(len, lists))
    all_ranks = np.arange(1, longest + 1)
    step = _GENES_AT_ONCE // max(longest, 1) + 1
    for start in range(0, len(lists), step):
        some = lists[start : start + step]
        genes = np.concatenate(some)
        ranks = np.concatenate([all_ranks[: len(gene_list)] for gene_list in some])
        counts = _added(counts, np.bincount(genes, minlength=len(counts)))
        sums = np.bincount(genes, ranks, minlength=len(rank_sums)).astype(float)  # of empty lists they are integers
        rank_sums = _added(rank_sums, sums)
    chosen = np.flatnonzero(counts)
    mean_ranks = rank_sums[chosen] / counts[chosen]
    order = np.lexsort([mean_ranks, -counts[chosen]])
    return chosen[order], counts[chosen][order] / len(lists), mean_ranks[order]


def _added(shorter: np.ndarray, longer: np.ndarray) -> np.ndarray:
    longer[: len(shorter)] += shorter
    return longer
