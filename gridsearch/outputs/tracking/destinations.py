"""Choosing the route to an experiment."""

from collections.abc import Iterator
from contextlib import contextmanager

from gridsearch.outputs.tracking.address import TrackingURI
from gridsearch.outputs.tracking.artifacts import follow_move, new_location
from gridsearch.outputs.tracking.client import Client
from gridsearch.outputs.tracking.database import Database
from gridsearch.outputs.tracking.library import mlflow_settings
from gridsearch.outputs.tracking.records import Destination
from gridsearch.outputs.tracking.schema import connected, takes_bulk

_SLOW_ROUTE = (
    "The runs went through MLflow's client, which is many times slower: the bulk insert needs SQLite or PostgreSQL "
    "with the tables that this release of gridsearch knows."
)


@contextmanager
def opened(address: TrackingURI, name: str) -> Iterator[Destination]:
    """The experiment ``name``, which is made if it is missing or was deleted."""
    with mlflow_settings():
        if not address.is_database:
            yield Client(address, name)
            return
        with connected(address) as connection:
            if address.file:
                follow_move(connection, address)
            if takes_bulk(connection):
                yield Database(connection, address, name)
            else:
                yield Client(address, name, new_location(address), _SLOW_ROUTE)
