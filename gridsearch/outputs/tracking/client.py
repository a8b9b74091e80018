"""The public route, run by run: for servers, and for databases whose tables are not the known ones."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from gridsearch.outputs.tracking.library import new_client
from gridsearch.outputs.tracking.records import (
    BASIS,
    GENES_RUN,
    NOTE,
    SUPERSEDED,
    Files,
    Rows,
    TrackedRun,
    retired_name,
    write_files,
)

_PAGE = 1000


class Client:
    """An experiment behind ``MlflowClient``. See ``Destination``.

    A run is created with its basis and ended last, so one that was cut short is found and completed, not doubled.
    """

    batch_runs = 50

    def __init__(self, uri: str, name: str, location: str | None = None) -> None:
        self._client = new_client(uri)
        self._unfinished: dict[str, str] = {}
        self.experiment_id = self._experiment(name, location)

    def tags(self) -> dict[str, str]:
        return self._client.get_experiment(self.experiment_id).tags

    def set_tags(self, tags: Mapping[str, str | None]) -> None:
        for key, value in tags.items():
            if value is None:
                self._client.delete_experiment_tag(self.experiment_id, key)
            else:
                self._client.set_experiment_tag(self.experiment_id, key, value)

    def held(self) -> list[TrackedRun]:
        held = []
        for run in self._every_run():
            info, tags = run.info, run.data.tags
            deleted = info.lifecycle_stage == "deleted"
            if BASIS in tags and info.status == "FINISHED":
                held.append(TrackedRun(info.run_id, tags[BASIS], SUPERSEDED in tags, deleted))
            elif BASIS in tags and not deleted:
                self._unfinished[tags[BASIS]] = info.run_id
        return held

    def add(self, batch: Rows) -> None:
        from mlflow.entities import Metric, Param, RunTag

        holders: dict[str, str] = {}  # a client cannot share a folder, so the first run of each holds its files
        tables = (batch.about, batch.params, batch.metrics, batch.tags)
        for about, params, metrics, tags in zip(*map(_rows, tables), strict=True):
            run_id = self._unfinished.pop(tags[BASIS], None) or self._create(about, tags[BASIS])
            holder = holders.setdefault(about["folder"], run_id)
            if holder == run_id:
                with TemporaryDirectory() as draft:
                    write_files(Path(draft), batch.files[about["folder"]])
                    self._client.log_artifacts(run_id, draft)
            else:
                link = f"#/experiments/{self.experiment_id}/runs/{holder}/artifacts"
                tags[NOTE] = f"[The genes of each fold]({link}) are kept with the first run of this selection."
            if "genes" in tags:
                tags[GENES_RUN] = holder
            self._client.log_batch(
                run_id,
                [Metric(key, value, about["time"], 0) for key, value in metrics.items()],
                [Param(key, value) for key, value in params.items()],
                [RunTag(key, value) for key, value in tags.items()],
                synchronous=True,
            )
            self._client.set_terminated(run_id, end_time=about["time"])

    def mend(self, files_of: Callable[[str], Files | None]) -> None:
        """Here no folder is shared, so none goes with another run."""

    def mark(self, ids: Sequence[str], superseded: bool) -> None:
        for run_id in ids:
            if superseded:
                self._client.set_tag(run_id, SUPERSEDED, "true", synchronous=True)
            else:
                self._client.delete_tag(run_id, SUPERSEDED)

    def delete(self, run_id: str) -> None:
        self._client.delete_run(run_id)

    def tidy(self) -> None:
        while self._unfinished:  # begun for results that have changed since
            self.delete(self._unfinished.popitem()[1])

    def _create(self, about: Mapping[str, Any], basis: str) -> str:
        tags = {BASIS: basis, "mlflow.user": "gridsearch"}
        return self._client.create_run(self.experiment_id, about["time"], tags, about["name"]).info.run_id

    def _every_run(self) -> Iterator[Any]:
        from mlflow.entities import ViewType

        token = None
        while True:
            page = self._client.search_runs([self.experiment_id], "", ViewType.ALL, _PAGE, ["start_time ASC"], token)
            yield from page
            if not (token := page.token):
                return

    def _experiment(self, name: str, location: str | None) -> str:
        from mlflow.exceptions import MlflowException

        found = self._client.get_experiment_by_name(name)
        if found and found.lifecycle_stage == "active":
            return found.experiment_id
        if found:  # only an active experiment can be renamed
            self._client.restore_experiment(found.experiment_id)
            self._client.rename_experiment(found.experiment_id, retired_name(name, found.experiment_id))
            self._client.delete_experiment(found.experiment_id)
        try:
            return self._client.create_experiment(name, location)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS" or not (
                found := self._client.get_experiment_by_name(name)
            ):
                raise
            return found.experiment_id


def _rows(table: pd.DataFrame) -> Iterator[dict[str, Any]]:
    for row in table.to_numpy(object, na_value=None).tolist():
        yield {key: value for key, value in zip(table.columns, row, strict=True) if value is not None}
