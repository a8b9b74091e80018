"""Tasks on local processes: Dask's local scheduler hands each to a thread, which waits for its process."""

from collections.abc import Callable, Iterator
from typing import Any

from gridsearch.engine.runners.parcels import dumps, pack
from gridsearch.engine.runners.pool import Pool, opened
from gridsearch.engine.runners.runner import Work
from gridsearch.engine.runners.threads import Threads

_TASK_SECONDS_PER_SLOT = 0.002  # about twice what a task costs the driver


class Processes(Threads):
    def __init__(self, slots: int, time_limit: float) -> None:
        super().__init__(slots)
        self.shortest_task = max(0.04, slots * _TASK_SECONDS_PER_SLOT)
        self._pool = Pool(lambda name: pack(self._shared[name]), time_limit)

    def run(self, work: Work, tasks: Iterator[Any], finished: Callable[[Any, Any], None]) -> None:
        def in_process(task: Any, shared: Any) -> Any:
            return opened(self._pool.do(dumps((work, task))), "A worker process")

        super().run(in_process, tasks, finished)

    def close(self) -> None:
        self._pool.close()
