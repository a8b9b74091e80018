"""GEO series matrices."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from gridsearch.core.errors import InputError
from gridsearch.data.readers._cells import first_lines, split
from gridsearch.data.readers._header import RawTable, under
from gridsearch.data.readers._hints import Hints
from gridsearch.data.readers._layout import to_table
from gridsearch.data.table import Table

_BEGIN, _END = b"!series_matrix_table_begin", b"!series_matrix_table_end"
_FIELDS = re.compile(r"title|geo_accession|source_name|description|platform_id")


def recognises(text: bytes) -> bool:
    return bool(re.match(rb'\s*"?!(Series|Sample)_', text))


def read(text: bytes, hints: Hints) -> Table:
    matrix = marked_table(text, _BEGIN, _END, hints)
    table = to_table(matrix, replace(hints, orientation="genes_in_rows"), ids=0)
    about = sheet(text)
    if "geo_accession" in about:
        about = about.drop_duplicates("geo_accession").set_index("geo_accession")
        table.sheet = about.reindex(table.samples, fill_value="").reset_index(drop=True)
    elif len(about) == len(table.samples):
        table.sheet = about
    return table


def marked_table(text: bytes, begin: bytes, end: bytes, hints: Hints) -> RawTable:
    """The table between two of GEO's marker lines."""
    start, stop = text.find(begin), text.rfind(end)
    if not 0 <= start < stop:
        raise InputError(
            f"It has no line {(begin if start < 0 else end).decode()}: it is cut short. Download it again."
        )
    start = text.find(b"\n", start) + 1
    body = text[start : text.rfind(b"\n", 0, stop) + 1].lstrip()
    if len(first_lines(body, 2)) < 2:
        raise InputError(
            "This GEO file's table is empty, as is usual for sequencing: the values are in the series' supplementary "
            "files. Give one of those as `expression`; this file can then serve as `samples`."
        )
    cells = split(body, "\t", hints.decimal, first_line=text.count(b"\n", 0, start) + 1)
    return under(cells, cells.text(0, np.arange(cells.kinds.shape[1])), 1)


def sheet(text: bytes) -> pd.DataFrame:
    """One row per sample. Characteristics go by their keys, since a sample that lacks one shifts the rest."""
    lines = [line for line in text.partition(_BEGIN)[0].decode().split("\n") if line.lstrip('"').startswith("!Sample_")]
    # GEO does not escape the quotes inside a cell, so only the tabs can be trusted.
    rows = [[cell.removeprefix('"').removesuffix('"') for cell in line.rstrip().split("\t")] for line in lines]
    size = max(map(len, rows), default=1) - 1
    spellings: dict[str, str] = {}
    columns: dict[str, list[str]] = {}
    n_keyless = 0
    for tag, *cells in rows:
        field = tag.removeprefix("!Sample_").removesuffix("_ch1")
        is_fact = field.startswith("characteristics")
        n_keyless += is_fact and any(cell.strip() and ":" not in cell for cell in cells)
        keyless = f"characteristics_{n_keyless}" if n_keyless > 1 else "characteristics"
        for sample, cell in enumerate(cells):
            facts = _characteristics(cell, field, keyless) if is_fact else []
            for key, value in [(field, cell.strip())] if _FIELDS.match(field) else facts:
                if (name := spellings.setdefault(key.casefold(), key)) not in columns:
                    columns[name] = [""] * size
                earlier = columns[name][sample]
                columns[name][sample] = f"{earlier}; {value}" if earlier and value != earlier else value
    return pd.DataFrame(columns, dtype=object)


def _characteristics(cell: str, field: str, keyless: str) -> list[tuple[str, str]]:
    parts = cell.strip("; ").split(";")
    parts = parts if all(": " in part for part in parts) else [cell]  # older series put several in one cell
    channel = field.removeprefix("characteristics")
    pairs = [part.split(":", 1) if ":" in part else (keyless, part) for part in parts]
    return [(key.strip() + channel, value.strip()) for key, value in pairs if value.strip()]
