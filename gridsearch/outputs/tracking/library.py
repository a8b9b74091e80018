"""MLflow itself, which is slow to import: loaded only when needed, and never allowed to call home."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mlflow import MlflowClient

OFFLINE = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
# MLflow's own retries take minutes, and one that repeats a "create" doubles a run. The export resumes instead.
_IMPATIENT = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0", "MLFLOW_HTTP_REQUEST_TIMEOUT": "20"}
_QUIET = {"MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true", "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false"}


def new_client(uri: str) -> "MlflowClient":
    """For a database this makes missing tables and migrates old ones, so ``schema.connected`` comes first."""
    os.environ.update(OFFLINE)
    from mlflow import MlflowClient

    logger = logging.getLogger("mlflow")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        return MlflowClient(uri)
    finally:
        logger.setLevel(level)


@contextmanager
def no_retries() -> Iterator[None]:
    """Requests fail soon and print nothing, unless the user's environment says otherwise."""
    added = {name: value for name, value in (_IMPATIENT | _QUIET).items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)
