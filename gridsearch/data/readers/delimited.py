"""CSV, TSV and their relatives, such as the tables of UCSC Xena and featureCounts."""

import re
from statistics import median_high

import pandas as pd

from gridsearch.data.readers._cell_formats import read_cells
from gridsearch.data.readers._cells import Cells, first_lines, split
from gridsearch.data.readers._header import sheet_from_cells
from gridsearch.data.readers._hints import Hints
from gridsearch.data.table import Table

_COMMENTS = re.compile(rb"(?:[ \t]*\n|[#!^][^\n]*\n)*+")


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
    elif (padded := f'{separator} "'.encode()) in body[:10_000]:
        body = body.replace(padded, f'{separator}"'.encode())
    return split(body, separator, hints.decimal, first_line=text.count(b"\n", 0, start) + 1)


def _past_comments(text: bytes) -> int:
    """Where the table starts. The last comment is its header if it is as wide as the numbers under it."""
    start = comments.end() if (comments := _COMMENTS.match(text)) else 0
    if not start:
        return 0
    last = text.rfind(b"\n", 0, start - 1) + 1
    comment, row = text[last:start], b"".join(first_lines(text[start:], 1, width=len(text)))
    for mark in b"\t", b";", b",":
        as_wide = 0 < comment.count(mark) == row.count(mark) and comment.strip(b"\n" + mark).count(mark)
        if as_wide and re.search(rb"[\t;,] *-?[\d.]+(?:[\t;,]|$)", row):
            return last
    return start


def _separator(text: bytes) -> str:
    lines = [re.sub(rb'"[^"]*"', b"x", line) for line in first_lines(text, 21, width=600)] or [b""]
    tabs, semicolons, commas, bars = (median_high(line.count(mark) for line in lines) for mark in b"\t;,|")
    if tabs and tabs >= min(commas, semicolons or commas) / 4:
        return "\t"
    if semicolons and 2 * semicolons >= commas:
        return ";"
    if bars > max(commas, 1):
        return "|"
    spaces = median_high(len(line.split()) - 1 for line in lines)
    aligned = spaces and sum(len(line.split()) - 1 >= spaces * 0.8 for line in lines) > 0.7 * len(lines)
    if spaces <= 2 and len(lines[0].split()) - 1 != spaces and b'"' not in text[:1000]:
        aligned = False  # one column, of several words
    return " " if not commas and aligned else "|" if bars and not commas else ","
