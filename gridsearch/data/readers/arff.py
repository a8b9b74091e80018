"""Weka's ARFF. SciPy's reader refuses repeated attribute names and strings, which expression files often have."""

import re
from dataclasses import replace

import numpy as np

from gridsearch.core.errors import InputError
from gridsearch.data.column_names import LABEL, named
from gridsearch.data.limits import check_values
from gridsearch.data.readers._hints import Hints
from gridsearch.data.readers._layout import to_table
from gridsearch.data.readers._raw_table import with_header
from gridsearch.data.readers._splitting import split
from gridsearch.data.table import Table

_QUOTED = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"(?im)^[ \t]*@attribute[ \t]+({_QUOTED}|[^\s{{]+)[ \t]*(.*)")
_BEFORE_COMMENT = re.compile(rf"""^((?:[^%'"]++|{_QUOTED})*+)%.*""".encode())


def recognises(text: bytes) -> bool:
    return bool(re.match(rb"(?i)(?:\s++|%[^\n]*\n)*+@(relation|attribute)\s", text))


def read(text: bytes, hints: Hints) -> Table:
    marker = re.search(rb"(?im)^[ \t]*@data\b.*\n?", text)
    attributes = _ATTRIBUTE.findall(text[: marker.start()].decode()) if marker else []
    if not marker or not attributes:
        raise InputError("An ARFF file needs @attribute lines and then @data. Check that the file is whole.")
    names = np.array([_unquoted(name) for name, _ in attributes], object)
    types = [kind.strip() for _, kind in attributes]
    body = _as_delimited(text[marker.end() :], types)
    first_row = body.lstrip().partition(b"\n")[0]
    separator = next((mark for mark in ",\t" if mark.encode() in first_row), " ")
    matrix = with_header(split(body, separator, ".", text.count(b"\n", 0, marker.end()) + 1), names, 0)
    if len(matrix.columns) != len(names):
        raise InputError(f"Its rows have more values than its {len(names):,} attributes. Correct the file.")
    about = np.array([not kind.lower().startswith(("numeric", "real", "integer")) for kind in types])
    table = to_table(matrix, replace(hints, orientation="samples_in_rows"), about=about)
    nominal = [name for name, kind in zip(names, types, strict=True) if kind.startswith("{")]
    if nominal and not named(names, LABEL).any():
        table.defaults["label"] = nominal[-1]
    return table


def _as_delimited(body: bytes, types: list[str]) -> bytes:
    """The rows without comments, dense, and quoted as in CSV."""
    if b"%" in body:
        body = b"\n".join(_BEFORE_COMMENT.sub(rb"\1", line).rstrip() for line in body.split(b"\n"))
    if body.lstrip().startswith(b"{"):
        body = _dense(body.decode(), types).encode()
    if b"'" in body or b'"' in body:
        body = re.sub(rf"[ ]*({_QUOTED})", _as_csv, body.decode()).encode()
    return body


def _unquoted(word: str) -> str:
    return re.sub(r"\\(.)", r"\1", word[1:-1]).strip() if word[:1] in ("'", '"') else word


def _as_csv(found: re.Match[str]) -> str:
    return '"' + _unquoted(found[1]).replace('"', '""') + '"'


def _dense(body: str, types: list[str]) -> str:
    """Sparse rows leave out zeros, which for a nominal attribute stand for its first value."""
    firsts = (re.match(rf"{{\s*({_QUOTED}|[^,}}]*)", kind) for kind in types)
    zeros = [first[1] if first else "0" for first in firsts]
    lines = [line.partition("}")[0] for line in body.split("\n") if line.strip()]
    check_values(len(lines) * len(zeros))
    rows = []
    for line in lines:
        row = zeros.copy()
        for position, value in re.findall(rf"(\d{{1,12}})\s+({_QUOTED}|[^,]+)", line):
            if int(position) >= len(row):
                raise InputError(f"A row names attribute {position}, but there are {len(row):,}. Correct the file.")
            row[int(position)] = value
        rows.append(",".join(row))
    return "\n".join(rows)
