"""A table as one NumPy archive, which loads in milliseconds and runs no code."""

import json
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from gridsearch.data.dataset import Finding
from gridsearch.data.table import Table


def save(table: Table, file: Path | IO[bytes]) -> None:
    text = {
        "genes": table.genes.tolist(),
        "samples": table.samples.tolist(),
        "sheet": table.sheet.to_dict("list"),
        "annotations": table.annotations.to_dict("list"),
        "findings": [[finding.level, finding.text] for finding in table.findings],
        "defaults": table.defaults,
    }
    with np.errstate(over="ignore"):
        single = table.X.astype(np.float32)
    X = single if np.array_equal(single, table.X, equal_nan=True) else table.X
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
