"""The fast route: whole batches straight into MLflow's tables, each in one transaction."""

import os
import uuid
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pandas as pd
import sqlalchemy as sa

from gridsearch.core.errors import InputError
from gridsearch.outputs.tracking.address import TrackingURI
from gridsearch.outputs.tracking.library import OFFLINE
from gridsearch.outputs.tracking.records import (
    BASIS,
    GENES_FILE,
    GENES_RUN,
    SUPERSEDED,
    Files,
    Rows,
    TrackedRun,
    now,
    retired_name,
    write_files,
)

_SEARCHED = ("runs", "params", "tags", "latest_metrics")
_LOCATIONS = {"runs": "artifact_uri", "logged_models": "artifact_location", "experiments": "artifact_location"}
_CACHE_KB = 64_000


class Database:
    """An experiment in SQLite or PostgreSQL. See ``Destination``."""

    batch_runs = 5000

    def __init__(self, connection: sa.Connection, address: TrackingURI, name: str) -> None:
        self._connection, self._address = connection, address
        self._is_sqlite = connection.dialect.name == "sqlite"
        if self._is_sqlite:
            self._run(f"PRAGMA cache_size = -{_CACHE_KB}")
            self._run("PRAGMA temp_store = MEMORY")
            follow_move(connection, address)
        self._id, self._location = self._experiment(name)
        self.experiment_id = str(self._id)
        connection.commit()

    def tags(self) -> dict[str, str]:
        rows = self._run("SELECT key, value FROM experiment_tags WHERE experiment_id = ?", self._id)
        return {key: value for key, value in rows}  # noqa: C416 (a result has keys, which would mislead dict)

    def set_tags(self, tags: Mapping[str, str | None]) -> None:
        for key, value in tags.items():
            self._run("DELETE FROM experiment_tags WHERE experiment_id = ? AND key = ?", self._id, key)
            if value is not None:
                insert = "INSERT INTO experiment_tags (experiment_id, key, value) VALUES (?, ?, ?)"
                self._run(insert, self._id, key, value)
        self._connection.commit()

    def held(self) -> list[TrackedRun]:
        rows = self._run(
            "SELECT r.run_uuid, b.value, s.key IS NOT NULL, r.lifecycle_stage = 'deleted' FROM runs r "
            "JOIN tags b ON b.run_uuid = r.run_uuid AND b.key = ? "
            "LEFT JOIN tags s ON s.run_uuid = r.run_uuid AND s.key = ? "
            "WHERE r.experiment_id = ? AND r.status = 'FINISHED' ORDER BY r.start_time",
            *(BASIS, SUPERSEDED, self._id),
        )
        return [TrackedRun(run, basis, bool(superseded), bool(deleted)) for run, basis, superseded, deleted in rows]

    def add(self, batch: Rows) -> None:
        for folder, files in batch.files.items():
            self._store(folder, files)
        # Ids that count up land side by side in every index, which random ones do not.
        prefix = uuid.uuid4().hex[:24]
        ids = [f"{prefix}{number:08x}" for number in range(len(batch.about))]
        tags = batch.tags.assign(**{"mlflow.runName": batch.about["name"]})
        if "genes" in tags:
            tags[GENES_RUN] = ids
        params, tag_keys, metrics = ({f"{kind}{n}": key for n, key in enumerate(table)} for kind, table in
                                     (("p", batch.params), ("t", tags), ("m", batch.metrics)))  # fmt: skip
        self._stage(
            {"id": pd.Series(ids), "name": batch.about["name"], "folder": batch.about["folder"]}
            | {column: batch.params[key] for column, key in params.items()}
            | {column: tags[key] for column, key in tag_keys.items()},
            {column: batch.metrics[key] for column, key in metrics.items()},
            batch.about["time"],
        )
        self._run(
            "INSERT INTO runs (run_uuid, name, source_type, source_name, entry_point_name, user_id, status, start_time,"
            " end_time, source_version, lifecycle_stage, artifact_uri, experiment_id) SELECT id, name, 'UNKNOWN', '',"
            " '', 'gridsearch', 'FINISHED', moment, moment, '', 'active', ? || folder, ? FROM staged",
            *(f"{self._location}/", self._id),
        )
        for table, columns in (("params", params), ("tags", tag_keys)):
            for column, key in columns.items():
                values = f"SELECT ?, {column}, id FROM staged WHERE {column} IS NOT NULL"
                self._run(f"INSERT INTO {table} (key, value, run_uuid) {values}", key)
        for table in ("metrics", "latest_metrics"):
            for column, key in metrics.items():
                values = f"SELECT ?, {column}, id, moment, 0, FALSE FROM staged WHERE {column} IS NOT NULL"
                self._run(f"INSERT INTO {table} (key, value, run_uuid, timestamp, step, is_nan) {values}", key)
        self._run("DROP TABLE staged")
        self._connection.commit()

    def mend(self, files_of: Callable[[str], Files | None]) -> None:
        query = "SELECT artifact_uri, value FROM runs JOIN tags USING (run_uuid) WHERE key = ? AND experiment_id = ?"
        sharing: dict[str, list[str]] = {}
        for location, basis in self._run(query, BASIS, self._id):
            sharing.setdefault(location, []).append(basis)
        for location, bases in sharing.items():
            if not (folder := _local(location)) or (folder / GENES_FILE).exists():
                continue
            if files := next(filter(None, map(files_of, bases)), None):
                write_files(folder, files)

    def mark(self, ids: Sequence[str], superseded: bool) -> None:
        insert = "INSERT INTO tags (key, run_uuid, value) VALUES (?, ?, 'true') ON CONFLICT DO NOTHING"
        statement = insert if superseded else "DELETE FROM tags WHERE key = ? AND run_uuid = ?"
        self._run_each(statement, [(SUPERSEDED, run_id) for run_id in ids])
        self._connection.commit()

    def delete(self, run_id: str) -> None:
        self._run("UPDATE runs SET lifecycle_stage = 'deleted', deleted_time = ? WHERE run_uuid = ?", now(), run_id)
        self._connection.commit()

    def tidy(self) -> None:
        for table in _SEARCHED:  # without statistics, a filtered search takes time in the square of the runs
            self._run(f"ANALYZE {table}")
        self._connection.commit()

    def _stage(self, texts: Mapping[str, pd.Series], numbers: Mapping[str, pd.Series], moments: pd.Series) -> None:
        """One wide row per run crosses from Python, and the database fans it out into some forty narrow ones."""
        types = [*(f"{name} TEXT" for name in texts), *(f"{name} DOUBLE PRECISION" for name in numbers)]
        self._run(f"CREATE TEMPORARY TABLE staged ({', '.join(types)}, moment BIGINT)")
        columns = [one.to_numpy(object, na_value=None) for one in (*texts.values(), *numbers.values())]
        rows = list(zip(*columns, moments.tolist(), strict=True))
        self._run_each(f"INSERT INTO staged VALUES ({', '.join('?' * (len(types) + 1))})", rows)

    def _experiment(self, name: str) -> tuple[int, str]:
        find = (
            "SELECT experiment_id, artifact_location, lifecycle_stage FROM experiments WHERE name = ? AND workspace = ?"
        )
        found = self._run(find, name, "default").first()
        if found and found[2] == "active":
            return found[0], found[1].rstrip("/")
        if found:
            rename = "UPDATE experiments SET name = ? WHERE experiment_id = ?"
            self._run(rename, retired_name(name, found[0]), found[0])
        location = new_location(self._address)
        self._run(
            "INSERT INTO experiments (name, workspace, artifact_location, lifecycle_stage, creation_time, "
            "last_update_time) VALUES (?, 'default', ?, 'active', ?, ?)",
            *(name, location, now(), now()),
        )
        return self._run(find, name, "default").one()[0], location

    def _store(self, folder: str, files: Files) -> None:
        if root := _local(self._location):
            write_files(root / folder, files)
            return
        if self._location.startswith("mlflow-artifacts:"):
            raise InputError("This experiment's files are kept by an MLflow server: give its URL as --tracking-uri.")
        os.environ.update(OFFLINE)
        from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

        with TemporaryDirectory() as draft:
            write_files(Path(draft), files)
            get_artifact_repository(self._location).log_artifacts(draft, folder)

    def _run(self, statement: str, *values: Any) -> sa.CursorResult:
        return self._connection.exec_driver_sql(self._in_dialect(statement), values)

    def _run_each(self, statement: str, rows: list[tuple]) -> None:
        if rows:
            self._connection.exec_driver_sql(self._in_dialect(statement), rows)

    def _in_dialect(self, statement: str) -> str:
        return statement if self._is_sqlite else statement.replace("?", "%s")


def new_location(address: TrackingURI) -> str:
    return (address.artifacts / uuid.uuid4().hex[:8]).as_uri()


def follow_move(connection: sa.Connection, address: TrackingURI) -> None:
    """MLflow stores absolute paths. Where a SQLite file was moved or copied with its artifacts, point at those."""
    for number, old in connection.exec_driver_sql("SELECT experiment_id, artifact_location FROM experiments").all():
        was = _local(old or "")
        if not was or was.parent.name != address.artifacts.name or not (here := address.artifacts / was.name).is_dir():
            continue
        if here.as_uri() != old and not (was.exists() and was.samefile(here)):
            for table, column in _LOCATIONS.items():
                move = f"UPDATE {table} SET {column} = replace({column}, ?, ?) WHERE experiment_id = ?"
                connection.exec_driver_sql(move, (old, here.as_uri(), number))
    connection.commit()


def _local(location: str) -> Path | None:
    if location.startswith("file:"):
        return Path(url2pathname(urlsplit(location).path))
    return Path(location) if Path(location).is_absolute() else None
