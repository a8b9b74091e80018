"""Readers, one for each format. A file's contents, not its name, say which format it has.

A format is a module with ``recognises(data: bytes) -> bool`` and ``read(data: bytes, hints: Hints) -> Table``, and
with ``read_sheet(data: bytes) -> DataFrame`` if it can serve as a sample sheet. List it below.
"""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import pandas as pd

from gridsearch.core.schema import located
from gridsearch.data.readers import frame, h5ad
from gridsearch.data.readers._files import as_text, contents
from gridsearch.data.readers._hints import Hints
from gridsearch.data.readers._layout import lay_out
from gridsearch.data.readers._unsupported import check_supported
from gridsearch.data.table import Table

__all__ = ["Hints", "contents", "read", "read_sheet"]

# The first format that recognises a file reads it. Text formats get valid UTF-8 with plain line ends.
BINARY_FORMATS = ("parquet", "h5ad", "matlab", "excel", "r_objects")
TEXT_FORMATS = ("cls", "geo_series", "geo_family", "geo_soft", "gct", "res", "arff", "delimited")


def read(given: Any, hints: Hints | None = None, **keys: Any) -> Table:
    """Read expression values from a path, a DataFrame or AnnData. ``keys`` are fields of ``Hints``."""
    hints = replace(hints or Hints(), **keys)
    if hasattr(given, "obs_names"):
        return h5ad.from_anndata(given, hints)
    if not isinstance(given, str | os.PathLike):
        return lay_out(frame.raw_table(given), hints)
    with _naming(given):
        reader, data = _open(Path(given), "read")
        return reader.read(data, hints)


def read_sheet(given: Any) -> pd.DataFrame:
    """Read a table about samples or genes, with every cell as text."""
    if not isinstance(given, str | os.PathLike):
        table = frame.raw_table(given)
        return table.frame().rename(columns={} if table.has_header else {"0": "label"})
    with _naming(given):
        reader, data = _open(Path(given), "read_sheet")
        return reader.read_sheet(data)


def _open(path: Path, function: str) -> tuple[Any, bytes]:
    """The file's format, among those that have this function, and the contents as that format takes them."""
    data = contents(path)
    check_supported(data)
    if reader := _first_to_recognise(data, BINARY_FORMATS, function):
        return reader, data
    text = as_text(data)
    return _first_to_recognise(text, TEXT_FORMATS, function), text


def _first_to_recognise(data: bytes, formats: Sequence[str], function: str) -> ModuleType | None:
    readers = (import_module(f"{__name__}.{name}") for name in formats)
    return next((reader for reader in readers if hasattr(reader, function) and reader.recognises(data)), None)


def _naming(path: Any) -> AbstractContextManager[None]:
    return located(Path(path).name or str(path))
