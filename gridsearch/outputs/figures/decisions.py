"""Figures for judging a model as a test: calibration, predictive values and net benefit."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from gridsearch.analysis.estimate import metric_name
from gridsearch.outputs.figures import charts
from gridsearch.outputs.figures.canvas import BLUE, DASHED, MUTED, ORANGE, add_legend, colour, marker, new_axes, short
from gridsearch.outputs.figures.figure import Figure
from gridsearch.outputs.figures.predictions import assessed, once_each
from gridsearch.outputs.summary import Summary

_SAMPLES_PER_BIN = 15
_MIN_BINS = 3
_MAX_BINS = 10
_Z = 1.959964
_PERCENTS = np.arange(1, 100) / 100


def calibration(summary: Summary) -> Figure | None:
    probabilities = _probabilities(summary)
    if probabilities is None:
        return None
    positive = summary.data.positive
    columns = {positive: "probability"} if positive else {name: f"probability_{name}" for name in summary.data.classes}
    weights = once_each(probabilities)
    parts = [
        calibration_bins(probabilities[column].to_numpy(), probabilities["label"].to_numpy() == name, weights)
        for name, column in columns.items()
    ]
    table = pd.concat(parts, keys=list(columns), names=["class", None]).reset_index("class").reset_index(drop=True)
    caption = (
        f"The probabilities of {assessed(summary)}, from a calibration that never saw the sample, in bins of about "
        "equal size. On the diagonal they mean what they say."
    )
    if positive:
        caption += " Bars are Wilson's 95% intervals."
    return Figure("Calibration", caption, table, _draw_calibration)


def calibration_bins(probabilities: np.ndarray, is_case: np.ndarray, weights: np.ndarray) -> pd.DataFrame:
    """Mean probability and observed share between quantiles of the probabilities. Ties share a bin."""
    n_bins = int(np.clip(round(weights.sum()) // _SAMPLES_PER_BIN, _MIN_BINS, _MAX_BINS))
    inner_edges = np.quantile(probabilities, np.linspace(0, 1, n_bins + 1)[1:-1])
    bins = np.unique(np.searchsorted(inner_edges, probabilities), return_inverse=True)[1]
    n = np.bincount(bins, weights)
    observed = np.bincount(bins, weights * is_case) / n
    centre = (n * observed + _Z**2 / 2) / (n + _Z**2)
    half_width = _Z * np.sqrt(n * observed * np.abs(1 - observed) + _Z**2 / 4) / (n + _Z**2)
    return pd.DataFrame(
        {
            "samples": n,
            "probability": np.bincount(bins, weights * probabilities) / n,
            "observed": observed,
            "low": centre - half_width,
            "high": centre + half_width,
        }
    )


def _draw_calibration(table: pd.DataFrame) -> Axes:
    axes = charts.unit_square("Predicted probability", "Observed share")
    handles: list[Artist] = []
    for number, (name, rows) in enumerate(table.groupby("class", sort=False)):
        points = rows[["probability", "observed"]].to_numpy().T
        handles += axes.plot(*points, color=colour(number), marker=marker(number), label=short(name))
    if len(handles) == 1:
        axes.vlines(table["probability"], table["low"], table["high"], BLUE, alpha=0.4)
    add_legend(axes, handles)
    return axes


def predictive_values(summary: Summary) -> Figure | None:
    measures = summary.diagnostic_measures
    if not {"sensitivity", "specificity"} <= measures.keys():
        return None
    table = pd.DataFrame({"prevalence": _PERCENTS})
    for suffix, end in {"": "score", "_low": "low", "_high": "high"}.items():
        sensitivity = getattr(measures["sensitivity"], end)
        specificity = getattr(measures["specificity"], end)
        table[f"ppv{suffix}"] = _share(sensitivity * _PERCENTS, (1 - specificity) * (1 - _PERCENTS))
        table[f"npv{suffix}"] = _share(specificity * (1 - _PERCENTS), (1 - sensitivity) * _PERCENTS)
    tested = np.unique(summary.sweep_results.scoring.rows)
    prevalence = np.mean(summary.data.y[tested] == summary.data.positive)
    caption = (
        f"How far a prediction can be trusted where {summary.data.positive} is rarer or commoner than in this study, "
        "by Bayes' rule. The bands run between the ends of the intervals of sensitivity and specificity."
    )
    draw = partial(_draw_predictive_values, prevalence=prevalence)
    return Figure("PPV and NPV against prevalence", caption, table, draw)


def _share(right: np.ndarray, wrong: np.ndarray) -> np.ndarray:
    """NaN where the class is never predicted."""
    return np.divide(right, right + wrong, out=np.full(len(right), np.nan), where=right + wrong > 0)


def _draw_predictive_values(table: pd.DataFrame, prevalence: float) -> Axes:
    axes = new_axes("Prevalence", "Predictive value")
    x = table["prevalence"].to_numpy()
    handles: list[Artist] = []
    for metric, ink in {"ppv": BLUE, "npv": ORANGE}.items():
        axes.fill_between(x, table[f"{metric}_low"], table[f"{metric}_high"], color=ink, alpha=0.15, linewidth=0)
        handles += axes.plot(x, table[metric].to_numpy(), color=ink, label=metric_name(metric))
    label = f"in this study: {prevalence:.0%}"
    handles.append(axes.axvline(prevalence, color=MUTED, linestyle=DASHED, linewidth=1, label=label))
    add_legend(axes, handles)
    axes.set(xlim=(0, 1), ylim=charts.UNIT_RANGE)
    axes.grid(axis="y")
    return axes


def decision_curve(summary: Summary) -> Figure | None:
    """Net benefit (Vickers and Elkin 2006): true positives less false ones, weighted by the odds of the threshold."""
    probabilities = None if summary.data.positive is None else _probabilities(summary)
    if probabilities is None:
        return None
    weights = once_each(probabilities)
    weights /= weights.sum()
    is_case = probabilities["label"].to_numpy() == summary.data.positive
    is_treated = probabilities["probability"].to_numpy() >= _PERCENTS[:, None]
    odds = _PERCENTS / (1 - _PERCENTS)
    prevalence = weights @ is_case
    table = pd.DataFrame(
        {
            "threshold": _PERCENTS,
            "model": is_treated @ (weights * is_case) - odds * (is_treated @ (weights * ~is_case)),
            "treat_all": prevalence - odds * (1 - prevalence),
        }
    )
    caption = (
        f"The net benefit of acting when the probability of {summary.data.positive} reaches a threshold, for "
        f"{assessed(summary)} at this study's prevalence. The model helps where it lies above both other lines."
    )
    return Figure("Decision curve", caption, table, partial(_draw_decision_curve, prevalence=prevalence))


def _draw_decision_curve(table: pd.DataFrame, prevalence: float) -> Axes:
    axes = new_axes("Threshold probability", "Net benefit")
    thresholds = table["threshold"].to_numpy()
    handles = [
        *axes.plot(thresholds, table["model"].to_numpy(), color=BLUE, zorder=3, label="model"),
        *axes.plot(thresholds, table["treat_all"].to_numpy(), color=ORANGE, label="treat all"),
        axes.axhline(0, color=MUTED, linestyle=DASHED, linewidth=1, label="treat none"),
    ]
    add_legend(axes, handles)
    highest = prevalence or 1
    axes.set(xlim=(0, 1), ylim=(-0.2 * highest, 1.1 * highest))
    axes.grid(axis="y")
    return axes


def _probabilities(summary: Summary) -> pd.DataFrame | None:
    if summary.estimate is None:
        return None
    probabilities = summary.results.probabilities(summary.assessed_run).dropna()
    return probabilities if len(probabilities) else None
