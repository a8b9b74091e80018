"""Tables drawn as charts. Nothing here knows of results."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import LinearSegmentedColormap, to_rgba_array

from gridsearch.outputs.figures.canvas import (
    BLUE,
    COLOURS,
    FAINT,
    INK,
    MUTED,
    ORANGE,
    VERMILION,
    WIDTH,
    Canvas,
    Key,
    inches,
    keys_for,
    short,
)

MOST_BARS = 25
_MOST_NUMBERS = 200  # cells of a heat map that still get their value written in
_DASHED = (0, (3, 2))
_SHADES = LinearSegmentedColormap.from_list("shades", ["#f3f8fc", "#8fc3e4", "#08508a"]).with_extremes(bad="white")
_SIGNED = LinearSegmentedColormap.from_list("signed", ["#2166ac", "#92c5de", "#f7f7f7", "#f4a582", "#b2182b"])


def lines(
    table: pd.DataFrame,
    series: str,
    x: str,
    y: str,
    titles: tuple[str, str],
    order: Sequence[str],
    spanning: Sequence[float] = (),
) -> Canvas:
    """A line for each series over a logarithmic axis. Where colours run out, the lowest lines turn grey."""
    canvas = Canvas()
    points = {name: rows.sort_values(x)[[x, y]].to_numpy(float) for name, rows in table.groupby(series, sort=False)}
    names = list(dict.fromkeys([*order, *points]))  # a method keeps its colour from figure to figure
    if len(names) > len(COLOURS):
        names = sorted(points, key=lambda name: -points[name][:, 1].max())[: len(COLOURS)]
    keys = {name: key for name, key in zip(names, keys_for(names, "-"), strict=True) if name in points}
    others = [own for name, own in points.items() if name not in keys]
    if others:
        canvas.axes.add_collection(LineCollection(others, colors=FAINT, linewidths=0.8))
        canvas.axes.plot(*np.vstack([own[[0, -1]] for own in others]).T, ".", color=FAINT, markersize=3)
    for name, key in keys.items():
        look = {"color": key.colour, "marker": key.marker, "markevery": len(points[name]) // 20 + 1}
        canvas.axes.plot(*points[name].T, markersize=5, mew=0, linewidth=1.5, **look)
    canvas.legend([*keys.values(), *[Key(f"{len(others)} more", FAINT, "", "-")] * bool(others)])
    canvas.logarithms(titles[0], table[x].to_numpy(float))
    canvas.numbers("y", titles[1], *_score_range(np.append(table[y].to_numpy(float), spanning)))
    return canvas


def curves(table: pd.DataFrame, order: Sequence[str]) -> Canvas:
    canvas, keys = Canvas(), []
    canvas.axes.plot([0, 1], [0, 1], color=FAINT, linestyle=_DASHED, linewidth=1)
    for place, (name, rows) in enumerate(table.groupby("curve", sort=False)):
        colour = COLOURS[order.index(name) if len(order) <= len(COLOURS) else place % len(COLOURS)]
        dashes = "-" if place < len(COLOURS) else _DASHED
        key = Key(f"{short(name)} (AUC {rows['auc'].iloc[0]:.2f})", colour, "", dashes)
        rates = rows["false_positive_rate"].to_numpy(), rows["true_positive_rate"].to_numpy()
        canvas.axes.plot(*rates, color=key.colour, linestyle=dashes, linewidth=1.5, zorder=3 - place / 1000)
        keys.append(key)
    canvas.legend(keys)
    canvas.numbers("x", "False positive rate (1 − specificity)", -0.02, 1.02, grid=False)
    canvas.numbers("y", "Sensitivity", -0.02, 1.03)
    return canvas


def scatter(table: pd.DataFrame, by: str, shares: np.ndarray) -> Canvas:
    canvas, size = Canvas(3.0), 6 if len(table) <= 300 else 3
    names, codes = np.unique(table[by].to_numpy(str), return_inverse=True)
    points, keys = table[["PC1", "PC2"]].to_numpy(), keys_for(names)
    for code, key in enumerate(keys):
        canvas.axes.plot(*points[codes == code].T, key.marker, color=key.colour, markersize=size, mew=0, alpha=0.8)
    canvas.legend(keys)
    for number, (side, values) in enumerate(zip("xy", points.T, strict=True)):
        reach = np.ptp(values) * 0.06 or 1
        title = f"PC{number + 1} ({shares[number]:.0%} of the variance)"
        canvas.numbers(side, title, values.min() - reach, values.max() + reach, grid=False)
    return canvas


def bars(
    table: pd.DataFrame,
    names: Sequence[str],
    value: str,
    title: str,
    text: Callable[[float], str],
    by: str | None = None,
    kinds: Sequence[str] = (),
) -> Canvas:
    """The first rows as bars, each with its value at its end, coloured by which of ``kinds`` is in ``by``."""
    table = table.head(MOST_BARS)
    values, canvas = table[value].to_numpy(float), Canvas(_height_of(len(table)))
    names = [short(name) for name in names[: len(table)]]
    if by and len(kinds) > len(COLOURS):  # colours would repeat, so words take their place
        names, by = [f"{name} ({short(kind, 16)})" for name, kind in zip(names, table[by], strict=True)], None
    keys = {kind: key._replace(marker="s") for kind, key in zip(kinds, keys_for(kinds), strict=True)}
    colours = [keys[kind].colour if kind in keys else FAINT for kind in table[by]] if by else BLUE
    rows = np.arange(len(table))
    canvas.axes.add_collection(_boxes(0 * values, values, rows - 0.34, rows + 0.34, colours))
    longest = values.max() or 1
    for row, own in enumerate(values):
        canvas.axes.text(own + longest * 0.015, row, text(own), va="center_baseline", color=MUTED)
    canvas.legend([key for kind, key in keys.items() if by and kind in set(table[by])])
    canvas.rows(names)
    canvas.ticks("x", title, [], [], (0, longest), False)
    canvas.right = max(inches(text(own)) for own in values) + 0.2
    canvas.axes.spines["bottom"].set_visible(False)
    return canvas


def heat(cells: pd.DataFrame, titles: tuple[str, str], limits: tuple[float, float], texts: pd.DataFrame) -> Canvas:
    """Shaded cells with their texts, or with a scale where there are too many to read."""
    n_rows, n_columns = cells.shape
    written = cells.size <= _MOST_NUMBERS
    each = (
        max(inches(line) for text in texts.to_numpy().ravel() for line in text.split("\n")) + 0.1 if written else 0.17
    )
    labels = [short(name) for name in cells.index]
    width = max(WIDTH, max(map(inches, labels)) + 0.6 + n_columns * each)
    tall = 0.2 * (1 + texts.iloc[0, 0].count("\n")) if written else 0.17
    canvas = Canvas(max(min(0.9 * n_rows, 2.6), tall * n_rows), width)
    low, high = limits
    depth = (cells.to_numpy(float) - low) / (high - low) if high > low else cells.to_numpy(float) * 0 + 0.5
    canvas.axes.pcolormesh(
        *(np.arange(size + 1) - 0.5 for size in (n_columns, n_rows)),
        depth,
        cmap=_SHADES,
        vmin=0,
        vmax=1,
        edgecolors="white",
        linewidth=1.5 if written else 0.3,
    )
    if written:
        for (row, column), text in np.ndenumerate(texts.to_numpy()):
            colour = "white" if depth[row, column] > 0.7 else INK
            canvas.axes.text(column, row, text, ha="center", va="center", color=colour, linespacing=1.4)
    else:
        canvas.legend([Key(f"{low + step * (high - low):.2f}", _SHADES(step)) for step in np.linspace(0, 1, 5)])
    canvas.rows(labels, titles[1])
    canvas.columns([short(name) for name in cells.columns], titles[0])
    canvas.axes.spines[:].set_visible(False)
    return canvas


def expression(z: np.ndarray, genes: Sequence[str], classes: np.ndarray) -> Canvas:
    """Genes × samples, under a band that shows each sample's class."""
    canvas, n_samples = Canvas((0.19 if len(genes) <= 25 else 0.16) * (len(genes) + 1) + 0.2, 2 * WIDTH), z.shape[1]
    colours = _SIGNED(np.clip(z / 5 + 0.5, 0, 1), bytes=True)
    canvas.axes.imshow(colours, aspect="auto", interpolation="none", extent=(0, n_samples, len(genes) + 0.5, 0.5))
    canvas.rows(["", *map(short, genes)])
    canvas.ticks("x", f"{n_samples:,} samples", [], [], (0, n_samples), False)
    names, starts, sizes = np.unique(classes, return_index=True, return_counts=True)
    keys, band = keys_for(names), np.ones(len(names))
    canvas.axes.add_collection(_boxes(starts, starts + sizes, -0.5 * band, 0.4 * band, [key.colour for key in keys]))
    canvas.axes.vlines(starts[starts > 0], -0.5, len(genes) + 0.5, color="white", linewidth=2)
    legend = [Key(f"{sd:+} SD".replace("-", "−") if sd else "mean", _SIGNED(sd / 5 + 0.5)) for sd in range(-2, 3)]
    for key, start, size in zip(keys, starts, sizes, strict=True):
        if inches(key.label) + 0.1 < canvas.inner_width * size / n_samples:
            ink = INK if key.colour in (ORANGE, COLOURS[4]) else "white"
            canvas.axes.text(start + size / 2, -0.05, key.label, ha="center", va="center_baseline", color=ink)
        else:
            legend.append(key._replace(marker="o"))
    canvas.legend(legend)
    canvas.axes.spines[:].set_visible(False)
    return canvas


