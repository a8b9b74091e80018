"""Labels under the null hypothesis, with the structure of the study kept."""

from collections import Counter, defaultdict
from math import exp, lgamma

import numpy as np

from gridsearch.core.errors import InputError

_RARELY = 0.01  # how often a shuffle may give the real labels back before groups of any size exchange theirs


class Shuffler:
    """Within each stratum, groups of one size exchange their sets of labels, and then each set is shuffled.

    That covers single, repeated and paired samples. Where every group is of one class and their sizes leave too few
    such exchanges, groups exchange their class whatever their size.
    """

    def __init__(self, y: np.ndarray, groups: np.ndarray, strata: np.ndarray) -> None:
        firsts, self._units = np.unique(strata * len(y) + groups, return_index=True, return_inverse=True)[1:]
        self._y, self._strata, self._spread = y, strata, np.arange(len(y))
        if self._chance_of_no_change() > _RARELY and (y == y[firsts][self._units]).all():
            self._y, self._strata, self._spread = y[firsts], strata[firsts], self._units
            self._units = np.arange(len(firsts))

    def check_permutable(self) -> None:
        if self._chance_of_no_change() > 0.5:
            raise InputError(
                "The labels can hardly be permuted: each group, batch or side of the split fixes its own. "
                "Put a scheme such as kfold first, or use finer groups."
            )

    def draw(self, random: np.random.RandomState) -> np.ndarray:
        units, kinds = self._units, [np.bincount(self._units)[self._units], self._strata]
        givers = np.lexsort([random.permutation(len(units)), random.permutation(units.max() + 1)[units], *kinds])
        labels = np.empty_like(self._y)
        labels[np.lexsort([units, *kinds])] = self._y[givers]
        return labels[self._spread]

    def _chance_of_no_change(self) -> float:
        sets, peers = defaultdict(list), defaultdict(list)
        for stratum, unit, label in zip(self._strata.tolist(), self._units.tolist(), self._y.tolist(), strict=True):
            sets[stratum, unit].append(label)
        for (stratum, _), labels in sets.items():
            peers[stratum, len(labels)].append(tuple(sorted(labels)))
        return exp(-sum(_log_orders(items) for items in (*sets.values(), *peers.values()) if len(items) > 1))


def _log_orders(items: list) -> float:
    """The logarithm of how many distinct orders the items have."""
    return lgamma(len(items) + 1) - sum(lgamma(count + 1) for count in Counter(items).values())
