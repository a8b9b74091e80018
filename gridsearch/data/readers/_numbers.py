"""Which cells of text are numbers, and their values."""

import re
import string

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gridsearch.core.errors import InputError
from gridsearch.data.column_names import MISSING

NUMBER, EMPTY, ABSENT, TEXT, END = range(5)
END_MARK = "\x1e"  # a cell that stands for the end of a line

_PLAIN = r"^[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|(?i:inf|infinity))$"
_GROUPED = r"^[+-]?[1-9]\d{0,2}([, '’\x{a0}\x{202f}]\d{3})+(\.\d*)?$"
_SWAP_MARKS = bytes.maketrans(b",.", b".,")
_NO_VALUE = [*MISSING, "none", "nd", "n.d.", "-", "--", "---", "–", "—", ".", ","]

# What a cell's first character settles. NUMBER stands for "look closer".
_BY_START = np.zeros(256, np.uint8)
_BY_START[[ord(letter) for letter in string.ascii_letters if letter.lower() not in "imn"]] = TEXT
_BY_START[ord(END_MARK)] = END


def has_fraction(values: np.ndarray) -> np.ndarray:
    return values > np.floor(values)


def translated(cells: pa.Array, table: bytes) -> pa.Array:
    """The same cells with some ASCII characters exchanged."""
    _, offsets, data = cells.buffers()
    changed = pa.py_buffer(data.to_pybytes().translate(table))
    return pa.Array.from_buffers(pa.string(), len(cells), [None, offsets, changed], offset=cells.offset)


def parse(cells: pa.Array, decimal: str = ".") -> tuple[np.ndarray, np.ndarray]:
    """The value and the kind of each cell. Arrow converts in one go all that hold only characters of numbers."""
    if not len(cells):
        return np.empty(0), np.empty(0, np.uint8)
    if decimal == ",":
        cells = translated(cells, _SWAP_MARKS)
    _, offset_buffer, data_buffer = cells.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, len(cells) + 1)
    data = np.frombuffer(data_buffer, np.uint8, offsets[-1])
    odd = np.flatnonzero((data > ord("9")) | (data < ord("-")) | (data == ord("/")))
    odd = odd[(data[odd] | 32 != ord("e")) & (data[odd] != ord("+"))]
    plain = offsets[1:] != offsets[:-1]
    plain[np.searchsorted(offsets, odd.astype(np.int32), side="right") - 1] = False
    validity = pa.py_buffer(np.packbits(plain, bitorder="little"))
    try:
        numbers = pa.Array.from_buffers(pa.string(), len(cells), [validity, offset_buffer, data_buffer])
        values = np.frombuffer(numbers.cast(pa.float64()).buffers()[1], np.float64, len(cells))
        values = values if values.flags.writeable else values.copy()
    except pa.ArrowInvalid:  # such as a date or a dash
        return _parse_carefully(cells)
    kinds = np.zeros(len(cells), np.uint8)
    others = np.flatnonzero(~plain)
    first = data.take(offsets[others], mode="clip") if len(data) else np.zeros(len(others), np.uint8)
    values[others], kinds[others] = np.nan, np.where(offsets[others + 1] > offsets[others], _BY_START[first], EMPTY)
    if len(others := others[kinds[others] == NUMBER]):
        distinct = cells.take(others).dictionary_encode()
        which = distinct.indices.to_numpy()
        other_values, other_kinds = _parse_carefully(distinct.dictionary)
        values[others], kinds[others] = other_values[which], other_kinds[which]
    return values, kinds


def _parse_carefully(cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    texts = pc.replace_substring(pc.utf8_trim(cells, " \t\xa0\u200b\ufeff\"'"), "−", "-")
    if pc.any(grouped := pc.match_substring_regex(texts, _GROUPED)).as_py():
        texts = pc.if_else(grouped, pc.replace_substring_regex(texts, r"[^\d.+-]", ""), texts)
    is_number = pc.match_substring_regex(texts, _PLAIN)
    values = pc.if_else(is_number, texts, "nan").cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)
    kinds = np.full(len(cells), TEXT, np.uint8)
    for kind, found in (
        (NUMBER, is_number),
        (ABSENT, pc.is_in(pc.ascii_lower(texts), pa.array(_NO_VALUE))),
        (EMPTY, pc.equal(texts, "")),
        (END, pc.equal(cells, END_MARK)),
    ):
        kinds[found.to_numpy(zero_copy_only=False)] = kind
    return values, kinds


def decimal_mark(sample: list[str], separator: str) -> str:
    """The decimal mark that a sample of cells shows. ``1,234`` alone shows none."""
    text = "\n".join(cell for cell in sample if len(cell) < 40)
    if "," not in text and separator != ";":
        return "."
    commas = re.findall(r"(?m)^ *[-+−]?[\d. \xa0\u202f]*,\d+(?:[eE][-+]?\d+)? *$", text)
    points = re.findall(r"(?m)^ *[-+−]?[\d, ]*\.\d+(?:[eE][-+]?\d+)? *$", text)
    unclear = re.compile(r" *[-+−]?[1-9]\d{0,2}[.,]\d{3} *").fullmatch
    for_comma, for_point = (sum(not unclear(cell) for cell in cells) for cells in (commas, points))
    for_comma += len(re.findall(r"(?m)^[-+]?\d{1,3}(?:\.\d{3}){2,}$", text))
    for_point += len(re.findall(r"(?m)^[-+]?\d{1,3}(?:,\d{3}){2,}$", text)) - sum(
        cell.count(",") > 1 for cell in commas
    )
    if for_comma != for_point:
        return "," if for_comma > for_point else "."
    # A decimal mark would be in nearly every cell; a thousands mark is absent from the small whole numbers.
    wholes = len(re.findall(r"(?m)^-?[1-9]\d{0,2}$", text))
    marked, mark = (commas, ",") if len(commas) > len(points) else (points, ".")
    if not marked or (mark == "." and wholes < len(marked) / 4):
        return "."
    if separator == ";" and wholes < len(marked) / 4:
        return ","
    if separator == ",":
        return "." if wholes >= len(marked) / 4 or len(marked) < len(sample) / 4 else _ambiguous(marked[0])
    return _ambiguous(marked[0])


def _ambiguous(cell: str) -> str:
    raise InputError(
        f"The mark in '{cell}' could set off decimals or thousands. "
        'Say which mark the decimals have: decimal = "," or decimal = ".".'
    )
