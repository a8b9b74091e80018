"""Which results an experiment holds, found out without importing MLflow or SQLAlchemy: all that a rerun needs."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from gridsearch.outputs.tracking.address import TrackingURI
from gridsearch.outputs.tracking.records import RESULTS_DIGEST

_TIMEOUT_SECONDS = 3


def exported_digest(address: TrackingURI, name: str) -> str | None:
    """None where a quick look does not tell. The export itself then finds out, and explains what goes wrong."""
    with suppress(OSError, sqlite3.Error, ValueError, LookupError, TypeError):
        if address.file:
            return _in_file(address.file, address, name)
        if address.is_http:
            return _on_server(address, name)
    return None


def _in_file(file: Path, address: TrackingURI, name: str) -> str | None:
    query = (
        "SELECT value, artifact_location FROM experiments JOIN experiment_tags USING (experiment_id) "
        "WHERE name = ? AND workspace = ? AND key = ? AND lifecycle_stage = 'active'"
    )
    with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", timeout=_TIMEOUT_SECONDS, uri=True)) as database:
        found = database.execute(query, (name, address.workspace or "default", RESULTS_DIGEST))
        results_digest, location = found.fetchone()
    may_have_moved = not location.startswith(address.artifacts.as_uri())
    return None if may_have_moved else results_digest


def _on_server(address: TrackingURI, name: str) -> str | None:
    import requests

    url = f"{address.uri.rstrip('/')}/api/2.0/mlflow/experiments/get-by-name"
    answer = requests.get(url, {"experiment_name": name}, headers=address.headers, timeout=_TIMEOUT_SECONDS)
    experiment = answer.json()["experiment"]
    tags = {tag["key"]: tag["value"] for tag in experiment["tags"]}
    return tags[RESULTS_DIGEST] if experiment["lifecycle_stage"] == "active" else None
