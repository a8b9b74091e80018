"""GenePattern's GCT, versions 1.2 and 1.3."""

import re
from dataclasses import replace

import numpy as np

from gridsearch.core.errors import InputError
from gridsearch.data.readers import delimited
from gridsearch.data.readers._hints import Hints
from gridsearch.data.readers._layout import to_table
from gridsearch.data.readers._raw_table import with_header
from gridsearch.data.table import Table

_START = re.compile(rb'\s*"?#1\.[23]"?[\t ,;]*\n\s*+([^\n]*)\n')


def recognises(text: bytes) -> bool:
    return bool(_START.match(text))


def read(text: bytes, hints: Hints) -> Table:
    start = _START.match(text)
    sizes = [int(size) for size in re.findall(rb"\d{1,12}", start[1])] if start else []
    if start is None or len(sizes) not in (2, 4):
        raise InputError("Line 2 of a GCT file gives the numbers of genes and samples. Correct it.")
    n_genes, n_samples = sizes[:2]
    gene_fields, sample_fields = sizes[2:] or (1, 0)  # version 1.2 has only a description
    cells = delimited.cells(b"\n\n" + text[start.end() :], hints)
    matrix = with_header(cells, cells.row(0), 1)
    found = len(matrix.rows) - sample_fields, len(matrix.columns) - 1 - gene_fields
    if found != (n_genes, n_samples):
        raise InputError(
            f"Line 2 promises {n_genes:,} genes and {n_samples:,} samples, but there are {found[0]:,} and "
            f"{found[1]:,}. Correct that line, or get the whole file."
        )
    about = np.arange(len(matrix.columns)) <= gene_fields
    return to_table(matrix, replace(hints, orientation="genes_in_rows"), 0, about, sample_fields)
