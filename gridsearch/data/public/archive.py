"""A table as one NumPy archive, which loads in milliseconds and runs no code."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from gridsearch.core.files import replacing
from gridsearch.core.keys import digest
from gridsearch.data.dataset import Finding
from gridsearch.data.public.download import cache_folder
from gridsearch.data.table import Table

_PARSING_PACKAGES = ("core", "data")  # the readers import nothing else of gridsearch
_PARSING_LIBRARIES = ("numpy", "pandas", "pyarrow", "rdata")


def save(table: Table, path: Path) -> None:
    text = {
        "genes": table.genes.tolist(),
        "samples": table.samples.tolist(),
        "sheet": table.sheet.to_dict("list"),
        "annotations": table.annotations.to_dict("list"),
        "findings": [[finding.level, finding.text, finding.code] for finding in table.findings],
        "defaults": table.defaults,
    }
    with np.errstate(over="ignore"):
        single = table.X.astype(np.float32)
    X = single if np.array_equal(single, table.X, equal_nan=True) else table.X
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, X=X, text=np.frombuffer(json.dumps(text).encode(), np.uint8))


def load(path: Path) -> Table:
    with path.open("rb") as file, np.load(file) as archive:
        X, text = archive["X"], json.loads(archive["text"].tobytes())
    return Table(
        np.ascontiguousarray(X, dtype=np.float64),
        np.array(text["genes"], dtype=object),
        np.array(text["samples"], dtype=object),
        pd.DataFrame(text["sheet"], dtype=object),
        pd.DataFrame(text["annotations"], dtype=object),
        [Finding(*finding) for finding in text["findings"]],
        text["defaults"],
    )


def remembered(name: str, content: Any, read: Callable[[], Table]) -> Table:
    """``read()``, kept in the user's cache for as long as the files' ``content`` and the reading code stay the same."""
    folder = cache_folder() / "parsed"
    path = folder / f"{name}.{digest(content, _reading_code())}.npz"
    with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile):  # absent or damaged
        return load(path)
    table = read()
    with suppress(OSError):  # without a writable cache, each load reads the files
        for outdated in folder.glob(f"{name}.*.npz"):
            outdated.unlink(missing_ok=True)
        save(table, path)
    return table


@cache
def _reading_code() -> str:
    """A digest of all that a parse can depend on, besides the files."""
    root = Path(__file__).parents[2]
    sources = sorted(path for package in _PARSING_PACKAGES for path in (root / package).rglob("*.py"))
    return digest([path.read_text("utf-8") for path in sources], [version(name) for name in _PARSING_LIBRARIES])
