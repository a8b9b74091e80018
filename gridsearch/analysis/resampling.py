"""Bootstrap resamples of the tested groups."""

import numpy as np

from gridsearch.metrics.scoring import Scoring
from gridsearch.validation.splits import generator

N_RESAMPLES = 1000
_MAX_ROUNDS = 50  # of N_RESAMPLES draws; only classes of two or three need more than a few


def bootstrap_counts(scoring: Scoring, seed: int) -> np.ndarray:
    """How often each sample is drawn (samples × resamples) when the tested groups are drawn with replacement.

    Draws that leave either side without a class are passed over. Where nearly all do, as with many tiny classes,
    groups are drawn within their classes. A class of one group cannot be on both sides, and is left to chance.
    """
    table = scoring.table
    rows = np.unique(scoring.rows)
    group_of = np.unique(table.groups[rows], return_inverse=True)[1]
    holds_class = np.zeros((int(group_of.max()) + 1, table.n_classes), np.float32)
    holds_class[group_of, table.y[rows]] = 1
    random = generator(seed, "resamples")
    times_drawn = _usable_draws(holds_class, random)
    if len(times_drawn) < N_RESAMPLES:
        times_drawn = _draws_within_classes(holds_class.argmax(axis=1), random)
    counts = np.zeros((len(table.y), N_RESAMPLES))
    counts[rows] = times_drawn.T[group_of]
    return counts


def _usable_draws(holds_class: np.ndarray, random: np.random.RandomState) -> np.ndarray:
    """Up to ``N_RESAMPLES`` draws (× groups) that have every class both in and out of the bag."""
    n_groups = len(holds_class)
    holds_class = holds_class[:, holds_class.sum(axis=0) > 1]
    offsets = n_groups * np.arange(N_RESAMPLES)[:, None]  # so that one bincount serves all draws
    usable = []
    for _ in range(_MAX_ROUNDS):
        drawn = random.randint(n_groups, size=(N_RESAMPLES, n_groups)) + offsets
        times_drawn = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
        all_in_bag = ((times_drawn > 0) @ holds_class).all(axis=1)
        all_out_of_bag = ((times_drawn == 0) @ holds_class).all(axis=1)
        usable.append(times_drawn[all_in_bag & all_out_of_bag & ~times_drawn.all(axis=1)])
        if sum(map(len, usable)) >= N_RESAMPLES:
            break
    return np.concatenate(usable)[:N_RESAMPLES]


def _draws_within_classes(class_of: np.ndarray, random: np.random.RandomState) -> np.ndarray:
    times_drawn = random.randint(2, size=(N_RESAMPLES, len(class_of)))
    for code in np.flatnonzero(np.bincount(class_of) > 1):
        is_member = class_of == code
        times_drawn[:, is_member] = _usable_draws(np.ones((is_member.sum(), 1), np.float32), random)
    return times_drawn
