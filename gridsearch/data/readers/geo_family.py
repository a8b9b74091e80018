"""GEO's family SOFT files, which describe each sample of a series. They serve as sample sheets."""

import re
from collections import Counter

import pandas as pd

from gridsearch.core.errors import InputError
from gridsearch.data.readers._geo import SOFT_START, sample_sheet
from gridsearch.data.readers._hints import Hints
from gridsearch.data.table import Table

_SAMPLE_OR_FIELD = re.compile(rb"(?m)^(?:\^SAMPLE|!Sample_(\w+)) *=(.*)")


def recognises(text: bytes) -> bool:
    return bool(SOFT_START.match(text)) and b"^SAMPLE" in text


def read(text: bytes, hints: Hints) -> Table:
    raise InputError(
        "This is a GEO family SOFT file, which can serve as `samples`. As `expression`, give the series matrix "
        "file or, for sequencing, a supplementary table."
    )


def read_sheet(text: bytes) -> pd.DataFrame:
    accessions: list[str] = []
    fields: dict[tuple[str, int], dict[int, str]] = {}  # a field's first, second, … line, by sample
    n_seen: Counter[str] = Counter()
    for line in _SAMPLE_OR_FIELD.finditer(text):
        value = line[2].decode().strip()
        if line[1] is None:
            accessions.append(value)
            n_seen.clear()
        else:
            tag = line[1].decode()
            n_seen[tag] += 1
            fields.setdefault((tag, n_seen[tag]), {})[len(accessions) - 1] = value
    samples = range(len(accessions))
    rows = [(tag, [cells.get(sample, "") for sample in samples]) for (tag, _), cells in fields.items()]
    others = [(tag, cells) for tag, cells in rows if tag != "geo_accession"]
    return sample_sheet([("geo_accession", accessions), *others], len(accessions))
