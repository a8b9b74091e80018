"""Tasks on Dask's threaded scheduler: no ports, no copies of the data, and no start-up time."""

import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import lru_cache
from queue import SimpleQueue
from typing import Any

from dask.callbacks import Callback
from dask.local import get_async
from threadpoolctl import ThreadpoolController

from gridsearch.engine.runners.runner import Work

_LARGEST_GRAPH = 128  # tasks per slot


class Threads:
    shortest_task = 0.02

    def __init__(self, slots: int) -> None:
        self.slots = slots
        self._shared: dict[str, Any] = {}

    def share(self, name: str, value: Any) -> None:
        self._shared.setdefault(name, value)

    def run(self, work: Work, tasks: Iterator[Any], finished: Callable[[Any, Any], None]) -> None:
        # A Dask graph is fixed before it runs, but our tasks are sized by the ones before them.
        # So each Dask task draws its work as it starts, and graphs follow each other until none is left.
        drawing, ended = threading.Lock(), threading.Event()

        def draw_and_do() -> list[tuple[Any, Any]]:
            with drawing:
                task = None if ended.is_set() else next(tasks, None)
            if task is None:
                ended.set()
                return []
            return [(task, work(task, self._shared))]

        def hand_over(key: Any, outcome: list[tuple[Any, Any]], *state: Any) -> None:
            while outcome:  # emptied, as Dask holds every result until its graph ends
                finished(*outcome.pop())

        callbacks = [*Callback.active, (None, None, None, hand_over, None)]
        size = 8
        with one_library_thread(), _daemon_pool(self.slots) as submit:
            try:
                while not ended.is_set():
                    graph = {("cells", number): (draw_and_do,) for number in range(size * self.slots)}
                    get_async(submit, 2 * self.slots, graph, list(graph), callbacks=callbacks, chunksize=1)
                    size = min(4 * size, _LARGEST_GRAPH)
            finally:
                ended.set()


def one_library_thread(user_api: str | None = None) -> Any:
    """BLAS and OpenMP on one thread: tasks already fill the cores, and sums then come out the same everywhere."""
    return _libraries(len(sys.modules)).limit(limits=1, user_api=user_api)


@lru_cache(maxsize=1)
def _libraries(n_modules: int) -> ThreadpoolController:
    """Finding them takes milliseconds, so it is done again only after an import."""
    return ThreadpoolController()


@contextmanager
def _daemon_pool(size: int) -> Iterator[Callable[..., Future]]:
    """Python waits at exit for a ``ThreadPoolExecutor``, so a hung plug-in would defeat Ctrl-C."""
    inbox: SimpleQueue = SimpleQueue()

    def serve() -> None:
        one_library_thread("openmp")  # its limit is per thread
        for future, function, arguments in iter(inbox.get, None):
            try:
                future.set_result(function(*arguments))
            except BaseException as error:
                future.set_exception(error)

    def submit(function: Callable[..., Any], *arguments: Any) -> Future:
        inbox.put((future := Future[Any](), function, arguments))
        return future

    for _ in range(size):
        threading.Thread(target=serve, name="gridsearch", daemon=True).start()
    try:
        yield submit
    finally:
        for _ in range(size):
            inbox.put(None)