def protocols(table: pd.DataFrame, metric: str, title: str, baseline: float, baseline_rule: str) -> Canvas:
    """A score for each protocol, the last with its interval."""
    canvas = Canvas(0.75 * len(table))
    colours = [VERMILION, ORANGE, BLUE][-len(table) :]
    for row, (own, colour) in enumerate(zip(table.to_dict("records"), colours, strict=True)):
        text = f"{own[metric]:.3f}"
        if not np.isnan(own["low"]):
            canvas.axes.plot([own["low"], own["high"]], [row, row], color=colour, linewidth=2.5, alpha=0.6)
        canvas.axes.plot(own[metric], row, "o", color=colour, markersize=9, mew=0)
        canvas.axes.text(own[metric], row - 0.16, text, ha="center", weight="bold")
    canvas.axes.axvline(baseline, color=MUTED, linestyle=_DASHED, linewidth=1)
    canvas.legend([Key(baseline_rule, MUTED, "", _DASHED), Key("95% interval", BLUE, "", "-")])
    names = [
        "Genes chosen on all\nsamples (optimistic)",
        "Genes chosen inside\nfolds, best run",
        "Corrected for\npicking it",
    ]
    names[-1] = "Nested: picked by\ninner folds" if table["protocol"].iloc[-1].startswith("nested") else names[-1]
    canvas.rows(names[-len(table) :])
    canvas.right = 0.3
    canvas.numbers("x", title, *_score_range(np.array([baseline, 1, table["low"].min(), table[metric].min()])))
    canvas.axes.spines["left"].set_visible(False)
    return canvas


