"""NanoString's collected lanes (RCC Collector, nSolver): rows about the lanes, then a row for each probe."""

from dataclasses import replace

import numpy as np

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
_CODE_CLASS_COLUMN, _NAME_COLUMN = 0, 1
_CONTROLS = "positive|negative"


def recognises(cells: Cells) -> bool:
    titles = _titles(cells)
    header = first_named(titles, _CODE_CLASS)
    if header is None or cells.width <= _NAME_COLUMN + 1:
        return False
    return first_named(titles[:header], *_LANE_NAMES) is not None


def read(cells: Cells, hints: Hints) -> Table:
    titles = _titles(cells)
    header = int(named(titles, _CODE_CLASS).argmax())
    names = cells.row(header)
    is_lane = (cells.kinds[header + 1 :] == NUMBER).any(axis=0)
    is_lane[: _NAME_COLUMN + 1] = False
    rows = np.flatnonzero((cells.kinds[:header, is_lane] != EMPTY).any(axis=1))
    about_lanes = text_frame(cells.text(rows, np.flatnonzero(is_lane)).T, titles[rows])
    names[is_lane] = column_names.numbered("sample", int(is_lane.sum()))
    for pattern in reversed(_LANE_NAMES):
        position = first_named(titles[rows], pattern)
        if position is not None and about_lanes.iloc[:, position].is_unique:
            names[is_lane] = about_lanes.iloc[:, position]
    matrix = with_header(cells, names, header + 1)
    table = to_table(matrix, replace(hints, orientation="genes_in_rows"), _NAME_COLUMN, ~is_lane[matrix.columns])
    if len(about_lanes) == len(table.samples):
        table.sheet = about_lanes.join(table.sheet, rsuffix="_2")
    n_controls = named(matrix.column(_CODE_CLASS_COLUMN), _CONTROLS).sum()
    if n_controls:
        text = f"{n_controls} probes are positive or negative controls. They count as genes unless in `not_genes`."
        table.note(text, "control_probes")
    return table


def _titles(cells: Cells) -> np.ndarray:
    return cells.text(np.arange(min(len(cells.kinds), _MAX_LANE_ROWS)), 0)
