"""One ranking from several gene lists."""

from collections.abc import Sequence

import numpy as np


def by_frequency(lists: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Genes from the most chosen down, the share of lists that hold each, and its mean rank in those."""
    genes = np.concatenate(lists)
    ranks = np.concatenate([np.arange(1, len(gene_list) + 1) for gene_list in lists])
    counts = np.bincount(genes)
    chosen = np.flatnonzero(counts)
    mean_ranks = np.bincount(genes, ranks)[chosen] / counts[chosen]
    order = np.lexsort([mean_ranks, -counts[chosen]])
    return chosen[order], counts[chosen][order] / len(lists), mean_ranks[order]
