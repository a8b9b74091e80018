"""Choosing the route to an experiment."""

from collections.abc import Iterator
from contextlib import contextmanager

from gridsearch.outputs.tracking.address import TrackingURI
from gridsearch.outputs.tracking.client import Client
from gridsearch.outputs.tracking.database import Database, new_location
from gridsearch.outputs.tracking.library import no_retries
from gridsearch.outputs.tracking.records import Destination
from gridsearch.outputs.tracking.schema import connected, takes_bulk


@contextmanager
def opened(address: TrackingURI, name: str) -> Iterator[Destination]:
    """The experiment ``name``, which is made if it is missing or was deleted."""
    with no_retries():
        if not address.is_database:
            yield Client(address.uri, name)
            return
        with connected(address) as connection:
            if takes_bulk(connection):
                yield Database(connection, address, name)
            else:
                yield Client(address.uri, name, new_location(address))
