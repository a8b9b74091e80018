"""From margins and probabilities to predictions."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import combinations
from typing import Any, TypeVar

import numpy as np

from gridsearch.classification._rows import products
from gridsearch.classification.base import Calls
from gridsearch.core.compiled import kernel

Setting = TypeVar("Setting")


@cache
def class_pairs(n_classes: int) -> tuple[tuple[int, int], ...]:
    """The pairs of one-vs-one classification, in the order used everywhere: (0, 1), (0, 2), …, (1, 2), …"""
    return tuple(combinations(range(n_classes), 2))


def from_ovo(margins: np.ndarray, n_classes: int, draws_to_second: bool = False) -> Calls:
    """Predict from one-vs-one margins (settings × pairs × samples), where above zero votes for a pair's second class.

    As in ``SVC``, the class with most votes is predicted, the first on ties. A class's score is
    votes + m / (3(|m| + 1)), where m is its summed margin.
    """
    won = margins >= 0 if draws_to_second else margins > 0
    if n_classes == 2:
        return Calls(won[:, 0].astype(np.int64), margins[:, 0])
    shape = (margins.shape[0], margins.shape[2], n_classes)
    votes = np.zeros(shape)
    sums = np.zeros(shape)
    _tally(won, margins, votes, sums)
    return Calls(votes.argmax(axis=2), votes + sums / (3 * (np.abs(sums) + 1)))


def linear_margins(weights: np.ndarray, intercepts: np.ndarray, X: np.ndarray) -> np.ndarray:
    """``weights · x + intercepts`` for weights of any shape that ends in genes, with a last axis of samples."""
    margins = products(weights.reshape(-1, X.shape[1]), X).reshape(*intercepts.shape, len(X))
    margins += intercepts[..., None]
    return margins


def class_margins(weights: np.ndarray, intercepts: np.ndarray, X: np.ndarray) -> np.ndarray:
    """``weights · x + intercepts`` for one row of weights per class, as samples × classes."""
    return products(X, weights) + intercepts


def from_probabilities(probabilities: np.ndarray) -> Calls:
    """The likeliest class on the last axis, the first on ties."""
    scores = probabilities[..., 1] if probabilities.shape[-1] == 2 else probabilities
    return Calls(probabilities.argmax(axis=-1), scores)


def from_log_odds(logs: np.ndarray) -> Calls:
    """Probabilities from their logarithms on the last axis, known up to a constant per sample.

    An axis of one holds the log odds of the second of two classes.
    """
    if logs.shape[-1] == 1:
        logs = np.concatenate([np.zeros_like(logs), logs], axis=-1)
    odds = np.exp(np.ascontiguousarray(logs - logs.max(axis=-1, keepdims=True)))
    return from_probabilities(odds / odds.sum(axis=-1, keepdims=True))


def in_groups(
    settings: Sequence[Setting],
    key: Callable[[Setting], Any],
    solve: Callable[[Sequence[Setting]], Calls],
    order: Callable[[Setting], float] = lambda setting: 0,
) -> Calls:
    """Solve together the settings that have equal keys, rising in ``order``, and give their results as asked."""
    keys = list(map(key, settings))
    ranks = list(map(order, settings))
    if keys.count(keys[0]) == len(keys) and ranks == sorted(ranks):
        return solve(settings)
    groups: dict[int, list[int]] = {}
    for index in sorted(range(len(keys)), key=ranks.__getitem__):
        groups.setdefault(keys.index(keys[index]), []).append(index)
    parts = [solve([settings[index] for index in indices]) for indices in groups.values()]
    original_order = np.argsort([index for indices in groups.values() for index in indices])
    return Calls(*(np.concatenate(arrays)[original_order] for arrays in zip(*parts, strict=True)))


@kernel
def _tally(won: np.ndarray, margins: np.ndarray, votes: np.ndarray, sums: np.ndarray) -> None:
    for setting in range(votes.shape[0]):
        pair = 0
        for first in range(votes.shape[2]):
            for second in range(first + 1, votes.shape[2]):
                for row in range(votes.shape[1]):
                    votes[setting, row, second if won[setting, pair, row] else first] += 1
                    sums[setting, row, first] -= margins[setting, pair, row]
                    sums[setting, row, second] += margins[setting, pair, row]
                pair += 1
