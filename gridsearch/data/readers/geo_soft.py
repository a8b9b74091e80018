"""GEO DataSets (GDS) in SOFT format, plain or full."""

import re
from dataclasses import replace

import pandas as pd

from gridsearch.core.errors import InputError
from gridsearch.data.column_names import named
from gridsearch.data.readers._geo import SOFT_START, marked_table
from gridsearch.data.readers._hints import Hints
from gridsearch.data.readers._layout import to_table
from gridsearch.data.table import Table

_BEGIN = b"!dataset_table_begin"
_END = b"!dataset_table_end"


def recognises(text: bytes) -> bool:
    return bool(SOFT_START.match(text))


def read(text: bytes, hints: Hints) -> Table:
    if b"^DATASET" not in text:
        raise InputError("This SOFT file is not a GEO DataSet (GDS). For a series, use its series matrix file.")
    matrix = marked_table(text, _BEGIN, _END, hints)
    is_sample = named(matrix.names, r"gsm\d+")
    table = to_table(matrix, replace(hints, orientation="genes_in_rows"), 0, ~is_sample if is_sample.any() else None)
    head = text.partition(_BEGIN)[0].decode()
    columns: dict[str, dict[str, str]] = {}
    for subset in head.split("^SUBSET")[1:]:
        facts = {key: value.strip() for key, value in re.findall(r"(?m)^!subset_(\w+) *=(.*)", subset)}
        members = map(str.strip, facts.get("sample_id", "").split(","))
        columns.setdefault(facts.get("type", "subset"), {}).update(dict.fromkeys(members, facts.get("description", "")))
    if "disease state" in columns:
        table.defaults["label"] = "disease state"
    columns["title"] = dict(re.findall(r"(?m)^#(GSM\d+) = (?:Value for GSM\d+: )?(.*?)(?:; src:.*)?\s*$", head))
    sheet = {name: [values.get(sample, "") for sample in table.samples] for name, values in columns.items()}
    table.sheet = pd.DataFrame(sheet, dtype=object)
    return table
