"""The report's style, and empty axes in it. matplotlib lays the figures out."""

from collections.abc import Sequence
from contextlib import AbstractContextManager

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

INK = "#1f2933"
MUTED = "#5b6773"
FAINT = "#b9c1c9"
# Okabe and Ito's colours for colour-blind readers, with indigo for their yellow, which is lost on white.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#000000")
BLUE = COLOURS[0]
ORANGE = COLOURS[1]
VERMILION = COLOURS[5]
DASHED = (0, (3, 2))
WIDTH = 5.6  # inches
_MARKERS = "os^DvPX"  # one fewer than the colours, so that pairs of the two take long to repeat
_MARGIN_HEIGHT = 0.6  # inches, for the labels below the axes
_LEGEND_ROW_HEIGHT = 0.19
_LEGEND_CHARACTERS = 66  # in a row of a legend
_HANDLE_CHARACTERS = 6
_MAX_LEGEND_ENTRIES = 24
_MAX_NAME_LENGTH = 30
_NAME_ENDING = 10  # characters that a shortened name keeps of its end
_MIN_TICK_GAP = 0.08  # as a share of a logarithmic axis
_MAX_DECADES_WITH_STEPS = 3
_STYLE = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "text.parse_math": False,  # a $ in a name is a $
    "text.color": INK,
    "axes.edgecolor": FAINT,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titley": 1.0,  # a title without a fixed position measures every label
    "axes.formatter.useoffset": False,
    "grid.color": "#e8ebee",
    "legend.frameon": False,
    "legend.borderaxespad": 0.2,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.6,
    "legend.handletextpad": 0.5,
    "lines.markersize": 5,
    "lines.markeredgewidth": 0,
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
    """Our style for the length of a block, whatever the user's settings are."""
    defaults = matplotlib.rcParamsDefault
    # dict's own methods, since RcParams would choose a backend, and so import pyplot
    changed = [key for key, value in dict.items(matplotlib.rcParams) if value != dict.get(defaults, key)]
    restored = {key: defaults[key] for key in changed if key not in ("backend", "interactive")}
    return matplotlib.rc_context(restored | _STYLE)  # type: ignore[arg-type]


def new_axes(xlabel: str = "", ylabel: str = "", height: float = 2.7, width: float = WIDTH) -> Axes:
    """The axes of a new figure. ``height`` is roughly theirs, in inches."""
    axes = Figure(figsize=(width, height + _MARGIN_HEIGHT), layout="constrained").add_subplot()
    axes.set_xlabel(xlabel)
    axes.set_ylabel(ylabel)
    axes.locator_params(nbins=6, steps=[1, 2, 5, 10])
    return axes


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def marker(number: int) -> str:
    return _MARKERS[number % len(_MARKERS)]


def short(name: object, max_length: int = _MAX_NAME_LENGTH) -> str:
    """A name that fits one line of a figure. Names differ at either end, so the middle goes."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    if len(text) <= max_length:
        return text
    return f"{text[: max_length - _NAME_ENDING - 1]}…{text[-_NAME_ENDING:]}"


def add_legend(axes: Axes, handles: Sequence[Artist], max_characters: int = _LEGEND_CHARACTERS) -> None:
    """A legend above the axes, for which the figure grows. It ends where they do, and so may reach over names."""
    if not handles:
        return
    shown = list(handles[:_MAX_LEGEND_ENTRIES])
    if len(handles) > len(shown):
        shown.append(Line2D([], [], linestyle="none", label=f"and {len(handles) - len(shown)} more"))
    labels = [str(handle.get_label()) for handle in shown]
    widths = [len(label) + _HANDLE_CHARACTERS for label in labels]
    n_columns = len(shown) if sum(widths) <= max_characters else max(max_characters // max(widths), 1)
    axes.legend(shown, labels, loc="lower right", bbox_to_anchor=(1, 1), ncols=n_columns)
    figure = axes.figure
    assert isinstance(figure, Figure)
    figure.set_figheight(figure.get_figheight() + np.ceil(len(shown) / n_columns) * _LEGEND_ROW_HEIGHT)


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """Ticks for the positions 0, 1, 2… from the top down."""
    axes.set_yticks(range(len(names)), names, color=INK)
    axes.set_ylim(len(names) - 0.5, -0.5)


def logarithmic_x(axes: Axes, values: np.ndarray) -> None:
    """A logarithmic x axis, with ticks at the values or, where those crowd, at round numbers."""
    values = np.unique(values)
    decades = np.log10(values)
    axes.set_xscale("log")
    if (np.diff(decades) >= _MIN_TICK_GAP * np.ptp(decades)).all():
        axes.set_xticks(values)
    else:
        steps = [1, 2, 5] if np.ptp(decades) < _MAX_DECADES_WITH_STEPS else [1]
        axes.xaxis.set_major_locator(LogLocator(subs=steps))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
