"""Readers, one for each format. A file's contents, not its name, say which format it has."""

import os
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from gridsearch.core.errors import InputError
from gridsearch.core.schema import located
from gridsearch.data.readers import (
    arff,
    cls,
    delimited,
    excel,
    frame,
    gct,
    geo_series,
    geo_soft,
    h5ad,
    matlab,
    orange,
    parquet,
    res,
)
from gridsearch.data.readers._files import as_text, contents
from gridsearch.data.readers._header import find_header
from gridsearch.data.readers._hints import Hints
from gridsearch.data.readers._layout import to_table
from gridsearch.data.table import Table

__all__ = ["Hints", "read", "read_sheet"]

_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read(given: Any, hints: Hints | None = None, **keys: Any) -> Table:
    """Read expression values from a path, a DataFrame or AnnData. ``keys`` are fields of ``Hints``."""
    hints = replace(hints or Hints(), **keys)
    if hasattr(given, "obs_names"):
        return h5ad.from_anndata(given, hints)
    if not isinstance(given, str | os.PathLike):
        return to_table(frame.headed(given), hints)
    with _naming(given):
        data = contents(Path(given))
        if data.startswith(b"PAR1"):
            return to_table(parquet.headed(data), hints)
        if data.startswith(b"\x89HDF"):
            return h5ad.read(data, hints)
        if data.startswith((b"MATLAB 5.0", b"MATLAB 7.3")):
            return matlab.read(data, hints)
        if data.startswith(_WORKBOOK):
            return to_table(excel.headed(data, hints), hints)
        data = as_text(data)
        if cls.recognises(data):
            raise InputError("A CLS file holds labels. Give it as `samples`, and its GCT or RES file as `expression`.")
        for reader in geo_series, geo_soft, gct, res, arff:
            if reader.recognises(data):
                return reader.read(data, hints)
        cells = delimited.cells(data, hints)
        del data
        return orange.read(cells, hints) if orange.recognises(cells) else to_table(find_header(cells, hints), hints)


def read_sheet(given: Any) -> pd.DataFrame:
    """Read a table about samples or genes, with every cell as text."""
    hints = Hints(decimal=".")
    if not isinstance(given, str | os.PathLike):
        table = frame.headed(given)
        return table.frame().rename(columns={} if table.has_header else {"0": "label"})
    with _naming(given):
        data = contents(Path(given))
        if data.startswith(b"PAR1"):
            return parquet.headed(data).frame()
        if data.startswith(_WORKBOOK):
            table = excel.headed(data, hints, for_samples=True)
        elif cls.recognises(data := as_text(data)):
            return cls.sheet(data)
        elif geo_series.recognises(data):
            return geo_series.sheet(data)
        else:
            table = find_header(delimited.cells(data, hints), hints, strict=False)
        if not table.has_header and len(table.names) <= 2:
            table.names[-1] = "label"
        return table.frame()


def _naming(path: Any) -> AbstractContextManager[None]:
    return located(Path(path).name or str(path))
