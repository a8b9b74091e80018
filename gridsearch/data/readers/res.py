"""GenePattern's RES: a description, an accession, then a value and a call for each sample."""

import re
from dataclasses import replace

import numpy as np

from gridsearch.core.errors import InputError
from gridsearch.data.readers._hints import Hints
from gridsearch.data.readers._layout import to_table
from gridsearch.data.readers._raw_table import with_header
from gridsearch.data.readers._splitting import split
from gridsearch.data.table import Table

_START = re.compile(rb"\s*+([^\n\t]*\t[^\n\t]*\t[^\n]*)\n(?:[^\n]*\n)??\s*(\d{1,12})[\t ]*\n")


def recognises(text: bytes) -> bool:
    return bool(re.match(rb'(?i)\s*"?description"?\t', text) and _START.match(text))


def read(text: bytes, hints: Hints) -> Table:
    if (start := _START.match(text)) is None:
        raise InputError("Line 3 of a RES file gives the number of genes. Correct it.")
    names = np.array([name.strip(' "') for name in start[1].decode().split("\t")], object)
    matrix = with_header(split(text[start.end() :], "\t", hints.decimal, first_line=4), names, 0)
    if len(matrix.rows) != int(start[2]):
        raise InputError(
            f"Line 3 promises {int(start[2]):,} genes, but there are {len(matrix.rows):,}. "
            "Correct that line, or get the whole file."
        )
    about = (matrix.columns < 2) | (matrix.columns % 2 == 1)
    return to_table(matrix, replace(hints, orientation="genes_in_rows"), 1, about)
