"""Splitting delimited text into cells. Thousands of columns are slow in every parser, so all become one column.

That long column is kept in blocks, with a cell of ``END_MARK`` for each line end. Arrow and NumPy release the GIL,
so the blocks of a large file are cut and parsed on several cores.
"""

import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gridsearch.core.errors import InputError
from gridsearch.data.limits import check_values
from gridsearch.data.probing import spread
from gridsearch.data.readers._cells import Cells
from gridsearch.data.readers._numbers import EMPTY, END, END_MARK, decimal_mark, parse, translated

Item = TypeVar("Item")
Result = TypeVar("Result")

_BLOCK = 2**18  # bytes; small enough to stay in the processor's cache
_MIN_BLOCKS_FOR_THREADS = 8
_MAX_THREADS = 4
_CELLS_PROBED_FOR_DECIMALS = 997  # a prime, so as not to fall into step with the columns
_PADDING = " \t\xa0\u200b\ufeff"
_QUOTE = ord('"')
_VISIBLE = re.compile(rb"[^\s,;]")
_NOT_A_TABLE = (
    "It is not a table: a quotation mark is never closed, or a cell is huge or holds control characters. "
    "Correct it, or save it as 'CSV UTF-8'."
)


def split(text: bytes, separator: str, decimal: str | None = None, first_line: int = 1) -> Cells:
    """Parse delimited text."""
    column = _LongColumn(text, separator)
    values, kinds = column.parse(decimal or _decimal_mark(text, column))
    ends = np.flatnonzero(kinds == END)
    if not len(ends) or ends[-1] != len(kinds) - 1:
        raise InputError(f"A quotation mark on line {first_line + len(ends)} is never closed. Close or remove it.")
    lengths = np.diff(ends, prepend=-1) - 1
    starts = ends - lengths
    width = int(lengths.max())
    ends_with_newline = text.endswith(b"\n")
    if column.may_hold_separators and len(ends) < text.count(b"\n") + int(not ends_with_newline):
        _check_no_swallowed_rows(column, ends, width, first_line)
    if (lengths == width).all():
        values = values.reshape(-1, width + 1)
        kinds = kinds.reshape(-1, width + 1)
    else:
        check_values(len(ends) * width)
        values = _padded(values, lengths, np.nan)
        kinds = _padded(kinds, lengths, EMPTY)
        kinds[np.arange(len(ends)), lengths] = EMPTY

    def text_at(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return column.take(np.where(columns < lengths[rows], starts[rows] + columns, -1))

    return Cells(values[:, :width], kinds[:, :width], text_at, lengths, first_line, ends_with_newline)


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


class _LongColumn:
    """All cells of a text, row after row."""

    def __init__(self, text: bytes, separator: str) -> None:
        mark = separator.encode()
        _check_size(text, mark)
        if END_MARK.encode() in text:
            raise InputError("It holds control characters, so it is not a table of text. Save it as 'CSV UTF-8'.")
        terminated = text if text.endswith(b"\n") else text + b"\n"
        joined = terminated.replace(b"\n", mark + END_MARK.encode() + mark)
        blocks = _cut(joined, mark)
        self.separator = separator
        self.may_hold_separators = blocks is None
        self.blocks = _unquote(joined, mark) if blocks is None else blocks
        self.edges = np.cumsum([0, *map(len, self.blocks)])

    def take(self, positions: np.ndarray) -> np.ndarray:
        """The text of the cells at these positions; "" at -1."""
        texts = np.full(len(positions), "", object)
        block_numbers = np.searchsorted(self.edges, positions, side="right") - 1
        order = np.argsort(block_numbers, kind="stable")
        bounds = np.searchsorted(block_numbers[order], np.arange(len(self.edges)))
        found = [
            self.blocks[number].take(positions[order[bounds[number] : bounds[number + 1]]] - self.edges[number])
            for number in np.flatnonzero(np.diff(bounds))
        ]
        cells = pc.utf8_trim(pa.chunked_array(found, pa.string()), _PADDING)
        if self.may_hold_separators:
            cells = pc.replace_substring(cells, f"{self.separator}{END_MARK}{self.separator}", " ")
        texts[order[bounds[0] :]] = cells.to_numpy()
        return texts

    def parse(self, decimal: str) -> tuple[np.ndarray, np.ndarray]:
        """The value and the kind of each cell."""
        values = np.empty(self.edges[-1])
        kinds = np.empty(self.edges[-1], np.uint8)

        def parse_block(number: int) -> None:
            span = slice(self.edges[number], self.edges[number + 1])
            values[span], kinds[span] = parse(self.blocks[number], decimal)

        _map_blocks(parse_block, range(len(self.blocks)))
        return values, kinds


def _map_blocks(function: Callable[[Item], Result], blocks: Sequence[Item]) -> list[Result]:
    n_threads = min(pa.cpu_count(), _MAX_THREADS)
    if n_threads == 1 or len(blocks) < _MIN_BLOCKS_FOR_THREADS:
        return [function(block) for block in blocks]
    with ThreadPoolExecutor(n_threads) as pool:
        return list(pool.map(function, blocks))


def _check_size(text: bytes, mark: bytes) -> None:
    try:
        check_values(2 * len(text))  # an upper bound, which mostly spares the counting
    except InputError:
        check_values(text.count(mark) + 2 * text.count(b"\n"))


def _decimal_mark(text: bytes, column: _LongColumn) -> str:
    if column.separator == "," and not column.may_hold_separators:
        return "."
    if column.separator != ";" and b"," not in text:
        return "."
    probed = column.take(spread(column.edges[-1], _CELLS_PROBED_FOR_DECIMALS))
    return decimal_mark(probed.tolist(), column.separator)


def _cut(joined: bytes, mark: bytes) -> list[pa.Array] | None:
    """The cells between the separators; None where quotes do more than wrap whole cells."""
    has_quotes = b'"' in joined
    parts = []
    start = 0
    while start < len(joined):
        stop = joined.find(mark, start + _BLOCK) + 1 or len(joined)
        if stop - start > 2 * _BLOCK:
            raise InputError(_NOT_A_TABLE)
        parts.append(np.frombuffer(joined, np.uint8, stop - start, start))
        start = stop
    needs_parser = False

    def cut_block(part: np.ndarray) -> pa.Array | None:
        nonlocal needs_parser
        block = None if needs_parser else _cut_block(part, mark[0], has_quotes)
        if block is None:
            needs_parser = True
        return block

    blocks = _map_blocks(cut_block, parts)
    return None if needs_parser else blocks


def _cut_block(part: np.ndarray, mark: int, has_quotes: bool) -> pa.Array | None:
    is_dropped = part == mark
    ends = np.flatnonzero(is_dropped)
    n_dropped_before = np.arange(len(ends))
    if has_quotes:
        quotes = np.flatnonzero(part == _QUOTE)
        quoted_cells = _wrapped_cells(quotes, ends)
        if quoted_cells is None:
            return None
        is_dropped[quotes] = True
        n_dropped_before += 2 * np.bincount(quoted_cells, minlength=len(ends)).cumsum()
    offsets = np.zeros(len(ends) + 1, np.int32)
    np.subtract(ends, n_dropped_before, out=offsets[1:], casting="unsafe")
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(part.compress(~is_dropped))]
    return pa.Array.from_buffers(pa.string(), len(ends), buffers)


