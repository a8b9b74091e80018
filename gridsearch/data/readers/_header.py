"""Finding the header and the body of a table among titles, comments and blank rows."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from gridsearch.core.errors import InputError
from gridsearch.core.text import counted
from gridsearch.data import column_names
from gridsearch.data.dataset import Finding
from gridsearch.data.readers._cells import Cells, block, spread
from gridsearch.data.readers._hints import Hints
from gridsearch.data.readers._numbers import EMPTY, NUMBER, TEXT, has_fraction


@dataclass
class RawTable:
    """The body of a table, as rows and columns of ``cells``, and the name of each column ("" where it has none)."""

    cells: Cells
    rows: np.ndarray
    columns: np.ndarray
    names: np.ndarray
    has_header: bool = True
    findings: list[Finding] = field(default_factory=list)
    n_index: int = 0  # leading columns that were a DataFrame's index

    def column(self, position: int, most: int | None = None) -> np.ndarray:
        rows = self.rows if most is None else self.rows[spread(len(self.rows), most)]
        return self.cells.text(rows, self.columns[position])

    def frame(self) -> pd.DataFrame:
        """Every cell as text."""
        names = [name or f"column_{number + 1}" for number, name in enumerate(self.names)]
        return text_frame(self.cells.text(self.rows, self.columns), np.array(names, object))


def text_frame(texts: np.ndarray, names: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(texts, columns=pd.Index(column_names.unique(names), dtype=object), dtype=object)


def under(cells: Cells, names: np.ndarray, first_row: int, strict: bool = True) -> RawTable:
    """The table from ``first_row`` on, under these names. With ``strict``, a row that ends early is an error."""
    names = np.concatenate([names, np.full(max(cells.kinds.shape[1] - len(names), 0), "", object)])
    filled = cells.kinds[first_row:] != EMPTY
    rows = first_row + np.flatnonzero(filled.any(axis=1))
    if not len(rows):
        raise InputError("It has no rows of data under a header. Check that this is the right file, and whole.")
    rows = _without_remarks(cells, rows)
    width = max(int(np.flatnonzero(names != "").max(initial=-1)) + 1, 0)
    used = (block(cells.kinds, rows, np.arange(cells.kinds.shape[1])) != EMPTY).sum(axis=0, dtype=np.int32)
    if 0 < width < len(used) and 0 < used[width:].max() <= len(rows) / 2:
        row = rows[(cells.kinds[rows, width:] != EMPTY).any(axis=1).argmax()]
        raise InputError(
            f"Line {cells.first_line + row} has more cells than the {width:,} columns. "
            "Remove the extra cells, or put quotes around text that holds the separator."
        )
    # Spreadsheets drop empty cells from the ends of rows, which is harmless under columns of text.
    numeric = np.flatnonzero((cells.kinds[rows[spread(len(rows), 20)]] == NUMBER).any(axis=0))
    needed = max(int(numeric.max(initial=0)) + 1, width if width > len(used) else 0)
    if width > len(used) or (strict and (cells.lengths[rows] < needed).any()):
        row = rows[(cells.lengths[rows] < needed).argmax()]
        if strict:
            raise InputError(
                f"Line {cells.first_line + row} has {counted(cells.lengths[row], 'cell')} for "
                f"{max(width, needed):,} columns. Complete or remove it; the file may be cut short."
            )
    columns = np.flatnonzero((used > 0) | (names[: len(used)] != ""))
    return RawTable(cells, rows, columns, names[columns])


def _without_remarks(cells: Cells, rows: np.ndarray) -> np.ndarray:
    """Drop comments anywhere, and lone sentences such as a footer."""
    starts_with_text = rows[cells.kinds[rows, 0] == TEXT]
    rest = block(cells.kinds, starts_with_text, np.arange(1, cells.kinds.shape[1]))
    lone = starts_with_text[(rest != EMPTY).sum(axis=1, dtype=np.int32) <= rest.shape[1] // 4]
    alone = (cells.kinds[lone, 1:] == EMPTY).all(axis=1) & (cells.kinds.shape[1] > 1)
    remarks = [
        row
        for row, text, by_itself in zip(lone, cells.text(lone, 0), alone, strict=True)
        if re.match(r"#(\s|$)|//", text) or (by_itself and re.search(r"^[#!%]|\S\s+\S+\s+\S|:\s", text))
    ]
    return np.setdiff1d(rows, remarks) if 0 < len(remarks) < len(rows) else rows


def find_header(cells: Cells, hints: Hints, strict: bool = True) -> RawTable:
    """Skip titles, and decide whether the first full row names the columns."""
    filled = cells.kinds != EMPTY
    counts = filled.sum(axis=1, dtype=np.int32)
    if not counts.any():
        raise InputError("It is empty. Check that this is the right file.")
    usual = np.median(counts[counts > 0][-200:])
    full = np.flatnonzero(counts >= max(0.55 * usual, min(usual, 2)))
    top = int(full[0])
    columns = np.arange(cells.kinds.shape[1])
    above = np.flatnonzero(filled[:top, 1:].any(axis=1))  # rows between hold the ids of genes without a value
    if len(above) and usual <= 2 and counts[above[-1]] == 1 and filled[above[-1] + 1 : top, 0].all():
        top = int(above[-1])  # one sample, under an empty corner
    elif not strict:
        top = _past_titles(cells, full, counts)
    names = cells.text(top, columns)
    if not (hints.header if hints.header is not None else _is_header(cells, top, names, hints, strict)):
        if top and len(columns) == 2 and re.fullmatch(r"[\w.]+", name := cells.text(top - 1, 0).item()) and not strict:
            return under(cells, np.array(["", name], object), top, strict)  # R's header over row names and one column
        gappy = np.flatnonzero((cells.kinds[:top] == NUMBER).sum(axis=1) > 2)  # rows of data, not titles
        table = under(cells, np.empty(0, object), int(gappy.min(initial=top)), strict)
        table.has_header = False
        if hints.header is None:
            text = "The first row was read as data, not as a header. If it is one, set header = true."
            table.findings.append(Finding("note", text))
        return table
    above = _above_header(cells, full, names) if strict else full[:0]
    if len(above):
        top = int(full[len(above)])
        names = cells.text(top, columns)
    last = int(np.flatnonzero(filled[top])[-1])
    lacks_corner = last + 1 < len(columns) and filled[top + 1 :, last + 1].sum() > (counts[top + 1 :] > 0).sum() / 2
    if (
        lacks_corner
        and names[0]
        and not filled[:, last + 2 :].any()
        and (cells.lengths[top] == last + 1 or not _names_ids(names[:1]))
        and not ((cells.kinds[top + 1 :, last + 1] == TEXT).any() and _names_ids(names[:1]))
    ):
        names = np.concatenate([[""], names[:-1]])  # R writes no name above its row names
    names[0] = names[0].lstrip("# ") or names[0]
    table = under(cells, names, top + 1, strict)
    _drop_repeated_headers(table, top)
    table.rows = np.concatenate([above, table.rows])
    return table


def _above_header(cells: Cells, full: np.ndarray, first: np.ndarray) -> np.ndarray:
    """Rows of facts, such as classes, whose values repeat and under which a row of distinct names follows."""
    for count, row in enumerate(full[:10]):
        if count and (cells.kinds[row] == NUMBER).mean() > 0.2:
            break
        names = cells.text(row, np.arange(min(len(first), 200))) if count else first[:200]
        if len(set(names.tolist())) > 0.7 * len(names):
            return full[:count]
    return full[:0]


def _past_titles(cells: Cells, full: np.ndarray, counts: np.ndarray) -> int:
    """In a narrow sheet a title with a comma looks like a row, but a longer row of column names follows it."""
    for row in full[1:6]:
        if counts[row] > counts[full[0]] and not (cells.kinds[row] == NUMBER).any():
            names = cells.text(row, np.arange(counts[row]))
            if column_names.named(names, f"{column_names.SAMPLE_ID}|{column_names.LABEL}|{column_names.GENE_ID}").any():
                return int(row)
    return int(full[0])


def _drop_repeated_headers(table: RawTable, top: int) -> None:
    """Files that were joined end to end repeat their header."""
    cells, probe = table.cells, table.columns[spread(len(table.columns), 8)]
    alike = table.rows[(block(cells.kinds, table.rows, probe) == cells.kinds[top, probe]).all(axis=1)]
    if (cells.kinds[top, probe] != NUMBER).all() and 0 < len(alike) < len(table.rows):
        repeats = alike[(cells.text(alike, probe) == cells.text(top, probe)).all(axis=1)]
        table.rows = np.setdiff1d(table.rows, repeats)


def _names_ids(names: np.ndarray) -> bool:
    return bool(
        column_names.named(
            names, f"{column_names.SAMPLE_ID}|{column_names.GENE_ID}|{column_names.SYMBOL}|{column_names.PATIENT}"
        ).any()
    )


def _is_header(cells: Cells, top: int, names: np.ndarray, hints: Hints, numbers_expected: bool) -> bool:
    first, body = cells.kinds[top], cells.kinds[top + 1 : top + 200]
    if not numbers_expected:
        return not _reads_like_a_sample(cells, top, names)
    if not (first == NUMBER).any():
        return True
    if names[0] in hints.known_genes and first[0] == TEXT and (body[:, 0] == TEXT).all():
        return False
    numeric = (body == NUMBER).sum(axis=0) > (body == TEXT).sum(axis=0)
    words = names[first == TEXT]
    if (
        (first[numeric] == TEXT).any()
        or (first[0] == EMPTY and (body[:, 0] != EMPTY).any())
        or _names_ids(words)
        or column_names.named(words, column_names.LABEL).any()
        or column_names.among(words, hints.about_samples).any()
    ):
        return True
    numbers = cells.values[top, first == NUMBER]
    if has_fraction(numbers).any() or numbers.min() < 0 or len(np.unique(numbers)) < len(numbers):
        return False
    below = cells.values[top + 1 : top + 20, first == NUMBER]
    rising = len(numbers) > 7 and bool((numbers[1:] > numbers[:-1]).all())
    listed = any(
        all(column_names.loose_id(name) in ids for name in names[first == NUMBER][:50]) for ids in hints.sheet_ids
    )
    shorter = len(body) > 0 and cells.lengths[top] == cells.lengths[top + 1] - 1
    return rising or shorter or (len(numbers) > 2 and (listed or bool(has_fraction(below).any())))


def _reads_like_a_sample(cells: Cells, top: int, names: np.ndarray) -> bool:
    """Whether a sheet's first row is data: it starts like the ids below, and a value recurs in its column."""
    rows = np.arange(top + 1, min(top + 500, len(cells.kinds)))
    if not len(rows) or _names_ids(names) or column_names.named(names, column_names.LABEL).any():
        return False
    below = cells.text(rows, np.arange(min(len(names), 5)))
    recurs = ((below == names[:5]) & (below != "")).any()
    return bool(recurs and (len(names) == 1 or re.search(r"\d", names[0])))
