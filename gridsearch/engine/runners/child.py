"""A worker process: it does one task at a time for the ``Pool`` that started it, and does not outlive it."""

import fcntl
import mmap
import os
import pickle
import resource
import signal
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from gridsearch.core.errors import InputError, RunError
from gridsearch.engine.runners import guard
from gridsearch.engine.runners.versions import VersionMismatch


def serve(channel: int, lifeline: int, clock: int, shelf: int, limit: float) -> None:
    _die_with_parent(lifeline)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for descriptor in (channel, lifeline, clock, shelf):
        os.set_inheritable(descriptor, False)
    guard.current = calls = guard.Guard(guard.Clock(clock), limit)
    _leave_out_compiling(calls)
    connection = Connection(channel)
    shared = _Shared(connection, shelf)
    with suppress(EOFError, ConnectionError):
        while True:
            message, *suspects = connection.recv()
            calls.suspect(*suspects)
            shared.next_task()
            outcome = _outcome(message, shared)
            sys.stdout.flush()
            connection.send(outcome)


def _outcome(message: bytes, shared: Mapping[str, Any]) -> bytes:
    """The pickle of a result and an error, one of which is None."""
    try:
        work, task = pickle.loads(message)
        return pickle.dumps((work(task, shared), None), protocol=5)
    except (InputError, RunError, VersionMismatch, MemoryError) as error:
        return pickle.dumps((None, MemoryError(str(error)) if isinstance(error, MemoryError) else error))
    except Exception:
        return pickle.dumps((None, RuntimeError(f"A task failed in a worker process.\n{traceback.format_exc()}")))


class _Shared(Mapping[str, Any]):
    """The objects that tasks ask for, mapped copy-on-write from the pool's shelf: all its processes share one copy."""

    def __init__(self, connection: Connection, shelf: int) -> None:
        self._connection, self._shelf = connection, shelf
        self._used: dict[str, Any] = {}
        self._earlier: dict[str, Any] = {}

    def next_task(self) -> None:
        self._earlier, self._used = self._used, {}

    def __getitem__(self, name: str) -> Any:
        from gridsearch.engine.runners.parcels import unpack

        if name in self._earlier:
            self._used[name] = self._earlier.pop(name)
        if name not in self._used:
            self._connection.send(name)
            start, size = self._connection.recv()
            self._used[name] = unpack(memoryview(mmap.mmap(self._shelf, size, access=mmap.ACCESS_COPY, offset=start)))
        return self._used[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._used)

    def __len__(self) -> int:
        return len(self._used)


def _die_with_parent(lifeline: int) -> None:
    """When the parent's end of this pipe closes, Linux ends our process group with SIGIO, whoever holds the GIL."""
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)
    with suppress(BlockingIOError):
        os.read(lifeline, 1)
        os._exit(0)  # it has closed already


def _leave_out_compiling(calls: guard.Guard) -> None:
    """The time that numba takes is not the method's."""
    from numba.core import event

    class Listener(event.Listener):
        def on_start(self, _: Any) -> None:
            calls.clock.pause()

        def on_end(self, _: Any) -> None:
            calls.clock.resume()

    event.register("numba:compiler_lock", Listener())