def _wrapped_cells(quotes: np.ndarray, ends: np.ndarray) -> np.ndarray | None:
    """The cell that each pair of quotes wraps; None unless every pair is the first and last byte of one."""
    if len(quotes) % 2:
        return None
    opening, closing = quotes[0::2], quotes[1::2]
    cells = np.searchsorted(ends, opening)
    starts = np.where(cells > 0, ends[cells - 1] + 1, 0)
    return cells if np.array_equal(opening, starts) and np.array_equal(closing + 1, ends[cells]) else None


def _unquote(joined: bytes, mark: bytes) -> list[pa.Array]:
    """Let Arrow's parser see to the quotes, with each cell on a line of its own."""
    import pyarrow.csv

    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(joined.translate(bytes.maketrans(mark, b"\n"))),
            pyarrow.csv.ReadOptions(column_names=["cell"], use_threads=False, block_size=2 * _BLOCK),
            pyarrow.csv.ParseOptions(delimiter="\x1f", newlines_in_values=True, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types={"cell": pa.string()}, check_utf8=False),
        )
    except pa.ArrowInvalid:
        raise InputError(_NOT_A_TABLE) from None
    restore = bytes.maketrans(b"\n", mark)
    return [translated(chunk, restore) for chunk in table["cell"].chunks if len(chunk)]


def _check_no_swallowed_rows(column: _LongColumn, ends: np.ndarray, width: int, first_line: int) -> None:
    """A cell may hold line breaks, but one that holds a row's worth of separators comes from a stray quote."""
    cells = pa.chunked_array(column.blocks)
    n_breaks = pc.count_substring(cells, END_MARK).to_numpy()
    n_separators = pc.count_substring(cells, column.separator).to_numpy() - 2 * n_breaks
    stray = np.flatnonzero((n_breaks > 0) & (n_separators >= max(width - 1, 1)))
    if len(stray):
        line = first_line + np.searchsorted(ends, stray[0])
        raise InputError(f"A quotation mark on line {line} is not closed on that line. Close or remove it.")


def _padded(flat: np.ndarray, lengths: np.ndarray, filler: float) -> np.ndarray:
    matrix = np.full((len(lengths), lengths.max() + 1), filler, flat.dtype)
    matrix[np.arange(matrix.shape[1]) <= lengths[:, None]] = flat
    return matrix
