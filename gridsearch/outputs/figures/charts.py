"""Tables drawn as lines, points and bars. Nothing here knows of results."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Patch

from gridsearch.outputs.figures.canvas import (
    BLUE,
    COLOURS,
    DASHED,
    FAINT,
    MUTED,
    add_legend,
    colour,
    logarithmic_x,
    marker,
    name_rows,
    new_axes,
    short,
)

MAX_ROWS = 25
UNIT_RANGE = (-0.02, 1.02)
_MAX_MARKERS = 20  # on a line
_MANY_POINTS = 300
_MIN_SCORE_RANGE = 0.1  # lest a trifle look like a trend
_PADDING = 0.06
_SHORT_KIND = 16


def lines(
    table: pd.DataFrame,
    series: str,
    x: str,
    y: str,
    labels: tuple[str, str],
    order: Sequence[str],
    best: str = "max",
    spanning: Sequence[float] = (),
) -> Axes:
    """A line for each series over a logarithmic axis. Where colours run out, those furthest from ``best`` are grey."""
    axes = new_axes(*labels)
    points = {name: rows.sort_values(x)[[x, y]].to_numpy(float) for name, rows in table.groupby(series, sort=False)}
    names = list(dict.fromkeys([*order, *points]))  # a method keeps its colour from figure to figure
    if len(names) > len(COLOURS):
        ranking = table.groupby(series, sort=False)[y].agg(best).sort_values(ascending=best == "min", kind="stable")
        names = ranking.index[: len(COLOURS)].tolist()
    handles: list[Artist] = []
    for number, name in enumerate(names):
        if name in points:
            every = len(points[name]) // _MAX_MARKERS + 1
            look: dict[str, Any] = {"color": colour(number), "marker": marker(number), "markevery": every}
            handles += axes.plot(*points[name].T, label=short(name), **look)
    others = [line for name, line in points.items() if name not in names]
    if others:
        grey = LineCollection(others, colors=FAINT, linewidths=0.8, zorder=1, label=f"{len(others)} more")
        handles.append(axes.add_collection(grey))
        axes.plot(*np.vstack([line[[0, -1]] for line in others]).T, ".", color=FAINT, markersize=3, zorder=1)
    add_legend(axes, handles)
    logarithmic_x(axes, table[x].to_numpy(float))
    axes.set_ylim(score_range([*table[y], *spanning]))
    axes.grid(axis="y")
    return axes


def unit_square(xlabel: str, ylabel: str) -> Axes:
    """Axes from 0 to 1, with their diagonal."""
    axes = new_axes(xlabel, ylabel)
    axes.plot([0, 1], [0, 1], color=FAINT, linestyle=DASHED, linewidth=1)
    axes.set(xlim=UNIT_RANGE, ylim=UNIT_RANGE)
    return axes


def scatter(table: pd.DataFrame, by: str, shares: np.ndarray) -> Axes:
    """Samples on two principal components, marked by a column."""
    labels = [f"PC{number} ({share:.0%} of the variance)" for number, share in enumerate(shares, 1)]
    axes = new_axes(labels[0], labels[1], height=3.0)
    size = 6 if len(table) <= _MANY_POINTS else 3
    handles: list[Artist] = []
    for number, (name, rows) in enumerate(table.groupby(table[by].astype(str))):
        look: dict[str, Any] = {"color": colour(number), "markersize": size, "alpha": 0.8}
        handles += axes.plot(*rows[["PC1", "PC2"]].to_numpy().T, marker(number), label=short(name), **look)
    add_legend(axes, handles)
    return axes


def bars(
    table: pd.DataFrame,
    names: Sequence[str],
    value: str,
    label: str,
    text: Callable[[float], str],
    by: str | None = None,
    kinds: Sequence[str] = (),
    max_rows: int = MAX_ROWS,
) -> Axes:
    """The first rows as bars, each with its value at its end, coloured by which of ``kinds`` is in ``by``."""
    table = table.head(max_rows)
    values = table[value].to_numpy(float)
    names = [short(name) for name in names[: len(table)]]
    axes = new_axes(label, height=rows_height(len(table)))
    colours = [BLUE] * len(table)
    if by and len(kinds) > len(COLOURS):  # colours would repeat, so words replace them
        names = [f"{name} ({short(kind, _SHORT_KIND)})" for name, kind in zip(names, table[by], strict=True)]
    elif by:
        colour_of = {kind: colour(number) for number, kind in enumerate(kinds)}
        colours = [colour_of.get(kind, FAINT) for kind in table[by]]
        handles = [Patch(color=colour_of[kind], label=short(kind)) for kind in kinds if kind in set(table[by])]
        add_legend(axes, handles)
    drawn = axes.barh(range(len(table)), values, height=0.68, color=colours)
    axes.bar_label(drawn, [text(number) for number in values], padding=3, color=MUTED)
    name_rows(axes, names)
    axes.set(xticks=[], xlim=(0, 1.2 * (values.max() or 1)))
    axes.spines["bottom"].set_visible(False)
    return axes


def forest(
    table: pd.DataFrame,
    names: Sequence[str],
    value: str,
    label: str,
    reference: tuple[str, float],
    colours: Sequence[str] = (),
) -> Axes:
    """A score for each row, with any interval from ``low`` to ``high``, beside a named ``reference`` line."""
    table = table.head(len(names))
    scores = table[value].to_numpy(float)
    rows = np.arange(len(table))
    colours = list(colours) or [BLUE] * len(table)
    n_lines = sum(name.count("\n") + 1 for name in names)
    axes = new_axes(label, height=rows_height(n_lines + 1))
    intervals = axes.hlines(rows, table["low"], table["high"], BLUE, linewidth=2.5, alpha=0.5, label="95% interval")
    axes.scatter(scores, rows, s=50, c=colours, linewidths=0, zorder=3)
    for row, score in enumerate(scores):
        text = "–" if np.isnan(score) else f"{score:.3f}"
        axes.text(1.02, row, text, transform=axes.get_yaxis_transform(), va="center_baseline", weight="bold")
    line = axes.axvline(reference[1], color=MUTED, linestyle=DASHED, linewidth=1, label=reference[0])
    add_legend(axes, [intervals, line])
    name_rows(axes, names)
    axes.set_xlim(score_range([reference[1], *scores, *table["low"], *table["high"]]))
    axes.grid(axis="x")
    axes.spines["left"].set_visible(False)
    return axes


def score_range(values: Sequence[float]) -> tuple[float, float]:
    """The limits of an axis for these scores."""
    low = float(np.nanmin(values))
    high = float(np.nanmax(values))
    if high - low < _MIN_SCORE_RANGE:
        ceiling = max(high, 1)
        high = min((low + high + _MIN_SCORE_RANGE) / 2, ceiling)
        low = high - _MIN_SCORE_RANGE
    padding = (high - low) * _PADDING
    return low - padding, high + padding


def rows_height(n_rows: int) -> float:
    """In inches. A few rows get more room each."""
    return max(min(0.3 * n_rows, 2.2), 0.18 * n_rows)
