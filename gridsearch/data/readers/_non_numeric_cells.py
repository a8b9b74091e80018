"""Refusing text where numbers belong."""

import re

import numpy as np

from gridsearch.core.errors import InputError
from gridsearch.data import column_names
from gridsearch.data.readers._cells import block, spread
from gridsearch.data.readers._header import RawTable
from gridsearch.data.readers._hints import Hints
from gridsearch.data.readers._numbers import TEXT

_NEARLY_A_NUMBER = re.compile(
    r"[<>~≤≥$€£(]? ?[-+−]?[\d,]{0,20}[.,]\d+ ?[%*)€-]?|[<>~≤≥] ?\d+|[-+]?\d+ ?[%-]|\(\d+\)|\d+([.,]\d{3})+"
)


def refuse_stray_text(
    table: RawTable, texts: np.ndarray, rows: np.ndarray, columns: np.ndarray, names: np.ndarray
) -> None:
    down, across = np.flatnonzero(rows), np.flatnonzero(columns)
    if (stray := block(texts, down, across)).any():
        row, column = np.unravel_index(stray.argmax(), stray.shape)
        raise _not_a_number(table, down[row], across[column], names)


def refuse_spoilt_numbers(
    table: RawTable, suspects: np.ndarray, crossing: np.ndarray, are_rows: bool, row_names: np.ndarray, hints: Hints
) -> None:
    """A row or column of values such as ``<0.5`` or ``1,5`` must not pass for one of text."""
    suspects, crossing = suspects[spread(len(suspects), 2000)], crossing[spread(len(crossing), 9)]
    down, across = (suspects, crossing) if are_rows else (crossing, suspects)
    is_text = table.cells.kinds[np.ix_(table.rows[down], table.columns[across])] == TEXT
    texts = table.cells.text(table.rows[down], table.columns[across])
    for at, line, marked in zip(suspects, *((texts, is_text) if are_rows else (texts.T, is_text.T)), strict=True):
        if marked.any() and all(map(_NEARLY_A_NUMBER.fullmatch, line[marked])):
            name = (row_names if are_rows else table.names)[[at]]
            excused = column_names.named(name, f"{column_names.ABOUT_SAMPLES}|{column_names.ABOUT_GENES}")
            if not excused[0] and not column_names.among(name, [*hints.about_samples, *hints.dropped_samples])[0]:
                other = crossing[marked.argmax()]
                raise _not_a_number(table, *((at, other) if are_rows else (other, at)), row_names)


def _not_a_number(table: RawTable, row: int, column: int, row_names: np.ndarray) -> InputError:
    text = table.cells.text(table.rows[row], table.columns[column]).item()
    decimal = " If its comma or point is the cause, set `decimal`." if re.fullmatch(r"-?[\d.,]+", text) else ""
    return InputError(
        f"'{text:.40}' in row {table.cells.first_line + table.rows[row]} ({row_names[row]}), column "
        f"'{table.names[column]}', is not a number. Correct it or leave the cell empty; what is not a gene or not a "
        f"sample can go in `not_genes` or `drop_samples`.{decimal}"
    )
