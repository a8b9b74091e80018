"""Where the files of a database's runs are kept."""

import uuid
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit
from urllib.request import url2pathname

import sqlalchemy as sa

from gridsearch.core.errors import InputError
from gridsearch.outputs.tracking.address import TrackingURI
from gridsearch.outputs.tracking.records import Files, write_files
from gridsearch.outputs.tracking.schema import columns_of

_LOCATIONS = {"runs": "artifact_uri", "logged_models": "artifact_location", "experiments": "artifact_location"}


def new_location(address: TrackingURI) -> str:
    """A folder for a new experiment's files, as a URI."""
    return (address.artifacts / uuid.uuid4().hex[:8]).as_uri()


def local_folder(location: str) -> Path | None:
    """The folder that an artifact URI names, if it is on this machine."""
    if location.startswith("file:"):
        return Path(url2pathname(urlsplit(location).path))
    return Path(location) if Path(location).is_absolute() else None


def store_files(location: str, files: Files) -> None:
    """Write files to an artifact URI."""
    if not files:
        return
    folder = local_folder(location)
    if folder:
        write_files(folder, files)
        return
    if location.startswith("mlflow-artifacts:"):
        raise InputError("This experiment's files are kept by an MLflow server: give its URL as --tracking-uri.")
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    with TemporaryDirectory() as draft:
        write_files(Path(draft), files)
        get_artifact_repository(location).log_artifacts(draft)


def follow_move(connection: sa.Connection, address: TrackingURI) -> None:
    """MLflow stores absolute paths. Where a SQLite file was moved or copied with its artifacts, point at those."""
    experiments = connection.exec_driver_sql("SELECT experiment_id, artifact_location FROM experiments").all()
    for experiment_id, old_location in experiments:
        folder = _moved_to(old_location or "", address.artifacts)
        if folder is None:
            continue
        for table, column in _LOCATIONS.items():
            if not {column, "experiment_id"} <= columns_of(connection, table):
                raise InputError(
                    f"{address} was moved, and its table '{table}' is not as expected, so its files cannot follow. "
                    "Move it back, or give another --tracking-uri."
                )
            move = f"UPDATE {table} SET {column} = replace({column}, ?, ?) WHERE experiment_id = ?"
            connection.exec_driver_sql(move, (old_location, folder.as_uri(), experiment_id))
    connection.commit()


def _moved_to(location: str, artifacts: Path) -> Path | None:
    old = local_folder(location)
    if old is None or old.parent.name != artifacts.name:
        return None
    new = artifacts / old.name
    is_the_same = old.exists() and new.exists() and old.samefile(new)
    return new if new.is_dir() and not is_the_same else None
