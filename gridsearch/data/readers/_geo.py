"""What GEO's formats share: tables between marker lines, and the fields that describe samples."""

import re
from collections.abc import Iterable

import pandas as pd

from gridsearch.core.errors import InputError
from gridsearch.data.readers._hints import Hints
from gridsearch.data.readers._raw_table import RawTable, with_header
from gridsearch.data.readers._splitting import first_lines, split

SOFT_START = re.compile(rb"\s*\^(DATABASE|DATASET|SERIES|SAMPLE) *=")
_PLAIN_FIELDS = re.compile(r"title|geo_accession|source_name|description|platform_id")


def marked_table(text: bytes, begin: bytes, end: bytes, hints: Hints) -> RawTable:
    """The table between two of GEO's marker lines."""
    start, stop = text.find(begin), text.rfind(end)
    if start < 0:
        raise InputError(
            f"It has no table of values (no line {begin.decode()}). Download the full file, or give this one as "
            "`samples`."
        )
    if stop < start:
        raise InputError(f"It has no line {end.decode()}: it is cut short. Download it again.")
    start = text.find(b"\n", start) + 1
    body = text[start : text.rfind(b"\n", 0, stop) + 1].lstrip()
    if len(first_lines(body, 2)) < 2:
        raise InputError(
            "This GEO file's table is empty, as is usual for sequencing: the values are in the series' supplementary "
            "files. Give one of those as `expression`; this file can then serve as `samples`."
        )
    cells = split(body, "\t", hints.decimal, first_line=text.count(b"\n", 0, start) + 1)
    return with_header(cells, cells.row(0), 1)


def sample_sheet(fields: Iterable[tuple[str, list[str]]], n_samples: int) -> pd.DataFrame:
    """One row per sample, from fields such as ``title`` or ``characteristics_ch1`` with a cell for each sample.

    Characteristics go by their keys, since a sample that lacks one shifts the rest. Those of a second channel end
    in ``_ch2``.
    """
    spellings: dict[str, str] = {}
    columns: dict[str, list[str]] = {}
    for sample, key, value in _entries(fields):
        name = spellings.setdefault(key.casefold(), key)
        if name not in columns:
            columns[name] = [""] * n_samples
        earlier = columns[name][sample]
        columns[name][sample] = f"{earlier}; {value}" if earlier and value != earlier else value
    return pd.DataFrame(columns, dtype=object)


def _entries(fields: Iterable[tuple[str, list[str]]]) -> Iterable[tuple[int, str, str]]:
    """The sample, column and value of each entry."""
    n_keyless: dict[str, int] = {}
    for tag, cells in fields:
        field = tag.removesuffix("_ch1")
        if _PLAIN_FIELDS.match(field):
            yield from ((sample, field, cell.strip()) for sample, cell in enumerate(cells))
        elif field.startswith("characteristics"):
            channel = field.removeprefix("characteristics")
            if any(cell.strip() and ":" not in cell for cell in cells):
                n_keyless[channel] = n_keyless.get(channel, 0) + 1
            count = n_keyless.get(channel, 0)
            default_key = f"characteristics_{count}" if count > 1 else "characteristics"
            for sample, cell in enumerate(cells):
                yield from ((sample, key + channel, value) for key, value in _characteristics(cell, default_key))


def _characteristics(cell: str, default_key: str) -> list[tuple[str, str]]:
    parts = cell.strip("; ").split(";")  # older series put several in one cell
    if not all(": " in part for part in parts):
        parts = [cell]
    pairs = [part.split(":", 1) if ":" in part else (default_key, part) for part in parts]
    return [(key.strip(), value.strip()) for key, value in pairs if value.strip()]
