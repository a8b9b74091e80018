"""The pick: the one rule behind the recommendation, its correction, nested validation and the panel."""

from typing import NamedTuple

import numpy as np

from gridsearch.analysis.resampling import bootstrap_counts
from gridsearch.metrics import Metric, metric_named
from gridsearch.metrics.scoring import Scoring

_RUNS_AT_ONCE = 2048


class SelectionRule(NamedTuple):
    """The experiment's keys of these names."""

    metric: str
    pick: str
    seed: int


class Candidates(NamedTuple):
    """Runs in the order that settles ties, with their numbers of genes."""

    runs: np.ndarray
    sizes: np.ndarray

    @classmethod
    def from_runs(cls, eligible: np.ndarray, sizes: np.ndarray, tie_keys: np.ndarray) -> "Candidates":
        """Fewer genes first, then by content, so that the order of the grid plays no part."""
        runs = np.flatnonzero(eligible)
        runs = runs[np.lexsort([tie_keys[runs], sizes[runs]])]
        return cls(runs, sizes[runs])


def select(scoring: Scoring, candidates: Candidates, rule: SelectionRule) -> int:
    """The run that the rule takes on these folds."""
    in_bag = np.zeros((len(scoring.table.y), 0))
    if rule.pick == "fewest_genes":  # its standard errors come from resamples
        in_bag = bootstrap_counts(scoring, rule.seed)
    return int(_select_under_weights(scoring, candidates, rule, in_bag)[0])


def select_per_resample(
    scoring: Scoring, candidates: Candidates, rule: SelectionRule, in_bag: np.ndarray
) -> np.ndarray:
    """The run that the rule takes on each resample of ``in_bag`` (samples × resamples)."""
    return _select_under_weights(scoring, candidates, rule, in_bag)[1:]


def _select_under_weights(
    scoring: Scoring, candidates: Candidates, rule: SelectionRule, in_bag: np.ndarray
) -> np.ndarray:
    """The run taken on all samples, then that on each resample."""
    metric = metric_named(rule.metric)
    weights = np.hstack([np.ones((len(in_bag), 1)), in_bag])
    if in_bag.shape[1]:
        candidates = _distinct(scoring, candidates, metric)
    # The best run of each size is all that either rule needs.
    size_levels = np.unique(candidates.sizes, return_inverse=True)[1]
    top_scores = np.full((size_levels.max() + 1, weights.shape[1]), -np.inf)
    leaders = np.zeros(top_scores.shape, np.intp)
    standard_errors = np.zeros(len(candidates.runs))
    for start in range(0, len(candidates.runs), _RUNS_AT_ONCE):
        block = slice(start, start + _RUNS_AT_ONCE)
        scores = metric.merit(scoring.score(metric, candidates.runs[block], weights))
        if rule.pick == "fewest_genes":
            standard_errors[block] = np.ma.masked_invalid(scores[:, 1:]).std(axis=1, ddof=1).filled(0)
        scores = np.fmax(scores, -np.inf)  # a run without a score never leads
        levels, firsts = np.unique(size_levels[block], return_index=True)
        for level, first, level_scores in zip(levels, firsts, np.split(scores, firsts[1:]), strict=True):
            is_better = level_scores.max(axis=0) > top_scores[level]
            leaders[level, is_better] = start + first + level_scores.argmax(axis=0)[is_better]
            top_scores[level] = np.maximum(top_scores[level], level_scores.max(axis=0))
    weightings = np.arange(weights.shape[1])
    best = leaders[top_scores.argmax(axis=0), weightings]
    smallest_near_best = (top_scores >= top_scores.max(axis=0) - standard_errors[best]).argmax(axis=0)
    return candidates.runs[leaders[smallest_near_best, weightings]]


def _distinct(scoring: Scoring, candidates: Candidates, metric: Metric) -> Candidates:
    """Of runs with the same predictions, only the first can ever be picked."""
    predictions = scoring.table.labels if metric.needs == "labels" else scoring.table.scores
    firsts: dict[int, int] = {}
    for position, run in enumerate(candidates.runs.tolist()):
        firsts.setdefault(hash(predictions[run].take(scoring.columns, axis=0).tobytes()), position)
    kept = list(firsts.values())
    return Candidates(candidates.runs[kept], candidates.sizes[kept])
