"""Figures that summarise the grid's runs."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gridsearch.analysis import wording
from gridsearch.analysis.estimate import metric_name
from gridsearch.metrics import metric_named
from gridsearch.outputs.figures import charts, heat_maps
from gridsearch.outputs.figures.figure import Figure, partly_shown
from gridsearch.outputs.summary import ALL_GENES, Summary

_UNCORRECTED = "These scores are not corrected for model selection: use them to compare, not to quote."
_SHOWN_IN_MILLISECONDS = 0.9995  # seconds


def selector_order(summary: Summary) -> list[str]:
    """As in the experiment."""
    labels = pd.Series([selection.selector.label for selection in summary.sweep.grid.selections])
    return summary.selector_names(labels).unique().tolist()


def leaders(summary: Summary) -> pd.DataFrame:
    """Each selector's best run, which of equals is the one with the fewest genes."""
    runs = summary.runs.drop_duplicates("selector")
    columns = ["selector", "n_genes", summary.metric, "classifier", "parameters", "run"]
    return runs.assign(selector=summary.selector_names(runs["selector"]))[columns].reset_index(drop=True)


def score_by_genes(summary: Summary) -> Figure | None:
    runs = summary.runs[summary.runs["n_genes"] > 0]  # the axis is logarithmic
    table = _best_and_mean(summary, runs, ["selector", "gene_count"], n_genes=("n_genes", "first"))
    if len(table) < 2:
        return None
    caption = f"Each point is the best run with that selector and number of genes. {_caveat(summary)}"
    labels = "Genes", f"Best {metric_name(summary.metric)}"
    order = selector_order(summary)
    draw = partial(
        charts.lines, series="selector", x="n_genes", y="best", labels=labels, order=order, best=summary.best
    )
    table = table.sort_values(["selector", "n_genes"], ignore_index=True)
    return Figure("How many genes are needed?", caption, table, draw)


def score_by_c(summary: Summary) -> Figure | None:
    """For the classifiers that tried several values of C: by selector if there is just one such."""
    if "C" not in summary.runs:
        return None
    runs = summary.runs.assign(C=pd.to_numeric(summary.runs["C"], errors="coerce"))
    runs = runs[(runs["C"] > 0) & np.isfinite(runs["C"])]
    runs = runs[runs.groupby("classifier")["C"].transform("nunique") > 1]
    if runs["classifier"].nunique() == 1:
        series = "selector"
        order = selector_order(summary)
        caption = f"Each point is the best {runs['classifier'].iloc[0]} run with that selector and C."
    else:
        series = "classifier"
        order = []
        caption = "Each point is the best run with that classifier and C."
    caption += " The larger C is, the more closely a classifier fits its training samples."
    keys = list(dict.fromkeys(["classifier", series, "C"]))
    table = _best_and_mean(summary, runs, keys).sort_values(keys, ignore_index=True)
    labels = "C", f"Best {metric_name(summary.metric)}"
    draw = partial(charts.lines, series=series, x="C", y="best", labels=labels, order=order, best=summary.best)
    return Figure("Does C matter?", caption, table, draw)


def selector_by_classifier(summary: Summary) -> Figure | None:
    table = _best_and_mean(summary, summary.runs, ["selector", "classifier"])
    if len(table) < 2:
        return None

    def draw(table: pd.DataFrame) -> Axes:
        cells = heat_maps.crossed(table, "selector", "classifier", "best")
        return heat_maps.scores(cells, ("Classifier", "Selector"), metric_named(summary.metric).greater_is_better)

    longest_side = max(table["selector"].nunique(), table["classifier"].nunique())
    caption = f"The best {metric_name(summary.metric)} of each pair, over all its gene counts and settings."
    caption += partly_shown(longest_side, heat_maps.MAX_SIDE, "best")
    return Figure("Selectors and classifiers", f"{caption} {_caveat(summary)}", table, draw)


def genes_kept(summary: Summary) -> Figure | None:
    table = leaders(summary)
    if len(table) < 2:
        return None
    scores = zip(table["selector"], table[summary.metric], strict=True)
    names = [f"{selector} ({score:.3f})" for selector, score in scores]
    caption = f"How many genes each selector's best run uses, with its {metric_name(summary.metric)} in brackets."
    caption += partly_shown(len(table), charts.MAX_ROWS, "best")
    draw = partial(charts.bars, names=names, value="n_genes", label="Genes", text="{:,.0f}".format)
    return Figure("Genes kept", caption, table, draw)


def time(summary: Summary) -> Figure:
    """Medians over the folds, since a method's first use also pays for its imports."""
    sweep = summary.ranking_sweep or summary.sweep
    sweep_results = summary.results.sweep_results(sweep)
    runs = sweep_results.candidates.runs
    axes = sweep.runs.axes(runs)
    selectors = summary.selector_names(pd.Series([selection.selector.label for selection in sweep.grid.selections]))
    classifiers = pd.Series([setting.label for setting in sweep.grid.classifiers])
    roles = {
        "selector": (selectors[selectors != ALL_GENES].reindex(axes.selection), sweep_results.selection_seconds()),
        "classifier": (classifiers[axes.classifier], sweep_results.classification_seconds()),
    }
    rows = []
    for role, (names, seconds) in roles.items():
        medians = pd.Series(np.median(seconds[runs], axis=1), dtype=float)
        rows += [(name, role, mean) for name, mean in medians.groupby(names.to_numpy()).mean().items()]
    table = pd.DataFrame(rows, columns=["method", "role", "seconds"])
    table = table.sort_values("seconds", ascending=False, ignore_index=True)
    caption = "On a typical fold, without compiling: a selector's time for all gene counts, a classifier's for one run."
    caption += partly_shown(len(table), charts.MAX_ROWS, "slowest")
    draw = partial(
        charts.bars,
        names=table["method"].tolist(),
        value="seconds",
        label="Time per fold",
        text=_duration,
        by="role",
        kinds=list(roles),
    )
    return Figure("Time per method", caption, table, draw)


def _best_and_mean(summary: Summary, runs: pd.DataFrame, keys: list[str], **more: tuple[str, str]) -> pd.DataFrame:
    """The best group first."""
    metric = summary.metric
    runs = runs.filter(dict.fromkeys([*keys, metric, "n_genes"]))
    runs = runs.assign(selector=summary.selector_names(summary.runs["selector"])).dropna(subset=metric)
    groups = runs.groupby(keys, sort=False, as_index=False)
    return groups.agg(**more, best=(metric, summary.best), mean=(metric, "mean"), runs=(metric, "size"))


def _caveat(summary: Summary) -> str:
    return f"Scored within the training samples. {_UNCORRECTED}" if summary.sweep.is_locked else _UNCORRECTED


def _duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < _SHOWN_IN_MILLISECONDS else wording.duration(seconds)
