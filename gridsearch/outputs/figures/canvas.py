"""Axes in the report's style. Margins come from the labels' lengths, as layout engines cost more than drawing."""

import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator
from matplotlib.transforms import ScaledTranslation

INK, MUTED, FAINT, GRID = "#1f2933", "#5b6773", "#b9c1c9", "#e8ebee"
# Okabe and Ito's colours for colour-blind readers, with indigo for their yellow, which is lost on white.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#000000")
BLUE, ORANGE, VERMILION = COLOURS[0], COLOURS[1], COLOURS[5]
MARKERS = "os^DvPX"  # one fewer than the colours, so that pairs of the two take long to repeat
WIDTH, LINE = 5.6, 0.2  # inches: of a figure, and of a line of text
_POINTS = 9
_LONGEST = 30
_MOST_KEYS = 24
_STYLE = {
    "font.size": _POINTS,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "text.parse_math": False,  # a $ in a name is a $
    "text.color": INK,
    "axes.edgecolor": FAINT,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titley": 1.0,  # a title without a fixed place measures every label
    "grid.color": GRID,
    "xtick.bottom": False,
    "ytick.left": False,
    "xtick.major.size": 1,
    "ytick.major.size": 1,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "svg.fonttype": "none",
    "svg.hashsalt": "gridsearch",
    "pdf.fonttype": 42,
}


def styled() -> AbstractContextManager[None]:
    """Our style for the length of a block, whatever the user's own settings are."""
    own, defaults = dict.items(matplotlib.rcParams), matplotlib.rcParamsDefault
    changed = {key: defaults[key] for key, value in own if key != "backend" and value != dict.get(defaults, key)}
    changed.pop("interactive", None)
    return matplotlib.rc_context(changed | _STYLE)  # type: ignore[arg-type]


class Key(NamedTuple):
    """An entry of a legend, and the look of what it stands for."""

    label: str
    colour: Any
    marker: str = "s"
    dashes: Any = "none"


def keys_for(labels: Iterable[str], dashes: str = "none") -> list[Key]:
    return [
        Key(short(label), COLOURS[place % len(COLOURS)], MARKERS[place % len(MARKERS)], dashes)
        for place, label in enumerate(labels)
    ]


