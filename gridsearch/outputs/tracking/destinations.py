"""Choosing the route to an experiment."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from gridsearch.outputs.tracking.address import Address
from gridsearch.outputs.tracking.client import Client
from gridsearch.outputs.tracking.database import Database, new_location
from gridsearch.outputs.tracking.library import impatient
from gridsearch.outputs.tracking.records import STAMP, Destination
from gridsearch.outputs.tracking.schema import connected, takes_bulk

_GLANCE_SECONDS = 3


@contextmanager
def opened(address: Address, name: str) -> Iterator[Destination]:
    """The experiment ``name``, which is made if it is missing or was deleted."""
    with impatient():
        if not address.is_database:
            yield Client(address.uri, name)
            return
        with connected(address) as connection:
            if takes_bulk(connection):
                yield Database(connection, address, name)
            else:
                yield Client(address.uri, name, new_location(address))


def stamp_on_server(address: Address, name: str) -> str | None:
    """What a server's experiment holds, asked without importing MLflow. None leaves the question to its client."""
    if address.scheme not in ("http", "https") or "MLFLOW_WORKSPACE" in os.environ:
        return None
    import requests

    url = f"{address.uri.rstrip('/')}/api/2.0/mlflow/experiments/get-by-name"
    with suppress(OSError, ValueError, LookupError, TypeError):
        experiment = requests.get(url, {"experiment_name": name}, timeout=_GLANCE_SECONDS).json()["experiment"]
        if experiment["lifecycle_stage"] == "active":
            return {tag["key"]: tag["value"] for tag in experiment["tags"]}[STAMP]
    return None
