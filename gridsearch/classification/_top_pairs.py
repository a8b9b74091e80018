"""Top-scoring pairs of genes: those whose order within a sample differs most between two classes."""

import numpy as np

from gridsearch.classification.base import TrainingSet
from gridsearch.core.compiled import kernel
from gridsearch.core.errors import InputError


def top_pairs(genes: TrainingSet, count: int, disjoint: bool) -> np.ndarray:
    """Up to ``count`` rows of two columns, best first; in class 1 the first gene is more often the higher.

    A pair scores |P(xᵢ > xⱼ | 1) − P(xᵢ > xⱼ | 0)|, equal values counting half. Ties go to the pair whose gap in rank
    differs more between the classes (Tan et al. 2005), then to the earlier columns.
    """
    from scipy.stats import rankdata

    n_genes = genes.X.shape[1]
    if n_genes < 2:
        raise InputError("A classifier on pairs of genes takes two genes or more, not n_features = 1. Ask for more.")
    ranks = (2 * rankdata(genes.X, axis=1)).astype(np.int32)
    shares = np.where(genes.y == 1, genes.sizes[0], -genes.sizes[1])  # whole numbers, so that equal scores tie
    # Scaled by a power of two, which is exact, so that two differ by less than the scores' step.
    drifts = (shares @ ranks) / 2.0 ** (4 * n_genes * int(genes.sizes.prod())).bit_length()

    # Earlier pairs take at most 2 × (count − 1) genes, so each gene's best few partners are all that can matter.
    kept = min(2 * count - 1 if disjoint else count, n_genes - 1)
    scores, partners = np.full((n_genes, kept), -1.0), np.zeros((n_genes, kept), np.int64)
    order = genes.y.argsort(kind="stable")
    _best_partners(ranks[order], int(genes.sizes[0]), drifts, np.empty((2, n_genes), np.int32), scores, partners)

    chosen: list[tuple[int, int]] = []
    while len(chosen) < count:
        gene, place = divmod(int(scores.argmax()), kept)
        if scores[gene, place] < 0:
            break
        partner = int(partners[gene, place])
        chosen.append((gene, partner))
        scores[gene, place] = -1
        if disjoint:
            scores[gene] = scores[partner] = scores[(partners == gene) | (partners == partner)] = -1
    pairs = np.array(chosen)
    rising = shares @ np.sign(ranks[:, pairs[:, 0]] - ranks[:, pairs[:, 1]]) >= 0
    return np.where(rising[:, None], pairs, pairs[:, ::-1])


@kernel
def _best_partners(
    ranks: np.ndarray, n_first: int, drifts: np.ndarray, leads: np.ndarray, scores: np.ndarray, partners: np.ndarray
) -> None:
    n, n_genes = ranks.shape
    last = scores.shape[1] - 1
    for gene in range(n_genes - 1):
        n_later = n_genes - gene - 1
        for t in range(n_later):
            leads[0, t] = leads[1, t] = 0
        for row in range(n):
            rank, later, lead = ranks[row, gene], ranks[row, gene + 1 :], leads[0 if row < n_first else 1]
            for t in range(n_later):
                lead[t] += (rank > later[t]) - (rank < later[t])
        for t in range(n_later):
            partner = gene + 1 + t
            score = abs(leads[1, t] * n_first - leads[0, t] * (n - n_first)) + abs(drifts[gene] - drifts[partner])
            if score > scores[gene, last]:
                place = last
                while place > 0 and scores[gene, place - 1] < score:
                    scores[gene, place], partners[gene, place] = scores[gene, place - 1], partners[gene, place - 1]
                    place -= 1
                scores[gene, place], partners[gene, place] = score, partner
