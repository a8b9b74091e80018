"""The export to MLflow: repeatable, from stored results. ``docs/mlflow.md`` describes what it writes."""

from pathlib import Path
from typing import TYPE_CHECKING

from gridsearch.outputs.tracking.address import TrackingURI

if TYPE_CHECKING:
    from mlflow import MlflowClient

    from gridsearch.outputs.tracking.exporting import MLflowExport
    from gridsearch.results import Results


def export(
    results: "Results", tracking_uri: str | None = None, *, verify: bool = False, progress: bool | None = None
) -> "MLflowExport":
    """Add the runs that MLflow lacks, and bring the others, the summaries and the views up to date.

    An experiment that is marked as holding these very results is not compared run by run, unless ``verify`` is set.
    """
    from gridsearch.outputs.tracking.exporting import export_to

    address = TrackingURI.from_option(results.out, tracking_uri)
    with address.explaining("The results are safe, and `gridsearch track` completes the export."):
        return export_to(address, results, verify, progress)


def client_for(out: Path, tracking_uri: str | None, name: str) -> tuple["MlflowClient", str]:
    """MLflow's client, and the id of the MLflow experiment for ``name``. Store and experiment are made if need be."""
    from gridsearch.outputs.tracking.destinations import opened
    from gridsearch.outputs.tracking.library import new_client

    address = TrackingURI.from_option(out, tracking_uri)
    with address.explaining(), opened(address, address.experiment_name(name)) as destination:
        return new_client(address), destination.experiment_id
