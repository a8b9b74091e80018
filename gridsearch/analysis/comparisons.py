"""Is one selector, or one classifier, better than another? Nadeau and Bengio's corrected paired t-test."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import stdtr

from gridsearch.analysis.per_split import split_scores
from gridsearch.analysis.sweep_results import SweepResults
from gridsearch.core.errors import unknown
from gridsearch.experiment.schema import NO_SELECTOR

_LEVEL = 0.05
_COLUMNS = ["first", "second", "first_score", "second_score", "difference", "settings", "splits", "t", "p"]


def compare(search: SweepResults, axis: str) -> pd.DataFrame:
    """Every pair of methods on ``axis``, by their means over the settings that both ran."""
    coordinates, runs = _coordinates(search, axis), search.candidates.runs
    names = list(dict.fromkeys(coordinates[0][np.sort(runs)])) if search.can_pick else []
    if len(names) > 1:
        means = pd.DataFrame(split_scores(search, runs)).groupby([values[runs] for values in coordinates]).mean()
    folds = [search.sweep.splits.folds[fold] for fold in search.folds]
    test_share = sum(len(fold.test) for fold in folds) / sum(len(fold.train) for fold in folds)
    rows = []
    for pair in combinations(names, 2):
        own = [means.loc[name] for name in pair]
        if axis == "selector" and NO_SELECTOR in pair:  # all genes meet a selector at each of its counts
            own = [scores.groupby(level=0).mean() for scores in own]
        shared = own[0].index.intersection(own[1].index)
        splits = pd.DataFrame(
            {name: scores.loc[shared].mean() for name, scores in zip(pair, own, strict=True)}
        ).dropna()
        if len(splits):
            first, second = sorted(pair, key=lambda name: -splits[name].mean())
            gaps = (splits[first] - splits[second]).to_numpy()
            scores = splits[first].mean(), splits[second].mean(), gaps.mean()
            rows.append((first, second, *scores, len(shared), len(gaps), *corrected_t_test(gaps, test_share)))
    table = pd.DataFrame(rows, columns=_COLUMNS)
    table["p_holm"] = holm(table["p"].to_numpy(float))
    table["verdict"] = [
        "too few splits to say" if np.isnan(p) else f"{first} is better" if p < _LEVEL else "no difference"
        for first, p in zip(table["first"], table["p_holm"], strict=True)
    ]
    return table.sort_values("p", kind="stable", ignore_index=True)


def corrected_t_test(differences: np.ndarray, test_share: float) -> tuple[float, float]:
    """t and its two-sided p, with the variance widened because the training sets overlap."""
    if len(differences) < 2:
        return np.nan, np.nan
    if abs(mean := differences.mean()) < 1e-10:
        return 0.0, 1.0
    error = np.sqrt((1 / len(differences) + test_share) * differences.var(ddof=1))
    if error < 1e-10:  # equal differences give no variance to judge by: the sign test stands in
        return float(np.copysign(np.inf, mean)), 2.0 ** (1 - len(differences))
    t = mean / error
    return float(t), float(2 * stdtr(len(differences) - 1, -abs(t)))


def holm(p: np.ndarray) -> np.ndarray:
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


def _coordinates(search: SweepResults, axis: str) -> list[np.ndarray]:
    """Each run's method on this axis, a number for the rest of its setting, and one for its gene count."""
    grid = search.sweep.grid
    preprocessed, pipeline = np.divmod(np.arange(search.sweep.n_runs), len(grid))
    selection, classifier = grid.selection_of[pipeline], grid.classifier_of[pipeline]
    counts = np.unique([str(count) for _, count in grid.selections], return_inverse=True)[1][selection]
    if axis == "classifier":
        labels = np.array([setting.label for setting in grid.classifiers], object)
        return [labels[classifier], preprocessed * len(grid.selections) + selection, counts]
    if axis != "selector":
        raise unknown("axis", axis, ["selector", "classifier"])
    labels = np.array([selector.label for selector, _ in grid.selections], object)
    return [labels[selection], preprocessed * len(grid.classifiers) + classifier, counts]
