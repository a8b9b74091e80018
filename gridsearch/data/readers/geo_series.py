"""GEO series matrices."""

import re
from dataclasses import replace

import pandas as pd

from gridsearch.data.readers._geo import marked_table, sample_sheet
from gridsearch.data.readers._hints import Hints
from gridsearch.data.readers._layout import to_table
from gridsearch.data.table import Table

_BEGIN = b"!series_matrix_table_begin"
_END = b"!series_matrix_table_end"


def recognises(text: bytes) -> bool:
    return bool(re.match(rb'\s*"?!(Series|Sample)_', text))


def read(text: bytes, hints: Hints) -> Table:
    matrix = marked_table(text, _BEGIN, _END, hints)
    table = to_table(matrix, replace(hints, orientation="genes_in_rows"), ids=0)
    sheet = read_sheet(text)
    if "geo_accession" in sheet:
        sheet = sheet.drop_duplicates("geo_accession").set_index("geo_accession")
        table.sheet = sheet.reindex(table.samples, fill_value="").reset_index(drop=True)
    elif len(sheet) == len(table.samples):
        table.sheet = sheet
    return table


def read_sheet(text: bytes) -> pd.DataFrame:
    start = text.find(_BEGIN)
    head = text if start < 0 else text[:start]
    fields = []
    for line in head.decode().split("\n"):
        if line.lstrip('"').startswith("!Sample_"):
            # GEO does not escape the quotes inside a cell, so only the tabs can be trusted.
            tag, *cells = (cell.removeprefix('"').removesuffix('"') for cell in line.rstrip().split("\t"))
            fields.append((tag.removeprefix("!Sample_"), cells))
    return sample_sheet(fields, max((len(cells) for _, cells in fields), default=0))
