"""What a Dask worker does with a task: hand it to one of its processes, and deliver the outcome."""

import pickle
import threading
from collections.abc import Iterator
from typing import Any

from distributed import Worker, WorkerPlugin, get_worker
from distributed.utils import sync

from gridsearch.core.errors import RunError
from gridsearch.engine.runners.pool import Pool
from gridsearch.engine.runners.versions import VersionMismatch, refuse_different, versions

_joining = threading.Lock()


def do(depot: str, number: int, message: bytes) -> None:
    """Drivers of every version call this by name, so its arguments must not change."""
    worker = get_worker()
    with _joining:
        visit = worker.plugins.get(depot)
        if not isinstance(visit, _Visit):
            visit = worker.plugins[depot] = _Visit(worker, depot)
    try:
        outcome = visit.pool().do(message)
    except (VersionMismatch, RunError) as error:
        outcome = pickle.dumps((None, error))
    except _Gone:
        outcome = None
    try:
        if outcome is not None and not visit.has_ended:
            visit.ask("deliver", number, worker.address, outcome)
    except _Gone:
        outcome = None
    if outcome is None and visit.is_empty:  # the driver left before we joined, so nobody will tell us to clear up
        worker.plugins.pop(depot, None)


class _Gone(Exception):
    """The driver's depot does not answer."""


class _Visit(WorkerPlugin):
    """One driver's processes on one worker. Dask tears it down when the depot says so, or the worker closes."""

    def __init__(self, worker: Worker, depot: str) -> None:
        self._worker, self._depot = worker, depot
        self._pool: Pool | None = None
        self._lock = threading.Lock()
        self.has_ended = False

    @property
    def is_empty(self) -> bool:
        return self._pool is None

    def pool(self) -> Pool:
        with self._lock:
            if self._pool is None:
                terms = self.ask("join", self._worker.address)
                refuse_different(terms["versions"], versions())
                self._pool = Pool(self._fetch, terms["time_limit"])
            if self.has_ended:
                self._pool.close()
            return self._pool

    def ask(self, action: str, *arguments: Any) -> Any:
        try:
            answer = sync(self._worker.loop, self._call, action, arguments)
        except (OSError, RuntimeError) as error:
            raise _Gone from error
        if answer is None:
            raise _Gone
        return answer

    def teardown(self, worker: Worker) -> None:
        self.has_ended = True
        if self._pool:
            self._pool.close()

    async def _call(self, action: str, arguments: tuple[Any, ...]) -> Any:
        return await getattr(self._worker.scheduler, self._depot)(action=action, arguments=arguments)

    def _fetch(self, name: str) -> Iterator[bytes]:
        chunk, count = self.ask("get", name, 0)
        yield chunk
        for number in range(1, count):
            yield self.ask("get", name, number)[0]
