"""The calls that threads, local processes and a cluster all answer."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Annotated, Any, Protocol, Self

from pydantic import Field, model_validator

from gridsearch.core.errors import InputError
from gridsearch.core.schema import Settings, StrictInt

Work = Callable[[Any, Mapping[str, Any]], Any]  # (task, shared objects by name) -> result
_Cores = Annotated[StrictInt, Field(ge=1, le=1024)]
_TIME_LIMIT = 3600.0


class Runner(Protocol):
    @property
    def slots(self) -> int:
        """How many tasks run at once."""

    @property
    def shortest_task(self) -> float:
        """The seconds below which a task is not worth its overhead."""

    def share(self, name: str, value: Any) -> None:
        """Make ``value`` available to every later task, sending it once. A name already shared is left as it is."""

    def run(self, work: Work, tasks: Iterator[Any], finished: Callable[[Any, Any], None]) -> None:
        """Do each task and call ``finished(task, result)`` in this thread. Tasks are drawn only as slots free up."""


class ExecutionOptions(Settings):
    """At most one of: threads (the default, one per core), local processes, a scheduler's address, a Dask client."""

    threads: _Cores | None = None
    workers: _Cores | None = None
    scheduler: str | None = None
    client: Any = None
    time_limit: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None  # seconds for one call of a method

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        given = [name for name in ("threads", "workers", "scheduler", "client") if getattr(self, name) is not None]
        if len(given) > 1:
            raise InputError(f"Both {given[0]} and {given[1]} say where to run: give one of them.")
        if self.time_limit is not None and self.on_threads:
            raise InputError(
                "A time limit needs processes, as a thread cannot be stopped: add --workers N (workers=N)."
            )
        return self

    @property
    def seconds_per_call(self) -> float:
        return self.time_limit or _TIME_LIMIT

    @property
    def on_threads(self) -> bool:
        return self.workers is None and self.scheduler is None and self.client is None

    @property
    def cores(self) -> int:
        """The local cores that will be used."""
        allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return self.threads or self.workers or allowed or 1


@contextmanager
def open_runner(where: ExecutionOptions) -> Iterator[Runner]:
    if where.on_threads:
        from gridsearch.engine.runners.threads import Threads

        yield Threads(where.cores)
    elif where.workers:
        from gridsearch.engine.runners.processes import Processes

        with closing(Processes(where.workers, where.seconds_per_call)) as processes:
            yield processes
    else:
        from gridsearch.engine.runners.distributed import connect

        with connect(where) as runner:
            yield runner
