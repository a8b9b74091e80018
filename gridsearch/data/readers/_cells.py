"""A rectangle of cells, each a number or text, and the fast way to get one from delimited text."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gridsearch.core.errors import InputError
from gridsearch.data.limits import check_values
from gridsearch.data.readers._numbers import EMPTY, END, END_MARK, decimal_mark, parse, translated

_BLOCK = 2**18
_VISIBLE = re.compile(rb"[^\s,;]")
_NOT_A_TABLE = (
    "It is not a table: a quotation mark is never closed, or a cell is huge or holds control characters. "
    "Correct it, or save it as 'CSV UTF-8'."
)


@dataclass(frozen=True)
class Cells:
    """The contents of a table before anything is known of its layout.

    Attributes
    ----------
    values, kinds : rows × columns; the number (else NaN) and the kind of each cell.
    text_at : the text of the cells at paired rows and columns, as written.
    lengths : how many cells each row really has.
    first_line : the line of the file that the first row is on.
    ends_with_newline : False where the last line is unfinished, as in a file that was cut short.
    """

    values: np.ndarray
    kinds: np.ndarray
    text_at: Callable[[np.ndarray, np.ndarray], np.ndarray]
    lengths: np.ndarray
    first_line: int = 1
    ends_with_newline: bool = True

    @property
    def width(self) -> int:
        return self.kinds.shape[1]

    def row(self, position: int) -> np.ndarray:
        """The text of a whole row."""
        return self.text(position, np.arange(self.width))

    def text(self, rows: Any, columns: Any) -> np.ndarray:
        """The text where rows and columns cross. A single row or column gives one dimension."""
        shape = np.shape(rows) + np.shape(columns)
        if 0 in shape:
            return np.empty(shape, object)
        return self.text_at(np.repeat(rows, np.size(columns)), np.tile(columns, np.size(rows))).reshape(shape)


def block(matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Part of a matrix, by rising positions; a view where they have no gaps."""
    down, across = (
        slice(at[0], at[-1] + 1) if len(at) and at[-1] - at[0] + 1 == len(at) else at for at in (rows, columns)
    )
    return matrix[down][:, across]


def count_true(mask: np.ndarray, axis: int) -> np.ndarray:
    """``mask.sum(axis)``, several times faster for summing in the narrowest type that holds the count."""
    dtype = np.uint16 if mask.shape[axis] <= np.iinfo(np.uint16).max else np.uint32
    return mask.view(np.uint8).sum(axis=axis, dtype=dtype).astype(int)


def spread(length: int, most: int) -> np.ndarray:
    """At most ``most`` positions, evenly spread."""
    return np.arange(length) if length <= most else np.linspace(0, length - 1, most).astype(np.intp)


