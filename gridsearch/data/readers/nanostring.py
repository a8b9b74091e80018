"""NanoString's collected lanes (RCC Collector, nSolver): rows about the lanes, then a row for each probe."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gridsearch.data import column_names
from gridsearch.data.column_names import first_named, named
from gridsearch.data.readers._cells import Cells
from gridsearch.data.readers._hints import Hints
from gridsearch.data.readers._layout import to_table
from gridsearch.data.readers._numbers import EMPTY, NUMBER
from gridsearch.data.readers._raw_table import text_frame, with_header
from gridsearch.data.table import Table

_MAX_LANE_ROWS = 60
_CODE_CLASS = "code class"
_LANE_NAMES = ("sample id", "file name")  # in order of preference
_PROBE_NAME = "(probe |gene )?name"
_CONTROLS = "positive|negative"


def recognises(cells: Cells) -> bool:
    return _find_code_class(cells) is not None


def read(cells: Cells, hints: Hints) -> Table:
    header, class_column = _find_code_class(cells) or (0, 0)
    titles = _titles(cells, class_column)
    names = cells.row(header)
    name_column = int(named(names, _PROBE_NAME).argmax())
    is_lane = (cells.kinds[header + 1 :] == NUMBER).any(axis=0)
    is_lane[name_column] = False
    rows = np.flatnonzero((cells.kinds[:header, is_lane] != EMPTY).any(axis=1))
    about_lanes = text_frame(cells.text(rows, np.flatnonzero(is_lane)).T, titles[rows])
    names[is_lane] = _lane_names(about_lanes)
    matrix = with_header(cells, names, header + 1)
    ids = int(np.searchsorted(matrix.columns, name_column))
    table = to_table(matrix, replace(hints, orientation="genes_in_rows"), ids, ~is_lane[matrix.columns])
    if len(about_lanes) == len(table.samples):
        table.sheet = about_lanes.join(table.sheet, rsuffix="_2")
    n_controls = named(cells.text(matrix.rows, class_column), _CONTROLS).sum()
    if n_controls:
        text = f"{n_controls} probes are positive or negative controls. They count as genes unless in `not_genes`."
        table.note(text, "control_probes")
    return table


def _find_code_class(cells: Cells) -> tuple[int, int] | None:
    """The row and column of the probes' header ``Code Class``, where it stands under the names of lanes."""
    for column in 0, cells.width - 1:
        titles = _titles(cells, column)
        row = first_named(titles, _CODE_CLASS)
        has_lanes = row is not None and first_named(titles[:row], *_LANE_NAMES) is not None
        if row is not None and has_lanes and named(cells.row(row), _PROBE_NAME).any():
            return row, column
    return None


def _titles(cells: Cells, column: int) -> np.ndarray:
    texts = cells.text(np.arange(min(len(cells.kinds), _MAX_LANE_ROWS)), column)
    return np.array([" ".join(text.split()) for text in texts], object)


def _lane_names(about_lanes: pd.DataFrame) -> np.ndarray:
    for pattern in _LANE_NAMES:
        position = first_named(about_lanes.columns.tolist(), pattern)
        if position is not None and about_lanes.iloc[:, position].is_unique:
            return about_lanes.iloc[:, position].to_numpy(object)
    return column_names.numbered("sample", len(about_lanes))
