"""Orange's tables: three header rows (names, types, flags), or one with prefixes such as ``cD#class``."""

import re
from dataclasses import replace

import numpy as np

from gridsearch.data.column_names import named
from gridsearch.data.probing import spread
from gridsearch.data.readers._cells import Cells
from gridsearch.data.readers._hints import Hints
from gridsearch.data.readers._layout import to_table
from gridsearch.data.readers._numbers import EMPTY, NUMBER
from gridsearch.data.readers._raw_table import with_header
from gridsearch.data.table import Table

_CONTINUOUS = "c|continuous|numeric"
_FLAGS = r"(class|c|meta|m|ignore|i|weight|w)(\s.*)?"
_PREFIX = re.compile(r"([cmi]?[CDST]?)#(.+)")
_FULL_HEADER_ROWS = 3  # names, types and flags
_ROWS_PROBED = 20
_COLUMNS_PROBED = 20
_MAX_FILLED_IN_TITLE = 0.5  # of the cells of a full row
_MIN_CONTINUOUS = 0.3  # of the types, unless a column is flagged as the class
_MIN_VALID = 0.8  # of the types, and of the flags


def _header_rows(cells: Cells) -> np.ndarray:
    """Up to three rows before the first numbers, titles and blank ones aside."""
    top = cells.kinds[:_ROWS_PROBED]
    n_filled = (top != EMPTY).sum(axis=1)
    is_past_titles = np.logical_or.accumulate(n_filled > n_filled.max(initial=0) * _MAX_FILLED_IN_TITLE)
    rows = np.flatnonzero(is_past_titles & (n_filled > 0))[:3]
    has_numbers = (top[rows[1:]] == NUMBER).any(axis=1)
    return rows[: 1 + has_numbers.argmax()] if has_numbers.any() else rows


def recognises(cells: Cells) -> bool:
    rows = _header_rows(cells)
    probe = spread(cells.width, _COLUMNS_PROBED)
    if len(rows) < 2:
        return any(re.match(r"(?:[cm][CDST]|c|[CD])#.", name) for name in cells.text(rows, probe).ravel())
    types = cells.text(rows[1], probe)
    known = named(types, rf"{_CONTINUOUS}|[dst]|discrete|string|time|.*\s.*|")
    flags = cells.text(rows[2:], probe).ravel()
    flagged = named(flags, f"({_FLAGS})?|.*=.*")
    declared = named(types, _CONTINUOUS).mean() > _MIN_CONTINUOUS or "class" in flags.tolist()
    return bool(declared and known.mean() > _MIN_VALID and flagged.sum() >= _MIN_VALID * len(flagged))


def read(cells: Cells, hints: Hints) -> Table:
    rows = _header_rows(cells)
    names = cells.row(rows[0])
    prefixed = [_PREFIX.fullmatch(name) for name in names]
    if len(rows) == 1:
        names = np.array([found[2] if found else name for found, name in zip(prefixed, names, strict=True)], object)
        prefixes = [found[1] if found else "" for found in prefixed]
        about = np.array([prefix not in ("", "C") for prefix in prefixes])
        is_class = np.array(["c" in prefix for prefix in prefixes])
    else:
        types = cells.row(rows[1])
        flags = cells.row(rows[2]) if len(rows) == _FULL_HEADER_ROWS else [""] * cells.width
        about = ~named(types, f"{_CONTINUOUS}|") | named(flags, _FLAGS)
        is_class = named(flags, r"(class|c)(\s.*)?")
    matrix = with_header(cells, names, rows[-1] + 1)
    table = to_table(matrix, replace(hints, orientation="samples_in_rows"), about=about[matrix.columns])
    if is_class.any():
        table.defaults["label"] = names[is_class.argmax()]
    return table
