"""CSV, TSV and their relatives, such as the tables of UCSC Xena and featureCounts."""

import re
from statistics import median_high

import pandas as pd

from gridsearch.data.readers._cell_formats import read_cells
from gridsearch.data.readers._cells import Cells
from gridsearch.data.readers._header import sheet_from_cells
from gridsearch.data.readers._hints import Hints
from gridsearch.data.readers._splitting import first_lines, split
from gridsearch.data.table import Table

_COMMENTS = re.compile(rb"(?:[ \t]*\n|[#!^][^\n]*\n)*+")
_NUMBER_CELL = re.compile(rb"[\t;,] *-?[\d.]+(?:[\t;,]|$)")
_LINES_PROBED = 21
_LINE_BYTES = 600
_BYTES_PROBED_FOR_QUOTES = 10_000
_MAX_MARKS_PER_TAB = 4
_MAX_COMMAS_PER_SEMICOLON = 2
_MAX_GAPS_IN_PHRASE = 2
_MIN_GAPS_OF_USUAL = 0.8
_MIN_LINES_ALIKE = 0.7


def recognises(text: bytes) -> bool:
    """Any text that no other format claims."""
    return True


def read(text: bytes, hints: Hints) -> Table:
    return read_cells(cells(text, hints), hints)


def read_sheet(text: bytes) -> pd.DataFrame:
    return sheet_from_cells(cells(text, Hints(decimal=".")))


def cells(text: bytes, hints: Hints) -> Cells:
    start = _past_comments(text)
    body = text[start:]
    separator = _separator(body)
    if separator == " ":
        body = re.sub(rb"(?m)^ | $", b"", re.sub(rb"[ \t]+", b" ", body))
    elif (padded := f'{separator} "'.encode()) in body[:_BYTES_PROBED_FOR_QUOTES]:
        body = body.replace(padded, f'{separator}"'.encode())
    return split(body, separator, hints.decimal, first_line=text.count(b"\n", 0, start) + 1)


def _past_comments(text: bytes) -> int:
    """Where the table starts. The last comment is its header if it is as wide as the numbers under it."""
    start = comments.end() if (comments := _COMMENTS.match(text)) else 0
    if not start:
        return 0
    last = text.rfind(b"\n", 0, start - 1) + 1
    comment = text[last:start]
    row = b"".join(first_lines(text[start:], 1, width=len(text)))
    for mark in b"\t", b";", b",":
        has_names = mark in comment.strip(b"\n" + mark)
        if has_names and comment.count(mark) == row.count(mark) and _NUMBER_CELL.search(row):
            return last
    return start


def _separator(text: bytes) -> str:
    """The mark that the first lines have most of. Rarer marks win sooner, since text and numbers hold commas too."""
    lines = [re.sub(rb'"[^"]*"', b"x", line) for line in first_lines(text, _LINES_PROBED, _LINE_BYTES)] or [b""]
    tabs, semicolons, commas, bars = (median_high(line.count(mark) for line in lines) for mark in b"\t;,|")
    if tabs and tabs * _MAX_MARKS_PER_TAB >= min(commas, semicolons or commas):
        return "\t"
    if semicolons and semicolons * _MAX_COMMAS_PER_SEMICOLON >= commas:
        return ";"
    if bars > max(commas, 1):
        return "|"
    if commas:
        return ","
    if _is_split_by_spaces(lines, has_quotes=b'"' in text[:_BYTES_PROBED_FOR_QUOTES]):
        return " "
    return "|" if bars else ","


def _is_split_by_spaces(lines: list[bytes], has_quotes: bool) -> bool:
    gaps = [len(line.split()) - 1 for line in lines]
    usual = median_high(gaps)
    if usual <= _MAX_GAPS_IN_PHRASE and gaps[0] != usual and not has_quotes:
        return False  # one column, of several words
    n_alike = sum(count >= usual * _MIN_GAPS_OF_USUAL for count in gaps)
    return usual != 0 and n_alike > _MIN_LINES_ALIKE * len(lines)
