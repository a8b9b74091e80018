"""What passes between the export and the place that it writes to."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

import pandas as pd

# MLflow's pages hide the tags that start with "mlflow.", and these two are not for people.
BASIS = "mlflow.gridsearch.basis"
STAMP = "mlflow.gridsearch.stamp"
SUPERSEDED = "superseded"
GENES_RUN = "genes_run"
GENES_FILE = "genes.csv"
NOTE = "mlflow.note.content"
LONGEST_NAME, LONGEST_PARAM, LONGEST_TAG = 250, 6000, 8000

Files = Mapping[str, bytes]


@dataclass(frozen=True)
class Rows:
    """Runs to add, one per row of each table. A missing value is not logged.

    ``about`` has the columns ``name``, ``time`` and ``folder``. Runs of one folder share its ``files``.
    """

    about: pd.DataFrame
    params: pd.DataFrame
    metrics: pd.DataFrame
    tags: pd.DataFrame
    files: Mapping[str, Files]


class TrackedRun(NamedTuple):
    """One of our runs that MLflow has."""

    id: str
    basis: str
    superseded: bool
    deleted: bool


class Destination(Protocol):
    """One experiment, in a database or behind MLflow's client."""

    experiment_id: str
    batch_runs: int  # about how many runs ``add`` likes at once

    def tags(self) -> dict[str, str]:
        """The experiment's own tags."""

    def set_tags(self, tags: Mapping[str, str | None]) -> None:
        """Set the experiment's tags in this order; None removes one."""

    def held(self) -> list[TrackedRun]:
        """The runs that were exported whole, oldest first."""

    def add(self, batch: Rows) -> None: ...

    def mend(self, files_of: Callable[[str], Files | None]) -> None:
        """Put back the shared files that are gone. ``files_of`` gives those of the run with this basis, if it can."""

    def mark(self, ids: Sequence[str], superseded: bool) -> None: ...

    def delete(self, run_id: str) -> None:
        """Move a run to MLflow's deleted runs, from where it can be restored."""

    def tidy(self) -> None:
        """Leave the store quick to search."""


def now() -> int:
    return time.time_ns() // 1_000_000


def retired_name(name: str, experiment_id: str) -> str:
    """A deleted experiment keeps its name taken, so it gets this one."""
    return f"{name} (deleted, {experiment_id})"


def write_files(folder: Path, files: Files) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
