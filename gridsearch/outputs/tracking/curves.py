"""The whole grid for MLflow's charts, which draw only the runs that a page has loaded: one run for each method."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from gridsearch.core.keys import digest
from gridsearch.experiment.schema import NO_SELECTOR
from gridsearch.experiment.sweep import COVARIATES_ONLY, Sweep
from gridsearch.metrics import metric_named
from gridsearch.outputs.tracking.lineage import CURVE, Lineages
from gridsearch.outputs.tracking.links import curves_name
from gridsearch.outputs.tracking.overviews import Overview
from gridsearch.outputs.tracking.records import VIEW
from gridsearch.outputs.tracking.runs import as_numbers, tuned
from gridsearch.results import Results

# Okabe and Ito's colours, then Tol's. Methods take them in the order of the experiment.
_COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"),
    *("#332288", "#882255", "#999933", "#44aa99", "#aa4499", "#117733", "#888888"),
)


class Chart(NamedTuple):
    """A line for each method on ``axis``: the ``statistic`` of its runs' scores at each value of ``x``."""

    axis: str
    statistic: str
    x: str

    @property
    def key(self) -> str:
        return f"{self.axis}_{self.statistic}_by_{self.x}"


def charts_of(sweep: Sweep) -> list[Chart]:
    """The charts that this grid can fill."""
    if sweep.rival == COVARIATES_ONLY:
        return []
    charts = [Chart(axis, statistic, "genes") for axis in ("selector", "classifier") for statistic in ("best", "mean")]
    if "C" in tuned(sweep):
        charts.append(Chart("classifier", "best", "C"))
    return charts


def curves(results: Results, sweep: Sweep, lineages: Lineages) -> Iterator[Overview]:
    """A run for each selector and each classifier of the sweep."""
    rows = results.grid_runs_of(sweep)
    score = sweep.ranking_metric(results.rule.metric)
    metric = metric_named(score)
    merits = metric.merit(rows[score].to_numpy(float))
    positions = {"genes": as_numbers(rows["gene_count"]).fillna(rows["n_genes"]).to_numpy(float)}
    positions["C"] = as_numbers(rows["C"]).to_numpy() if "C" in rows else np.full(len(rows), np.nan)
    selectors = [selector.label for selector, _ in sweep.grid.selections]
    labels_by_axis = {
        "selector": sorted(selectors, key=lambda label: label == NO_SELECTOR),  # last, so that it shifts no colour
        "classifier": [setting.label for setting in sweep.grid.classifiers],
    }
    for axis, labels in labels_by_axis.items():
        charts = [chart for chart in charts_of(sweep) if chart.axis == axis]
        labels_of_rows = rows[axis].to_numpy(object)
        for number, label in enumerate(dict.fromkeys(labels)):
            series: dict[str, dict[int, float]] = {}
            for chart in charts:
                is_drawn = (labels_of_rows == label) & np.isfinite(merits) & (positions[chart.x] > 0)
                xs, line = _line(positions[chart.x][is_drawn], merits[is_drawn], chart.statistic)
                series |= _series(chart, xs, metric.merit(line))
            if not any(series.values()):
                continue
            params = {"dataset": sweep.dataset, "validation": sweep.validation, axis: label, "metric": score}
            tags = {"kind": CURVE, VIEW: curves_name(sweep, axis), "mlflow.runColor": _COLOURS[number % len(_COLOURS)]}
            content = digest(params, tags, series)
            lineage = lineages.of_overview(CURVE, content, sweep.dataset, sweep.validation, axis, label)
            name = "all genes" if (axis, label) == ("selector", NO_SELECTOR) else label
            yield Overview(lineage, name, params, tags, series=series)


def _line(positions: np.ndarray, merits: np.ndarray, statistic: str) -> tuple[np.ndarray, np.ndarray]:
    groups, xs = pd.factorize(positions, sort=True)
    if statistic == "mean":
        return xs, np.bincount(groups, merits) / np.bincount(groups)
    best = np.full(len(xs), -np.inf)
    np.maximum.at(best, groups, merits)
    return xs, best


def _series(chart: Chart, xs: np.ndarray, scores: np.ndarray) -> dict[str, dict[int, float]]:
    """Steps are whole numbers. A gene count is one, whereas C is a second metric at the same steps."""
    if chart.x == "genes":
        return {chart.key: dict(zip(map(int, xs), scores.tolist(), strict=True))}
    return {chart.key: dict(enumerate(scores.tolist())), chart.x: dict(enumerate(xs.tolist()))}