def histogram(table: pd.DataFrame, observed: float, title: str) -> Canvas:
    canvas, counts = Canvas(2.3), table["permutations"].to_numpy()
    canvas.axes.add_collection(_boxes(table["from"], table["to"], 0 * counts, counts, FAINT))
    canvas.axes.axvline(observed, color=VERMILION, linewidth=2)
    canvas.legend([Key("shuffled labels", FAINT), Key(f"real labels: {observed:.3f}", VERMILION, "", "-")])
    canvas.numbers("x", title, *_score_range(np.array([table["from"].min(), table["to"].max(), observed])), grid=False)
    canvas.numbers("y", "Permutations", 0, max(counts.max() * 1.05, 5.2))
    return canvas


def _score_range(values: np.ndarray) -> tuple[float, float]:
    """At least a tenth wide, lest a trifle look like a trend."""
    low, high = np.nanmin(values), np.nanmax(values)
    if high - low < 0.1:
        high = min((low + high) / 2 + 0.05, 1)
        low = high - 0.1
    return low - (high - low) * 0.06, high + (high - low) * 0.06


def _height_of(n_bars: int) -> float:
    return max(min(0.3 * n_bars, 2.2), 0.18 * n_bars)


def _boxes(left: np.ndarray, right: np.ndarray, low: np.ndarray, high: np.ndarray, colours: object) -> PolyCollection:
    """Rectangles as one artist, which draws many times faster than a patch for each."""
    corners = np.array([[left, low], [right, low], [right, high], [left, high]], float).transpose(2, 0, 1)
    return PolyCollection(list(corners), facecolors=to_rgba_array(colours), linewidths=0)  # type: ignore[arg-type]
