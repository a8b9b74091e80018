"""Public datasets by name."""

from pathlib import Path

from gridsearch.core.errors import unknown
from gridsearch.data.public import archive
from gridsearch.data.table import Table


def fetch(name: str) -> Table:
    if name not in ("alon", "golub_train"):
        raise unknown("public dataset", name, ["alon", "golub_train"])
    return archive.load(Path(__file__).parent / "bundled" / f"{name}.npz")
