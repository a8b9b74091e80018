"""Labels under the null hypothesis, with the structure of the study kept."""

from collections import Counter, defaultdict
from math import exp, lgamma

import numpy as np

from gridsearch.core.errors import InputError

# How often a shuffle may give the real labels back:
_RARELY_UNCHANGED = 0.01  # before groups of any size exchange theirs
_MOSTLY_UNCHANGED = 0.5  # before the test is refused


class Shuffler:
    """Within each stratum, groups of one size exchange their sets of labels, and then each set is shuffled.

    That covers single, repeated and paired samples. Where every group is of one class and their sizes leave too few
    such exchanges, groups exchange their class whatever their size. A group that spans strata stays whole: it
    exchanges only with groups that have as many samples in each of the same strata.
    """

    def __init__(self, y: np.ndarray, groups: np.ndarray, strata: np.ndarray) -> None:
        _, first_rows, groups = np.unique(groups, return_index=True, return_inverse=True)
        members = [tuple(strata[rows].tolist()) for rows in _rows_by_group(groups, strata)]
        self._y = y
        self._groups = groups
        self._strata = strata
        self._peers = _numbered(members)[groups]  # groups that may exchange labels share a number
        self._source_rows = np.arange(len(y))
        has_pure_groups = (y == y[first_rows][groups]).all()
        if has_pure_groups and self._chance_of_no_change() > _RARELY_UNCHANGED:
            self._y = y[first_rows]
            self._groups = np.arange(len(first_rows))
            self._strata = np.zeros(len(first_rows), np.int64)
            self._peers = _numbered([tuple(sorted(set(group))) for group in members])
            self._source_rows = groups

    def check_permutable(self) -> None:
        """Stop where most shuffles would give the real labels back."""
        if self._chance_of_no_change() > _MOSTLY_UNCHANGED:
            raise InputError(
                "The labels can hardly be permuted: each group, batch or side of the split fixes its own, so no test "
                "can tell the classes from those. Use finer groups, or samples of each class from the same batches."
            )

    def draw(self, random: np.random.RandomState) -> np.ndarray:
        """One permutation of the labels."""
        within_groups = random.permutation(len(self._groups))
        between_groups = random.permutation(self._groups.max() + 1)[self._groups]
        givers = np.lexsort([within_groups, self._strata, between_groups, self._peers])
        takers = np.lexsort([self._strata, self._groups, self._peers])
        labels = np.empty_like(self._y)
        labels[takers] = self._y[givers]
        return labels[self._source_rows]

    def _chance_of_no_change(self) -> float:
        label_sets = defaultdict(list)  # by group and stratum
        for group, stratum, label in zip(self._groups.tolist(), self._strata.tolist(), self._y.tolist(), strict=True):
            label_sets[group, stratum].append(label)
        exchanged = defaultdict(list)
        for rows in _rows_by_group(self._groups, self._strata):
            labels = sorted(zip(self._strata[rows].tolist(), self._y[rows].tolist(), strict=True))
            exchanged[self._peers[rows[0]]].append(tuple(labels))
        return exp(-sum(_log_orders(items) for items in (*label_sets.values(), *exchanged.values())))


def _rows_by_group(groups: np.ndarray, strata: np.ndarray) -> list[np.ndarray]:
    """Each group's rows, by stratum."""
    return np.split(np.lexsort([strata, groups]), np.cumsum(np.bincount(groups))[:-1])


def _numbered(patterns: list[tuple[int, ...]]) -> np.ndarray:
    numbers = {pattern: number for number, pattern in enumerate(sorted(set(patterns)))}
    return np.array([numbers[pattern] for pattern in patterns])


def _log_orders(items: list) -> float:
    """The logarithm of how many distinct orders the items have."""
    return lgamma(len(items) + 1) - sum(lgamma(count + 1) for count in Counter(items).values())
