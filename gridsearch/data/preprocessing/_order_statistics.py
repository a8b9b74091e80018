"""Ranks, quantiles and medians. The sorting is done once for a dataset, and each fold only reads from it."""

from typing import NamedTuple

import numpy as np

from gridsearch.core.compiled import kernel
from gridsearch.core.matrix import LazyMatrix


class SortedSamples(NamedTuple):
    """Each sample's values in order, and where each value stands. Both span all columns, however many are missing."""

    quantiles: np.ndarray
    positions: np.ndarray


def sort_samples(X: np.ndarray) -> SortedSamples:
    ordered, ranks, counts = mean_ranks(X)
    last = X.shape[1] - 1
    for row in np.flatnonzero((counts > 0) & (counts <= last)):
        count = counts[row]
        ordered[row] = interpolate(ordered[row, :count], np.arange(last + 1) * ((count - 1) / last))
    return SortedSamples(ordered, stretched(ranks, counts, last))


def stretched(ranks: np.ndarray, counts: np.ndarray, last: int) -> np.ndarray:
    """Ranks among each row's ``counts`` values, changed in place to run from 0 to ``last``."""
    ranks *= (last / np.maximum(counts - 1, 1))[:, None]
    ranks[counts == 1] += last / 2
    return ranks


def interpolate(heights: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """The heights at these positions, which may lie between two of them, or be missing."""
    below = np.nan_to_num(positions).astype(np.intp)
    return heights[below] + (positions - below) * np.diff(heights, append=heights[-1])[below]


def mean_ranks(X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row sorted, its values' ranks from 0 (ties share their mean, missing values have none), and their count."""
    return _mean_ranks(X, _order_of_rows(X))


def mean_of_rows(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return _sum_of_rows(X, rows.astype(np.intp)) / len(rows)


def medians(matrix: LazyMatrix, rows: np.ndarray) -> np.ndarray:
    """Each column's median over the values present in ``rows``, which may repeat; NaN where there is none."""
    assert matrix.cache is not None
    order, ordered, counts = matrix.cache.get(_sort_genes, matrix.stored)
    columns = np.arange(len(order)) if matrix.columns is None else matrix.columns
    return _medians(order, ordered, counts, np.bincount(rows, minlength=len(matrix.stored)), columns)


def _order_of_rows(X: np.ndarray) -> np.ndarray:
    return np.fmin(X, np.inf).argsort(axis=1)  # sorting is several times slower with NaN in the row


def _sort_genes(X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    by_gene = np.ascontiguousarray(X.T)
    order = _order_of_rows(by_gene)
    counts = len(X) - np.count_nonzero(np.isnan(by_gene), axis=1)
    return order.astype(np.min_scalar_type(len(X))), np.take_along_axis(by_gene, order, axis=1), counts


@kernel
def _mean_ranks(X: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    ordered = np.empty(X.shape)
    ranks = np.full(X.shape, np.nan)
    counts = np.zeros(len(X), np.intp)
    for row in range(len(X)):
        for rank in range(X.shape[1]):
            ordered[row, rank] = X[row, order[row, rank]]
            counts[row] += not np.isnan(ordered[row, rank])
        first = 0
        while first < counts[row]:
            end = first + 1
            while end < counts[row] and ordered[row, end] == ordered[row, first]:
                end += 1
            for rank in range(first, end):
                ranks[row, order[row, rank]] = (first + end - 1) / 2
            first = end
    return ordered, ranks, counts


@kernel
def _sum_of_rows(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    total = np.zeros(X.shape[1])
    for row in rows:
        values = X[row]
        for column in range(len(total)):
            total[column] += values[column]
    return total


@kernel
def _medians(
    order: np.ndarray, ordered: np.ndarray, counts: np.ndarray, weights: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """Weighted medians: walk from the middle of a gene's sorted values to where half of the weight lies below."""
    result = np.full(len(columns), np.nan)
    whole = weights.sum()
    for column in range(len(columns)):
        gene = columns[column]
        samples = order[gene]
        total = whole
        for rank in range(counts[gene], len(samples)):
            total -= weights[samples[rank]]
        if total == 0:
            continue
        rank = counts[gene] // 2
        below = 0  # the weight of the ranks before ``rank``
        for earlier in range(rank):
            below += weights[samples[earlier]]
        while below > (total - 1) // 2:
            rank -= 1
            below -= weights[samples[rank]]
        while below + weights[samples[rank]] <= (total - 1) // 2:
            below += weights[samples[rank]]
            rank += 1
        lower = ordered[gene, rank]
        while below + weights[samples[rank]] <= total // 2:
            below += weights[samples[rank]]
            rank += 1
        result[column] = (lower + ordered[gene, rank]) / 2
    return result
