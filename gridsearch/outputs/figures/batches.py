"""Figures of how a model does in each batch and cohort."""

from functools import partial

import pandas as pd
from matplotlib.axes import Axes

from gridsearch.analysis.cohort_pairs import cohort_pairs
from gridsearch.analysis.estimate import metric_name
from gridsearch.metrics import metric_named
from gridsearch.outputs.figures import charts, heat_maps
from gridsearch.outputs.figures.canvas import short
from gridsearch.outputs.figures.figure import Figure, capital, partly_shown
from gridsearch.outputs.figures.predictions import assessed
from gridsearch.outputs.summary import Summary, transfers

_SHORT_NAME = 22


def by_batch(summary: Summary) -> Figure | None:
    table = summary.by_batch
    if summary.estimate is None or table.empty:
        return None
    metric = summary.estimate.metric
    shown = table.head(charts.MAX_ROWS)
    names = [f"{short(batch, _SHORT_NAME)} ({size:,})" for batch, size in shown[["batch", "samples"]].to_numpy()]
    caption = f"The score of {assessed(summary)} in each batch, with the number of samples in brackets."
    if not summary.is_held_out:
        caption += " Unlike the pooled estimate, these scores are not corrected for model selection."
    if table[metric].isna().any():
        caption += f" A batch of one class may have no {metric_name(metric)}; the table has its accuracy."
    caption += partly_shown(len(table), len(shown), "first")
    pooled = f"pooled: {summary.estimate.score:.3f}", summary.estimate.score
    draw = partial(charts.forest, names=names, value=metric, label=capital(metric_name(metric)), reference=pooled)
    return Figure("Each batch's own result", caption, table, draw)


def train_by_test(summary: Summary) -> Figure | None:
    """From the study's external tests or, failing those, from the cohorts that this dataset pools."""
    results = summary.results
    metric = metric_named(results.rule.metric)
    table = transfers(results)
    if len(table) > 1 and summary.name in set(table["train"]):
        caption = f"The {metric.title} of each cohort's locked model on each other cohort. The table has the intervals."
    elif summary.estimate:
        if metric.needs == "probabilities":  # they could be calibrated only on the tested cohorts
            metric = metric_named("balanced_accuracy")
        table = cohort_pairs(results.store, summary.sweep_results, metric)
        caption = (
            f"The {metric.title} of the recommended run when trained on one cohort alone. It was picked with all "
            "cohorts, so use these to compare, not to quote. Cohorts without enough of each class are left out."
        )
    else:
        return None

    def draw(table: pd.DataFrame) -> Axes:
        cells = heat_maps.crossed(table, "train", "test", "score").sort_index().sort_index(axis=1)
        return heat_maps.scores(cells, ("Tested on", "Trained on"), metric.greater_is_better)

    return Figure("From cohort to cohort", caption, table, draw)
