"""MLflow itself, which is slow to import: loaded only when needed, and with its telemetry off."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING

from gridsearch.outputs.tracking.address import TrackingURI

if TYPE_CHECKING:
    from mlflow import MlflowClient

OFFLINE = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
_DEFAULTS = {
    # MLflow's retries take minutes, and one that repeats a "create" doubles a run. The export resumes instead.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}


def mlflow_settings() -> AbstractContextManager[None]:
    """Within it MLflow is offline and, unless the user's environment says otherwise, quiet and quick to give up."""
    unset = {name: value for name, value in _DEFAULTS.items() if name not in os.environ}
    return _environment(unset | OFFLINE)


def workspace_settings(address: TrackingURI) -> dict[str, str]:
    """The variables under which MLflow opens this database in its workspace."""
    return {"MLFLOW_ENABLE_WORKSPACES": "true"} if address.workspace and address.is_database else {}


def new_client(address: TrackingURI) -> "MlflowClient":
    """For a database this makes missing tables and migrates old ones, so ``schema.connected`` comes first."""
    with _environment(OFFLINE | workspace_settings(address)):
        from mlflow import MlflowClient

        logger = logging.getLogger("mlflow")
        level = logger.level
        logger.setLevel(logging.ERROR)
        try:
            return MlflowClient(address.uri)
        finally:
            logger.setLevel(level)


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
