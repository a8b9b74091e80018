"""Tables drawn as shaded cells. Nothing here knows of results."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from gridsearch.outputs.figures.canvas import INK, WIDTH, add_legend, colour, name_rows, new_axes, short
from gridsearch.outputs.figures.charts import rows_height

MAX_SIDE = 40  # rows, and columns
_MAX_WRITTEN = 200  # cells that still get their value written in
_DARK = 0.7  # the shade from which text is white
_INCHES_PER_CHARACTER = 0.085  # only to size the figure; the layout is matplotlib's
_UNWRITTEN_CELL = 0.18  # inches
_MAX_SD = 2.5
_SHADES = LinearSegmentedColormap.from_list("shades", ["#f3f8fc", "#8fc3e4", "#08508a"]).with_extremes(bad="white")
_SIGNED = LinearSegmentedColormap.from_list("signed", ["#2166ac", "#92c5de", "#f7f7f7", "#f4a582", "#b2182b"])


def crossed(table: pd.DataFrame, rows: str, columns: str, values: str) -> pd.DataFrame:
    """Rows × columns, in the order in which the table first names them."""
    cells = table.pivot(index=rows, columns=columns, values=values)
    return cells.loc[table[rows].unique()[:MAX_SIDE], table[columns].unique()[:MAX_SIDE]]


def scores(cells: pd.DataFrame, labels: tuple[str, str], greater_is_better: bool) -> Axes:
    """Scores, the better the darker."""
    texts = cells.map(lambda score: "" if np.isnan(score) else f"{score:.3f}")
    low = np.nanmin(cells)
    high = np.nanmax(cells)
    if greater_is_better:
        return matrix(cells, texts, labels, (min(low, high - 0.1), high))
    return matrix(cells, texts, labels, (low, max(high, low + 0.1)), darkest_high=False)


def matrix(
    cells: pd.DataFrame,
    texts: pd.DataFrame,
    labels: tuple[str, str],
    limits: tuple[float, float],
    darkest_high: bool = True,
) -> Axes:
    """Shaded cells with their texts, or with a colour bar where there are too many to read."""
    n_rows, n_columns = cells.shape
    is_written = cells.size <= _MAX_WRITTEN
    row_names = [short(name) for name in cells.index]
    column_names = [short(name) for name in cells.columns]
    cell_lines = [line for text in texts.to_numpy().ravel() for line in text.split("\n")]
    cell_width = _width(cell_lines) + 0.1 if is_written else _UNWRITTEN_CELL
    lines_per_cell = texts.iloc[0, 0].count("\n") + 1 if is_written else 1
    margin = _width(row_names) + 0.8
    width = max(WIDTH, margin + n_columns * cell_width)
    height = max(min(0.9 * n_rows, 2.6), 0.2 * n_rows * lines_per_cell)
    is_upright = _width(column_names) > (width - margin) / n_columns
    if is_upright:
        height += _width(column_names)

    axes = new_axes(*labels, height=height, width=width)
    values = cells.to_numpy(float)
    shades = _SHADES if darkest_high else _SHADES.reversed()
    edges = np.arange(n_columns + 1) - 0.5, np.arange(n_rows + 1) - 0.5
    mesh = axes.pcolormesh(*edges, values, cmap=shades, vmin=limits[0], vmax=limits[1], edgecolors="white", lw=1)
    if is_written:
        shares = np.ma.filled(mesh.norm(values), np.nan)
        depths = np.asarray(shares if darkest_high else 1 - shares)
        for (row, column), text in np.ndenumerate(texts.to_numpy()):
            ink = "white" if depths[row, column] > _DARK else INK
            axes.text(column, row, text, ha="center", va="center", color=ink, linespacing=1.4, in_layout=False)
    else:
        axes.figure.colorbar(mesh, shrink=0.5)
    name_rows(axes, row_names)
    axes.set_xticks(range(n_columns), column_names, color=INK, rotation=90 if is_upright else 0)
    axes.spines[:].set_visible(False)
    return axes


def expression(z_scores: np.ndarray, genes: Sequence[str], classes: np.ndarray) -> Axes:
    """Genes × samples, under a band that shows each sample's class. Samples of a class must be neighbours."""
    n_genes, n_samples = z_scores.shape
    axes = new_axes(f"{n_samples:,} samples", height=rows_height(n_genes + 3), width=2 * WIDTH)
    extent = (0, n_samples, n_genes - 0.5, -0.5)
    image = axes.imshow(z_scores, _SIGNED, vmin=-_MAX_SD, vmax=_MAX_SD, extent=extent, interpolation="none")
    names, starts, sizes = np.unique(classes, return_index=True, return_counts=True)
    colours = [colour(number) for number in range(len(names))]
    band = axes.barh(-1.1, sizes, left=starts, color=colours, label=[short(name) for name in names])
    axes.vlines(starts[starts > 0], -1.5, n_genes - 0.5, color="white", linewidth=2)
    add_legend(axes, band.patches, max_characters=110)
    axes.figure.colorbar(image, label="Standard deviations", ticks=[-2, 0, 2], fraction=0.015, pad=0.01)
    name_rows(axes, [short(gene) for gene in genes])
    axes.set(aspect="auto", xticks=[], xlim=(0, n_samples), ylim=(n_genes - 0.5, -1.5))
    axes.spines[:].set_visible(False)
    return axes


def _width(texts: Sequence[str]) -> float:
    return max(map(len, texts)) * _INCHES_PER_CHARACTER
