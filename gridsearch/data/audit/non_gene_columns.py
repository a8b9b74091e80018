"""Columns among the genes that are something else: a copy of the label, a patient's number, a row number."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gridsearch.core.errors import listing
from gridsearch.data import column_names
from gridsearch.data.table import Table

_FEW = 10  # more whole-number columns than this are what the data is like, not strays


def move_to_sheet(table: Table, chosen: np.ndarray) -> None:
    for position in np.flatnonzero(chosen):
        if table.genes[position] not in table.sheet:
            texts = ["" if value != value else f"{value:.15g}" for value in table.X[:, position]]
            table.sheet = table.sheet.assign(**{table.genes[position]: pd.Series(texts, dtype=object)})
    table.keep_genes(~chosen)


def counts_rows(X: np.ndarray) -> np.ndarray:
    """Which columns go up by one from row to row, or, at the table's edges, did before rows were sorted or dropped."""
    found = np.zeros(X.shape[1], bool)
    if len(X) >= 6:
        suspects = np.flatnonzero((X[1] - X[0] == 1) & (X[2] - X[1] == 1))
        found[suspects] = (np.diff(X[:, suspects], axis=0) == 1).all(axis=0)
    if len(X) >= 12:
        edges = np.arange(-5, 5) % X.shape[1]
        steps, sorted_steps = np.diff(X[:, edges], axis=0), np.diff(np.sort(X[:, edges], axis=0), axis=0)
        rising = ((steps >= 1) & (steps == np.floor(steps))).all(axis=0) & (steps.mean(axis=0) < 2)
        found[edges] |= rising | (sorted_steps == 1).all(axis=0)
    return found


def set_aside(table: Table, y: np.ndarray, groups: np.ndarray | None, are_genes: Sequence[str]) -> None:
    """Leave out what would give the answer away, and warn of what only looks out of place."""
    X = table.X
    copies, numbers = _recodes(X, y, fewest=2), np.zeros(X.shape[1], bool)
    if groups is not None and len(X) - (n_groups := len(set(groups))) >= 5:
        numbers = _recodes(X, groups, fewest=max(2, 0.9 * n_groups))
    strays = whole_among_fractions(X)
    for position in np.flatnonzero((strays | _steady_in_classes(X, y)) & ~copies):
        copies[position] = _nearly_recodes(X[:, position], y)
    if not (copies | numbers | strays).any():
        return
    free = ~column_names.among(table.genes, are_genes)
    sizes = np.unique(y, return_counts=True)[1]
    chance = np.prod((sizes / len(y)) ** sizes) / (2 * len(y))  # roughly, that a gene of low counts equals the label
    if X.shape[1] * chance > 0.05 and (lucky := copies & free & ~strays).any():
        table.warn(
            f"These genes equal the label, which can be chance among so few samples: {listing(table.genes[lucky])}. "
            "List any that is a copy of the label in `not_genes`."
        )
        free &= ~lucky
    copies, numbers, strays = copies & free, numbers & free & ~copies, strays & free & ~copies & ~numbers
    if strays.any():
        table.warn(
            f"Only these columns hold whole numbers, as ids and clinical facts do: {listing(table.genes[strays])}. "
            "They are used as genes: list them in `not_genes`, or else in `are_genes`."
        )
    for found, what in (copies, "copy the label"), (numbers, "number the groups"):
        if found.any():
            names = listing(table.genes[found])
            table.warn(f"These columns {what}, so they are left out: {names}. List any true gene in `are_genes`.")
    move_to_sheet(table, copies | numbers)


def _recodes(X: np.ndarray, values: np.ndarray, fewest: float) -> np.ndarray:
    """Which columns have one number for each of the values, and at least ``fewest`` different ones."""
    codes = pd.factorize(values)[0]
    firsts = np.unique(codes, return_index=True)[1]
    suspects = np.arange(X.shape[1])
    for row in np.flatnonzero(firsts[codes] != np.arange(len(X))):
        suspects = suspects[X[row, suspects] == X[firsts[codes[row]], suspects]]
        if not len(suspects):
            break
    levels = 1 + (np.diff(np.sort(X[np.ix_(firsts, suspects)], axis=0), axis=0) > 0).sum(axis=0)
    found = np.zeros(X.shape[1], bool)
    found[suspects] = levels >= fewest
    return found


def _steady_in_classes(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Which columns mostly have one number for each class, unless the data is discretised and so has many such."""
    found = np.zeros(X.shape[1], bool)
    codes = pd.factorize(y)[0]
    if len(X) < 12 or not np.fmax.reduce(X[0]) - np.fmin.reduce(X[0]) > _FEW:
        return found
    usual = np.empty((codes.max() + 1, X.shape[1]))
    for code in range(len(usual)):
        rows = np.flatnonzero(codes == code)
        first, middle, last = X[rows[0]], X[rows[len(rows) // 2]], X[rows[-1]]
        usual[code] = np.where(first == middle, first, np.where((last == first) | (last == middle), last, np.nan))
    suspects = np.flatnonzero(np.ptp(usual, axis=0) > 0)
    slips = (np.abs(X[:, suspects] - usual[:, suspects][codes]) > 0).sum(axis=0)
    found[suspects] = slips < (len(X) - np.bincount(codes).max()) / 10
    return found


def whole_among_fractions(X: np.ndarray) -> np.ndarray:
    found = np.zeros(X.shape[1], bool)
    probe = X[:: max(len(X) // 4, 1)]
    suspects = np.flatnonzero(~(probe > np.floor(probe)).any(axis=0))
    if len(X) >= 6 and len(suspects) < X.shape[1] / 2:
        part = X[:, suspects]
        varies = np.fmax.reduce(part, axis=0) > np.fmin.reduce(part, axis=0)
        found[suspects] = varies & ~(part > np.floor(part)).any(axis=0)
    return found if found.sum() <= _FEW else np.zeros_like(found)


def _nearly_recodes(column: np.ndarray, y: np.ndarray) -> bool:
    """Whether a few levels all but settle the class, as a copy with gaps or slips does."""
    crossed = pd.crosstab(column, y).to_numpy()
    mistakes, without = crossed.sum() - crossed.max(axis=1).sum(), crossed.sum() - crossed.sum(axis=0).max()
    return bool(len(crossed) <= min(crossed.shape[1] + 3, len(y) / 4) and mistakes < without / 10)
