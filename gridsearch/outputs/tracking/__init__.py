"""The export to MLflow: repeatable, from stored results. ``docs/mlflow.md`` describes what it writes."""

from pathlib import Path
from typing import TYPE_CHECKING

from gridsearch.outputs.tracking.address import TrackingURI

if TYPE_CHECKING:
    from mlflow import MlflowClient

    from gridsearch.outputs.tracking.exporting import Exported
    from gridsearch.results import Results


def export(
    results: "Results", tracking_uri: str | None = None, *, verify: bool = False, progress: bool | None = None
) -> "Exported":
    """Add the runs that MLflow lacks, and bring its summaries and views up to date.

    An experiment that is marked as holding these very results is taken at its word, unless ``verify`` is set.
    """
    from gridsearch.outputs.tracking.exporting import export_to

    address = TrackingURI.of(results.out, tracking_uri)
    with address.explaining("The results are safe, and `gridsearch track` completes the export."):
        return export_to(address, results, verify, progress)


def client_for(out: Path, tracking_uri: str | None, name: str) -> tuple["MlflowClient", str]:
    """MLflow's client, and the id of the experiment ``name``. Both store and experiment are made if need be."""
    from gridsearch.outputs.tracking.destinations import opened
    from gridsearch.outputs.tracking.library import new_client

    address = TrackingURI.of(out, tracking_uri)
    with address.explaining(), opened(address, name) as destination:
        return new_client(address.uri), destination.experiment_id