def short(name: object, most: int = _LONGEST) -> str:
    """A name that fits one line of a figure. Names differ at either end, so the middle goes."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    return text if len(text) <= most else f"{text[: most - 11]}…{text[-10:]}"


def inches(text: str) -> float:
    """About how wide a text is."""
    return sum(map(_ems, text)) * _POINTS / 72


def _ems(letter: str) -> float:
    if letter in "MWmw%" or unicodedata.east_asian_width(letter) in "WF":
        return 1.0
    return 0.36 if letter in " iljtfrI.,:;()'" else 0.7 if letter.isupper() else 0.62


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if 100 <= value < 1e6 else f"{value:.3g}"


def _spaced(values: Iterable[float], room: float) -> list[float]:
    """Those of some rising values whose labels do not touch, where an inch spans ``room`` on a logarithmic axis."""
    ticks, free = [], -np.inf
    for value in values:
        reach = (inches(_rounded(value)) / 2 + 0.04) * room
        if np.log(value) - reach >= free:
            ticks.append(value)
            free = np.log(value) + reach
    return ticks


class Canvas:
    """Axes of a given height in inches. Each call that adds labels widens the margin that they stand in."""

    def __init__(self, height: float = 2.7, width: float = WIDTH) -> None:
        self.figure = Figure()
        self.axes = self.figure.add_axes((0, 0, 1, 1))
        self.height, self.width, self.right = height, width, 0.2
        self.margins = {"x": 0.1, "y": 0.1}  # below the axes, and left of them
        self._titles: dict[str, str] = {}
        self._keys: Sequence[Key] = ()

    def numbers(self, side: str, title: str, low: float, high: float, grid: bool = True) -> None:
        """A linear axis on the side ``"x"`` or ``"y"``."""
        ticks = MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(low, high)
        digits = max(-int(np.floor(np.log10((ticks[1] - ticks[0]) * 1.001))), 0)
        ticks = [tick for tick in np.round(ticks, digits) + 0.0 if low <= tick <= high]
        labels = [f"{tick:,.{digits}f}".replace("-", "−") for tick in ticks]
        self.ticks(side, title, ticks, labels, (low, high), grid)

    def logarithms(self, title: str, values: np.ndarray) -> None:
        """A logarithmic x axis, labelled at its values or, if there is no room for all, at round numbers."""
        values = np.unique(values)
        room = max(np.log(values[-1] / values[0]), 1) / (self.width - 1.2)  # per inch
        ticks = _spaced(values, room)
        if len(ticks) < len(values):
            powers = 10.0 ** np.arange(np.floor(np.log10(values[0])), np.log10(values[-1]) + 1)
            steps = [1] if len(powers) > 4 else [1, 2, 5]
            rounds = [tick for tick in np.outer(powers, steps).ravel() if 0.99 * values[0] < tick < 1.01 * values[-1]]
            ticks = _spaced(rounds, room) if len(rounds) > 2 else ticks
        self.axes.set_xscale("log")
        self.axes.xaxis.set_minor_locator(NullLocator())
        limits = values[0] / np.exp(0.2 * room), values[-1] * np.exp(0.2 * room)
        self.ticks("x", title, ticks, [_rounded(tick) for tick in ticks], limits, False)

    def rows(self, labels: Sequence[str], title: str = "") -> None:
        """Names down the left side, for the positions 0, 1, 2… As plain texts they cost a fraction of ticks."""
        self.ticks("y", title, [], [], (len(labels) - 0.5, -0.5), False)
        self.margins["y"] += max(inches(line) for label in labels for line in label.split("\n"))
        beside = self.axes.get_yaxis_transform() + self._shift(-0.07, 0)
        for row, label in enumerate(labels):
            level = "center" if "\n" in label else "center_baseline"
            self.axes.text(0, row, label, transform=beside, ha="right", va=level)

    def columns(self, labels: Sequence[str], title: str = "") -> None:
        """Names along the bottom, upright if they would not fit side by side."""
        self.ticks("x", title, [], [], (-0.5, len(labels) - 0.5), False)
        upright = (longest := max(map(inches, labels))) + 0.05 > self.inner_width / len(labels)
        self.margins["x"] += longest if upright else 0.15
        look: Any = {"rotation": 90, "ha": "right", "va": "center"} if upright else {"ha": "center", "va": "top"}
        below = self.axes.get_xaxis_transform() + self._shift(0, -0.07)
        for column, label in enumerate(labels):
            self.axes.text(column, 0, label, transform=below, rotation_mode="anchor", **look)

    def ticks(self, side: str, title: str, at: Any, labels: Sequence[str], limits: Any, grid: bool) -> None:
        axis = self.axes.xaxis if side == "x" else self.axes.yaxis
        if grid:
            axis.grid(True)
        axis.set_ticks(at, labels)
        (self.axes.set_xlim if side == "x" else self.axes.set_ylim)(limits)
        self._titles[side] = title
        depth = 0.15 * bool(labels) if side == "x" else max(map(inches, labels), default=0)
        self.margins[side] = depth + 0.14 + 0.24 * bool(title)

    def legend(self, keys: Sequence[Key]) -> None:
        more = [Key(f"and {len(keys) - _MOST_KEYS} more", "none")] if len(keys) > _MOST_KEYS else []
        self._keys = [*keys[:_MOST_KEYS], *more]

    @property
    def inner_width(self) -> float:
        return self.width - self.margins["y"] - self.right

    def finish(self, warning: str = "") -> Figure:
        """Size the figure around the axes, and put the titles, the legend and any warning in its margins."""
        figure, left, bottom = self.figure, self.margins["y"], self.margins["x"]
        places = self._flow()
        lines = (places[-1][1] + 1 if places else 0) + bool(warning)
        total = bottom + self.height + 0.12 + lines * LINE
        figure.set_size_inches(self.width, total)
        self.axes.set_position((left / self.width, bottom / total, self.inner_width / self.width, self.height / total))
        for side, axis in (("x", self.axes.xaxis), ("y", self.axes.yaxis)):
            axis.set_label_text(self._titles.get(side, ""))
            away = 0.22 - self.margins[side]
            shift = self._shift(0, away - 0.02) if side == "x" else self._shift(away - 0.02, 0)
            axis.set_label_coords(0.5 * (side == "x"), 0.5 * (side == "y"), self.axes.transAxes + shift)
        if warning:
            figure.text(0.1 / self.width, 1 - 0.12 / total, warning, color=VERMILION, va="center", weight="bold")
        for key, (start, line) in zip(self._keys, places, strict=True):
            x, y = (
                (start + np.array([0, 0.1, 0.2, 0.26])) / self.width,
                1 - (0.12 + (line + bool(warning)) * LINE) / total,
            )
            look = {"color": key.colour, "marker": key.marker, "linestyle": key.dashes, "markevery": [1]}
            figure.add_artist(Line2D(x[:3], [y] * 3, markersize=5 if key.dashes != "none" else 7, mew=0, **look))
            figure.text(x[3], y, key.label, va="center_baseline")
        return figure

    def _shift(self, right: float, up: float) -> ScaledTranslation:
        return ScaledTranslation(right, up, self.figure.dpi_scale_trans)

    def _flow(self) -> list[tuple[float, int]]:
        """Where each key of the legend starts, and on which line."""
        widths = [inches(key.label) + 0.42 for key in self._keys]
        first = max(min(self.margins["y"], self.width - sum(widths) - 0.01), min(self.margins["y"], 0.5))
        places, start, line = [], first, 0
        for width in widths:
            if start + width > self.width + 0.1 and start > first:
                start, line = first, line + 1
            places.append((start, line))
            start += width
        return places
