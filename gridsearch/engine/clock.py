"""A clock for timing methods, which leaves out the compiling of their kernels."""

import threading
from time import perf_counter

from numba.core.event import Event, Listener, register


class _CompilerTime(Listener, threading.local):
    """The seconds that this thread has spent compiling, loading cached code, or waiting for another that does."""

    seconds = 0.0
    _depth = 0
    _start = 0.0

    def on_start(self, event: Event) -> None:
        if self._depth == 0:
            self._start = perf_counter()
        self._depth += 1

    def on_end(self, event: Event) -> None:
        if self._depth == 1:
            self.seconds += perf_counter() - self._start
        self._depth = max(self._depth - 1, 0)


_COMPILER_TIME = _CompilerTime()
register("numba:compiler_lock", _COMPILER_TIME)


def working_seconds() -> float:
    """Seconds on a clock that stands still while this thread is held up by numba's compiler."""
    return perf_counter() - _COMPILER_TIME.seconds
