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

_CASE_BIT = 32  # set in small letters

_MAX_NUMBER_LENGTH = 39
_WITH_COMMA = re.compile(r"(?m)^ *[-+−]?[\d. \xa0\u202f]*,\d+(?:[eE][-+]?\d+)? *$")
_WITH_POINT = re.compile(r"(?m)^ *[-+−]?[\d, ]*\.\d+(?:[eE][-+]?\d+)? *$")
_EITHER_WAY = re.compile(r" *[-+−]?[1-9]\d{0,2}[.,]\d{3} *")
_MILLIONS_WITH_POINTS = re.compile(r"(?m)^[-+]?\d{1,3}(?:\.\d{3}){2,}$")
_MILLIONS_WITH_COMMAS = re.compile(r"(?m)^[-+]?\d{1,3}(?:,\d{3}){2,}$")
_BELOW_THOUSAND = re.compile(r"(?m)^-?[1-9]\d{0,2}$")
_FEW = 1 / 4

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
    odd = odd[((data[odd] | _CASE_BIT) != ord("e")) & (data[odd] != ord("+"))]
    odd_cells = np.searchsorted(offsets, odd.astype(np.int32), side="right") - 1
    is_plain = offsets[1:] != offsets[:-1]
    is_plain[odd_cells] = False
    validity = pa.py_buffer(np.packbits(is_plain, bitorder="little"))
    try:
        numbers = pa.Array.from_buffers(pa.string(), len(cells), [validity, offset_buffer, data_buffer])
        values = np.frombuffer(numbers.cast(pa.float64()).buffers()[1], np.float64, len(cells))
    except pa.ArrowInvalid:  # such as a date or a dash
        return _parse_carefully(cells)
    values = np.require(values, requirements="W")
    kinds = np.zeros(len(cells), np.uint8)
    others = np.flatnonzero(~is_plain)
    values[others] = np.nan
    kinds[others] = EMPTY
    filled = others[offsets[others + 1] > offsets[others]]
    kinds[filled] = _BY_START[data[offsets[filled]]]
    kinds[odd_cells[data[odd] == ord("_")]] = TEXT  # spares probe ids such as 1007_s_at the closer look
    unsettled = filled[kinds[filled] == NUMBER]
    if len(unsettled):
        distinct = cells.take(unsettled).dictionary_encode()
        distinct_values, distinct_kinds = _parse_carefully(distinct.dictionary)
        which = distinct.indices.to_numpy()
        values[unsettled] = distinct_values[which]
        kinds[unsettled] = distinct_kinds[which]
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
    text = "\n".join(cell for cell in sample if len(cell) <= _MAX_NUMBER_LENGTH)
    if "," not in text and separator != ";":
        return "."
    commas = _WITH_COMMA.findall(text)
    points = _WITH_POINT.findall(text)
    for_comma = _n_unambiguous(commas) + len(_MILLIONS_WITH_POINTS.findall(text))
    for_point = _n_unambiguous(points) + len(_MILLIONS_WITH_COMMAS.findall(text))
    if for_comma != for_point:
        return "," if for_comma > for_point else "."
    marked = max(points, commas, key=len)
    # A decimal mark would be in nearly every cell; a thousands mark is absent from the small whole numbers.
    all_are_marked = len(_BELOW_THOUSAND.findall(text)) < len(marked) * _FEW
    if not marked or (marked is points and all_are_marked):
        return "."
    if separator == ";" and all_are_marked:
        return ","
    if separator == "," and (not all_are_marked or len(marked) < len(sample) * _FEW):
        return "."
    raise InputError(
        f"The mark in '{marked[0]}' could set off decimals or thousands. "
        'Say which mark the decimals have: decimal = "," or decimal = ".".'
    )


def _n_unambiguous(cells: list[str]) -> int:
    return sum(not _EITHER_WAY.fullmatch(cell) for cell in cells)
