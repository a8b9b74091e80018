"""The pick: the one rule behind the recommendation, its correction, nested validation and the panel."""

from typing import NamedTuple

import numpy as np

from gridsearch.metrics.scoring import Scoring
from gridsearch.validation.splits import generator

RESAMPLES = 1000
_MOST_DRAWS = 50  # rounds of resamples; only classes of two or three need more than a few
_RUNS_AT_ONCE = 2048


class SelectionRule(NamedTuple):
    metric: str
    pick: str
    seed: int


class Candidates(NamedTuple):
    """Runs in the order that settles ties, with their numbers of genes."""

    runs: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, complete: np.ndarray, sizes: np.ndarray, tie_keys: np.ndarray) -> "Candidates":
        """Fewer genes first, then by content, so that the order of the grid plays no part."""
        runs = np.flatnonzero(complete)
        runs = runs[np.lexsort([tie_keys[runs], sizes[runs]])]
        return cls(runs, sizes[runs])


def resamples(scoring: Scoring, groups: np.ndarray, seed: int) -> np.ndarray:
    """How often each sample is drawn (samples × resamples) when the tested groups are drawn with replacement.

    Draws that leave either side without a class are passed over. Where nearly all do, as with many tiny classes,
    groups are drawn within their classes. A class of one group cannot be on both sides, and is left to chance.
    """
    rows = np.unique(scoring.rows)
    group_of = np.unique(groups[rows], return_inverse=True)[1]
    holds = np.zeros((int(group_of.max()) + 1, scoring.table.n_classes), np.float32)
    holds[group_of, scoring.table.y[rows]] = 1
    random = generator(seed, "resamples")
    times = _draws(holds, random)
    if len(times) < RESAMPLES:
        strata = holds.argmax(axis=1)
        times = random.randint(2, size=(RESAMPLES, len(holds)))
        for stratum in np.flatnonzero(np.bincount(strata) > 1):
            times[:, strata == stratum] = _draws(np.ones(((strata == stratum).sum(), 1), np.float32), random)
    weights = np.zeros((len(groups), RESAMPLES))
    weights[rows] = times.T[group_of]
    return weights


def _draws(holds: np.ndarray, random: np.random.RandomState) -> np.ndarray:
    """Up to ``RESAMPLES`` good draws (× groups) of the groups, which hold classes as ``holds`` marks."""
    n_groups, holds, kept = len(holds), holds[:, holds.sum(axis=0) > 1], []
    for _ in range(_MOST_DRAWS):
        drawn = random.randint(n_groups, size=(RESAMPLES, n_groups)) + n_groups * np.arange(RESAMPLES)[:, None]
        times = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
        kept.append(times[((times > 0) @ holds).all(axis=1) & ((times == 0) @ holds).all(axis=1) & ~times.all(axis=1)])
        if sum(map(len, kept)) >= RESAMPLES:
            break
    return np.concatenate(kept)[:RESAMPLES]


def pick(scoring: Scoring, candidates: Candidates, rule: SelectionRule, drawn: np.ndarray) -> np.ndarray:
    """The run that the rule takes on all samples, then the one that it takes on each resample in ``drawn``."""
    weights = np.hstack([np.ones((len(drawn), 1)), drawn])
    runs, sizes = _distinct(scoring, candidates, rule.metric) if drawn.shape[1] else candidates
    levels = np.unique(sizes, return_inverse=True)[1]
    # The best run of each size is all that either rule needs.
    tops = np.full((levels.max() + 1, weights.shape[1]), -np.inf)
    leaders = np.zeros(tops.shape, np.intp)
    errors = np.zeros(len(runs))
    for start in range(0, len(runs), _RUNS_AT_ONCE):
        block = slice(start, start + _RUNS_AT_ONCE)
        scores = scoring.score(rule.metric, runs[block], weights)
        if rule.pick == "fewest_genes" and drawn.shape[1] > 1:
            errors[block] = np.ma.masked_invalid(scores[:, 1:]).std(axis=1, ddof=1).filled(0)
        scores = np.fmax(scores, -np.inf)
        present, firsts = np.unique(levels[block], return_index=True)
        for level, first, own in zip(present, firsts, np.split(scores, firsts[1:]), strict=True):
            better = own.max(axis=0) > tops[level]
            leaders[level, better] = start + first + own.argmax(axis=0)[better]
            tops[level] = np.maximum(tops[level], own.max(axis=0))
    every = np.arange(weights.shape[1])
    best = leaders[tops.argmax(axis=0), every]
    smallest_near = (tops >= tops.max(axis=0) - errors[best]).argmax(axis=0)
    return runs[leaders[smallest_near, every]]


def recommend(scoring: Scoring, candidates: Candidates, rule: SelectionRule, groups: np.ndarray) -> int:
    drawn = np.zeros((len(groups), 0)) if rule.pick == "best" else resamples(scoring, groups, rule.seed)
    return int(pick(scoring, candidates, rule, drawn)[0])


def _distinct(scoring: Scoring, candidates: Candidates, metric: str) -> Candidates:
    """Of runs with the same calls, only the first can ever be picked."""
    calls = scoring.table.scores if metric == "auc" else scoring.table.labels
    columns = np.concatenate(scoring.columns)
    firsts: dict[int, int] = {}
    for place, run in enumerate(candidates.runs.tolist()):
        firsts.setdefault(hash(calls[run].take(columns, axis=0).tobytes()), place)
    places = list(firsts.values())
    return Candidates(candidates.runs[places], candidates.sizes[places])