def split(text: bytes, separator: str, decimal: str | None = None, first_line: int = 1) -> Cells:
    """Parse delimited text. Thousands of columns are slow in every parser, so all cells become one long column."""
    chunks = _long_column(text, separator)
    quoted = b'"' in text
    edges = np.cumsum([0, *map(len, chunks)])

    def take(positions: np.ndarray) -> np.ndarray:
        texts = np.full(len(positions), "", object)
        owners = np.searchsorted(edges, positions, side="right") - 1
        order = np.argsort(owners, kind="stable")
        bounds = np.searchsorted(owners[order], np.arange(len(edges)))
        for owner in np.flatnonzero(np.diff(bounds)):
            own = order[bounds[owner] : bounds[owner + 1]]
            found = pc.utf8_trim(chunks[owner].take(positions[own] - edges[owner]), " \t\xa0\u200b\ufeff")
            found = pc.replace_substring(found, f"{separator}{END_MARK}{separator}", " ") if quoted else found
            texts[own] = found.to_numpy(zero_copy_only=False)
        return texts

    if decimal is None:
        no_commas = not quoted if separator == "," else separator != ";" and b"," not in text
        decimal = "." if no_commas else decimal_mark(take(spread(edges[-1], 997)).tolist(), separator)
    values, kinds = np.empty(edges[-1]), np.empty(edges[-1], np.uint8)
    for chunk, start in zip(chunks, edges, strict=False):
        values[start : start + len(chunk)], kinds[start : start + len(chunk)] = parse(chunk, decimal)
    ends = np.flatnonzero(kinds == END)
    if not len(ends) or ends[-1] != len(kinds) - 1:
        raise InputError(f"A quotation mark on line {first_line + len(ends)} is never closed. Close or remove it.")
    lengths = np.diff(ends, prepend=-1) - 1
    starts, width = ends - lengths, int(lengths.max())
    if quoted and len(ends) < text.count(b"\n") + (not text.endswith(b"\n")):
        _check_no_swallowed_rows(chunks, separator, ends, width, first_line)
    if (lengths == width).all():
        values, kinds = values.reshape(-1, width + 1), kinds.reshape(-1, width + 1)
    else:
        check_values(len(ends) * width)
        values, kinds = _padded(values, lengths, np.nan), _padded(kinds, lengths, EMPTY)
        kinds[np.arange(len(ends)), lengths] = EMPTY

    def text_at(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return take(np.where(columns < lengths[rows], starts[rows] + columns, -1))

    return Cells(values[:, :width], kinds[:, :width], text_at, lengths, first_line, text.endswith(b"\n"))


def _long_column(text: bytes, separator: str) -> list[pa.Array]:
    mark = separator.encode()
    if len(text) > 2**22:
        check_values(text.count(mark) + 2 * text.count(b"\n"))
    if END_MARK.encode() in text:
        raise InputError("It holds control characters, so it is not a table of text. Save it as 'CSV UTF-8'.")
    long = (text if text.endswith(b"\n") else text + b"\n").replace(b"\n", mark + END_MARK.encode() + mark)
    return _unquote(long, mark) if b'"' in text else _cut(long, mark)


def _cut(long: bytes, mark: bytes) -> list[pa.Array]:
    """Without quotes, the cells are simply what lies between the separators."""
    chunks, start = [], 0
    while start < len(long):
        stop = long.find(mark, start + _BLOCK) + 1 or len(long)
        if stop - start > 2 * _BLOCK:
            raise InputError(_NOT_A_TABLE)
        part = np.frombuffer(long, np.uint8, stop - start, start)
        ends = np.flatnonzero(is_mark := part == mark[0])
        offsets = np.zeros(len(ends) + 1, np.int32)
        np.subtract(ends, np.arange(len(ends)), out=offsets[1:], casting="unsafe")
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(part.compress(~is_mark))]
        chunks.append(pa.Array.from_buffers(pa.string(), len(ends), buffers))
        start = stop
    return chunks


def _unquote(long: bytes, mark: bytes) -> list[pa.Array]:
    import pyarrow.csv

    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(long.translate(bytes.maketrans(mark, b"\n"))),
            pyarrow.csv.ReadOptions(column_names=["cell"], use_threads=False, block_size=2 * _BLOCK),
            pyarrow.csv.ParseOptions(delimiter="\x1f", newlines_in_values=True, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types={"cell": pa.string()}, check_utf8=False),
        )
    except pa.ArrowInvalid:
        raise InputError(_NOT_A_TABLE) from None
    restore = bytes.maketrans(b"\n", mark)
    return [translated(chunk, restore) for chunk in table["cell"].chunks if len(chunk)]


def _check_no_swallowed_rows(chunks: list[pa.Array], separator: str, ends: np.ndarray, width: int, first: int) -> None:
    """A cell may hold line breaks, but one that holds a row's worth of separators comes from a stray quote."""
    column = pa.chunked_array(chunks)
    breaks = pc.count_substring(column, END_MARK).to_numpy()
    inside = pc.count_substring(column, separator).to_numpy() - 2 * breaks
    if len(stray := np.flatnonzero((breaks > 0) & (inside >= max(width - 1, 1)))):
        line = first + np.searchsorted(ends, stray[0])
        raise InputError(f"A quotation mark on line {line} is not closed on that line. Close or remove it.")


def _padded(flat: np.ndarray, lengths: np.ndarray, filler: float) -> np.ndarray:
    matrix = np.full((len(lengths), lengths.max() + 1), filler, flat.dtype)
    matrix[np.arange(matrix.shape[1]) <= lengths[:, None]] = flat
    return matrix


def first_lines(text: bytes, count: int, width: int = 2000) -> list[bytes]:
    """The start of the first lines that are not blank."""
    lines: list[bytes] = []
    position = 0
    while len(lines) < count and (found := _VISIBLE.search(text, position)):
        start = text.rfind(b"\n", 0, found.start()) + 1
        end = text.find(b"\n", found.start())
        position = len(text) if end < 0 else end
        lines.append(text[start : min(position, start + width)])
    return lines
