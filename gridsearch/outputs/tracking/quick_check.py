"""Which results an experiment holds, found out without importing MLflow or SQLAlchemy: all that a rerun needs."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from gridsearch.outputs.tracking.address import TrackingURI
from gridsearch.outputs.tracking.records import STAMP

_SECONDS = 3


def stamp_of(address: TrackingURI, name: str) -> str | None:
    """None where a glance does not tell. The export itself then finds out, and explains what goes wrong."""
    with suppress(OSError, sqlite3.Error, ValueError, LookupError, TypeError):
        if address.file:
            return _in_file(address.file, address.artifacts, name)
        if address.scheme in ("http", "https") and "MLFLOW_WORKSPACE" not in os.environ:
            return _on_server(address.uri, name)
    return None


def _in_file(file: Path, artifacts: Path, name: str) -> str | None:
    query = (
        "SELECT value, artifact_location FROM experiments JOIN experiment_tags USING (experiment_id) "
        "WHERE name = ? AND key = ? AND lifecycle_stage = 'active'"
    )
    with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", timeout=_SECONDS, uri=True)) as database:
        results_digest, location = database.execute(query, (name, STAMP)).fetchone()
    return results_digest if location.startswith(artifacts.as_uri()) else None  # else the folder may have moved


def _on_server(uri: str, name: str) -> str | None:
    import requests

    url = f"{uri.rstrip('/')}/api/2.0/mlflow/experiments/get-by-name"
    experiment = requests.get(url, {"experiment_name": name}, timeout=_SECONDS).json()["experiment"]
    tags = {tag["key"]: tag["value"] for tag in experiment["tags"]}
    return tags[STAMP] if experiment["lifecycle_stage"] == "active" else None
