"""Refusing text where numbers belong."""

import re

import numpy as np

from gridsearch.core.errors import InputError
from gridsearch.data import column_names
from gridsearch.data.probing import spread
from gridsearch.data.readers._cells import block
from gridsearch.data.readers._genes_and_samples import Axis
from gridsearch.data.readers._hints import Hints
from gridsearch.data.readers._numbers import TEXT
from gridsearch.data.readers._raw_table import RawTable

_NEARLY_A_NUMBER = re.compile(
    r"[<>~≤≥$€£(]? ?[-+−]?[\d,]{0,20}[.,]\d+ ?[%*)€-]?|[<>~≤≥] ?\d+|[-+]?\d+ ?[%-]|\(\d+\)|\d+([.,]\d{3})+"
)
_NO_AMPLIFICATION = re.compile(r"(?i)undet(ermined|ected|\.)?|no ?(c[tq]|amp(lification)?)")
_BELOW_DETECTION = re.compile(r"(?i)(<|below) ?(l?lo[dq]|dl)|bdl|blq|not detected")
_LINES_PROBED = 2000
_CELLS_PROBED = 9  # of each such row or column


def check_no_stray_text(
    table: RawTable, is_text_cell: np.ndarray, is_row: np.ndarray, is_column: np.ndarray, row_names: np.ndarray
) -> None:
    """No cell among the values may hold text."""
    rows, columns = np.flatnonzero(is_row), np.flatnonzero(is_column)
    stray = block(is_text_cell, rows, columns)
    if stray.any():
        row, column = np.unravel_index(stray.argmax(), stray.shape)
        raise _not_a_number(table, rows[row], columns[column], row_names)


def check_no_spoilt_numbers(
    table: RawTable, axis: Axis, crossing: np.ndarray, row_names: np.ndarray, hints: Hints
) -> None:
    """A row or column of values such as ``<0.5``, ``1,5`` or ``Undetermined`` must not pass for one of text."""
    suspects = np.flatnonzero(axis.is_text & ~axis.set_apart)
    suspects = suspects[spread(len(suspects), _LINES_PROBED)]
    crossing = crossing[spread(len(crossing), _CELLS_PROBED)]
    rows, columns = (suspects, crossing) if axis.is_rows else (crossing, suspects)
    is_text = table.cells.kinds[np.ix_(table.rows[rows], table.columns[columns])] == TEXT
    texts = table.cells.text(table.rows[rows], table.columns[columns])
    if not axis.is_rows:
        texts, is_text = texts.T, is_text.T
    for position, line, marked in zip(suspects, texts, is_text, strict=True):
        is_spoilt = marked.any() and all(map(_stands_for_a_number, line[marked]))
        if is_spoilt and not _is_metadata(axis.names[[position]], hints):
            other = crossing[marked.argmax()]
            row, column = (position, other) if axis.is_rows else (other, position)
            raise _not_a_number(table, row, column, row_names)


def _stands_for_a_number(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in (_NEARLY_A_NUMBER, _NO_AMPLIFICATION, _BELOW_DETECTION))


def _is_metadata(name: np.ndarray, hints: Hints) -> bool:
    by_name = column_names.named(name, f"{column_names.ABOUT_SAMPLES}|{column_names.ABOUT_GENES}")
    return bool(by_name[0] or column_names.among(name, [*hints.about_samples, *hints.dropped_samples])[0])


def _not_a_number(table: RawTable, row: int, column: int, row_names: np.ndarray) -> InputError:
    text = table.cells.text(table.rows[row], table.columns[column]).item()
    return InputError(
        f"'{text:.40}' in row {table.cells.first_line + table.rows[row]} ({row_names[row]}), column "
        f"'{table.names[column]}', is not a number. {_remedy(text)}"
    )


def _remedy(text: str) -> str:
    keep_signal = "Do not empty such cells: they would be imputed as typical values, which erases the signal."
    if _NO_AMPLIFICATION.fullmatch(text):
        return f"It means no amplification, so put the run's cycle limit (usually 40) in its place. {keep_signal}"
    if _BELOW_DETECTION.fullmatch(text):
        return f"It means a very low value, so put the limit of detection in its place. {keep_signal}"
    remedy = (
        "Correct it or leave the cell empty; what is not a gene or not a sample can go in `not_genes` or "
        "`drop_samples`."
    )
    if re.fullmatch(r"-?[\d.,]+", text):
        return f"{remedy} If its comma or point is the cause, set `decimal`."
    return remedy
