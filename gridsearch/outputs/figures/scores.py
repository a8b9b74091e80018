"""Tables that summarise the leaderboard."""

import numpy as np
import pandas as pd

from gridsearch.analysis.stability import NotMeasured
from gridsearch.outputs.figures.context import FigureContext

_BINS = 30


def selectors(runs: pd.DataFrame) -> pd.Series:
    """Selectors as figures name them: "none" would read as no genes."""
    return runs["selector"].mask(runs["gene_count"] == "all", "all genes")


def selector_order(subject: FigureContext) -> list[str]:
    """As in the experiment."""
    selections = subject.sweep.grid.selections
    return list(dict.fromkeys("all genes" if count == "all" else selector.label for selector, count in selections))


def by_genes(subject: FigureContext) -> pd.DataFrame:
    return _summary(subject, subject.runs, ["selector", "gene_count"], n_genes=("n_genes", "first")).sort_values(
        ["selector", "n_genes"], ignore_index=True
    )


def by_cost(subject: FigureContext) -> pd.DataFrame:
    """Scores by C, for the classifiers that tried several: by selector if there is just one such."""
    runs = subject.runs.filter(["selector", "gene_count", "classifier", subject.metric, "C"])
    runs = runs.assign(C=pd.to_numeric(runs["C"], errors="coerce") if "C" in runs else np.nan)
    runs = runs[(runs["C"] > 0) & np.isfinite(runs["C"])]
    runs = runs[runs.groupby("classifier")["C"].transform("nunique") > 1]
    axes = ["classifier", "selector", "C"] if runs["classifier"].nunique() == 1 else ["classifier", "C"]
    return _summary(subject, runs, axes).sort_values(axes, ignore_index=True)


def by_methods(subject: FigureContext) -> pd.DataFrame:
    """The best pair first."""
    return _summary(subject, subject.runs, ["selector", "classifier"])


def leaders(subject: FigureContext) -> pd.DataFrame:
    """Each selector's best run, which of equals is the one with the fewest genes."""
    runs = subject.runs.drop_duplicates("selector")
    columns = ["selector", "n_genes", subject.metric, "classifier", "parameters", "run"]
    return runs.assign(selector=selectors(runs))[columns].reset_index(drop=True)


def times(subject: FigureContext) -> pd.DataFrame:
    """Medians over the folds, since a method's first call also pays for loading its code."""
    search, grid = subject.results.search(subject.sweep), subject.sweep.grid
    runs = search.candidates.runs
    axes = subject.sweep.runs.axes(runs)
    selecting = np.median(search.selection_seconds()[runs], axis=1).astype(float)
    classifying = np.median(search.classification_seconds()[runs], axis=1).astype(float)
    selectors = np.array([None if count == "all" else one.label for one, count in grid.selections], object)
    classifiers = np.array([one.label for one in grid.classifiers], object)
    means = {
        "selector": pd.Series(selecting).groupby(selectors[axes.selection]).mean(),
        "classifier": pd.Series(classifying).groupby(classifiers[axes.classifier]).mean(),
    }
    rows = [(name, role, seconds) for role, own in means.items() for name, seconds in own.items()]
    table = pd.DataFrame(rows, columns=["method", "role", "seconds"])
    return table.sort_values("seconds", ascending=False, ignore_index=True)


def protocols(subject: FigureContext) -> pd.DataFrame:
    assert subject.estimate
    table = subject.results.protocols(subject.name).dropna().assign(low=np.nan, high=np.nan)
    table.loc[table.index[-1], ["low", "high"]] = subject.estimate.low, subject.estimate.high
    return table.reset_index(drop=True)


def stability(subject: FigureContext) -> pd.DataFrame:
    """Under the featured run's preprocessing, averaged over a selector's settings."""
    try:
        table = subject.results.stability(subject.name).dropna(subset="stability")
    except NotMeasured:
        return pd.DataFrame()
    table = table[table["preprocess"] == subject.preprocessed.name]
    means = table.groupby(["selector", "gene_count"], sort=False, as_index=False)["stability"].mean()
    sizes = subject.runs.groupby(["selector", "gene_count"], sort=False)["n_genes"].first().to_dict()
    keys = zip(means["selector"], means["gene_count"], strict=True)
    return means.assign(n_genes=[sizes.get(key, np.nan) for key in keys]).dropna().reset_index(drop=True)


def null_counts(null: np.ndarray) -> pd.DataFrame:
    """Scores come in steps, so bins are no narrower than those: finer ones would draw a comb."""
    null = null[~np.isnan(null)]
    distinct = np.unique(null)
    step = np.median(np.diff(distinct)) if len(distinct) > 1 else 0.01
    width = step * max(np.ceil(np.ptp(null) / step / min(_BINS, 2 * np.sqrt(len(null)))), 1)
    start = distinct[0] - step / 2
    counts = np.bincount(((null - start) // width).astype(int))
    edges = start + width * np.arange(len(counts) + 1)
    return pd.DataFrame({"from": edges[:-1], "to": edges[1:], "permutations": counts})


def _summary(subject: FigureContext, runs: pd.DataFrame, axes: list[str], **more: tuple[str, str]) -> pd.DataFrame:
    metric = subject.metric
    runs = runs.filter(dict.fromkeys([*axes, metric, "n_genes"])).assign(selector=selectors(runs)).dropna(subset=metric)
    groups = runs.groupby(axes, sort=False, as_index=False)
    return groups.agg(**more, best=(metric, "max"), mean=(metric, "mean"), runs=(metric, "size"))
