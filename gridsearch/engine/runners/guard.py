"""Calls of methods, made so that one which crashes or never returns fails alone.

In a worker process each call is announced on a ``Clock``, which the process's parent reads. When the process dies or
overstays, the parent so knows which method to suspect. Its successor makes that method's calls in forks of itself,
which take milliseconds to lose.
"""

import math
import mmap
import os
import signal
import sys
import zlib
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from time import monotonic
from typing import Any

from gridsearch.engine.guard import FAILURES, Scopes
from gridsearch.engine.guard import Guard as Unguarded

_PROBATION = 100  # good calls in forks, which cost about as much as one new process
_HANG, _CRASH = 20, 1  # strikes: a crash wastes far less time
_MOST_STRIKES = (6 * _HANG, 3 * _HANG, 2 * _HANG)  # in a row: for an entry, one of its settings, one of its runs
_TICK = 0.1


class Stopped(Exception):
    """A call made in a fork failed. The text is the whole reason."""


def reason(error: BaseException) -> str:
    return str(error) if isinstance(error, Stopped) else f"{type(error).__name__}: {error}"


def ending(status: int) -> str:
    return f"exit status {status}" if status >= 0 else f"signal {-status}, {signal.strsignal(-status)}"


class Clock:
    """Which method a process is calling and since when, in memory that its parent shares."""

    SIZE = 16

    def __init__(self, file: int = -1) -> None:
        self._cells: Any = memoryview(mmap.mmap(file, self.SIZE)).cast("d")
        self._paused: list[float] = []
        self.stop()

    @property
    def method(self) -> int | None:
        return None if self._cells[1] < 0 else int(self._cells[1])

    def start(self, method: int) -> None:
        self._cells[0], self._cells[1] = monotonic(), method

    def stop(self) -> None:
        self._cells[0], self._cells[1] = math.inf, -1

    def pause(self) -> None:
        self._paused.append(monotonic() - self._cells[0])
        self._cells[0] = math.inf

    def resume(self) -> None:
        if self._paused:
            self._cells[0] = monotonic() - self._paused.pop()

    def wait(self, connection: Connection, limit: float, is_alive: Callable[[], bool]) -> Any:
        """The watched process's next message. Raises ``EOFError`` if it dies and ``TimeoutError`` if it overstays."""
        while not connection.poll(_TICK):
            if monotonic() - self._cells[0] > limit:
                raise TimeoutError
            if not is_alive() and not connection.poll():  # its own children may hold the connection open
                raise EOFError
        return connection.recv()


class Guard(Unguarded):
    def __init__(self, clock: Clock, limit: float) -> None:
        self.clock, self._limit = clock, limit
        self._probation: dict[int, int] = {}  # for each suspect, the good calls that it has yet to make
        self._pinned: frozenset[int] = frozenset()
        self._warm: set[int] = set()
        self._strikes: Counter[Hashable] = Counter()
        self._last: dict[Hashable, tuple[Hashable, str]] = {}  # the labels and the reason of the latest strike

    def suspect(self, ever: Iterable[int], in_this_task: Iterable[int]) -> None:
        for method in ever:
            self._probation.setdefault(method, _PROBATION)
        self._pinned = frozenset(in_this_task)

    def call(self, label: str, scopes: Scopes, function: Callable[[], Any], portable: bool = True) -> Any:
        method = zlib.crc32(label.encode(errors="replace"))
        if self._probation.get(method, 0) > 0 or method in self._pinned:
            result = self._on_probation(method, scopes(), function if portable else lambda: function() and None)
            if portable and method in self._warm:
                return result
            self._warm.add(method)  # once here too, or every fork would load the method's kernels anew
        self.clock.start(method)
        try:
            return function()
        finally:
            self.clock.stop()

    def _on_probation(self, method: int, about: tuple[Hashable, ...], function: Callable[[], Any]) -> Any:
        labels, *scopes = about
        for scope, most in zip(scopes, _MOST_STRIKES, strict=True):
            # Each permutation of the labels gets a try of its own, or later ones would search a smaller grid.
            if self._strikes[scope] >= most and self._last[scope][0] == labels:
                raise Stopped(f"{self._last[scope][1]} It did so time after time, so this cell was not tried.")
        strikes, result = self._in_fork(method, function)
        if strikes == _CRASH and ending(-signal.SIGKILL) in str(result):  # perhaps another's doing
            strikes, result = self._in_fork(method, function)
        self._probation[method] = _PROBATION if strikes else self._probation.get(method, 0) - 1
        for scope in scopes:
            if strikes:
                self._strikes[scope] += strikes
                self._last[scope] = labels, str(result)
            else:
                self._strikes.pop(scope, None)
        if isinstance(result, Stopped):
            raise result
        return result

    def _in_fork(self, method: int, function: Callable[[], Any]) -> tuple[int, Any]:
        """The strikes that the call earned, and its result or a ``Stopped``."""
        clock, (ours, theirs) = Clock(), Pipe(duplex=False)
        if (pid := os.fork()) == 0:
            try:
                self.clock = clock
                clock.start(method)
                try:
                    result = function()
                except FAILURES as error:
                    result = Stopped(reason(error))
                sys.stdout.flush()
                theirs.send(result)
            finally:
                os._exit(0)
        theirs.close()
        with ours, _reaped(pid) as (statuses, is_alive):
            try:
                return 0, clock.wait(ours, self._limit, is_alive)
            except TimeoutError:
                return _HANG, Stopped(f"it ran past the time limit of {self._limit:g} s (--time-limit).")
            except (EOFError, OSError):
                pass
        return _CRASH, Stopped(f"it crashed its process ({ending(statuses[0])}).")


@contextmanager
def _reaped(pid: int) -> Iterator[tuple[list[int], Callable[[], bool]]]:
    """The process is gone when the block ends, and the list then holds its status."""
    statuses: list[int] = []

    def is_alive(options: int = os.WNOHANG) -> bool:
        if not statuses and (ended := os.waitpid(pid, options))[0]:
            statuses.append(os.waitstatus_to_exitcode(ended[1]))
        return not statuses

    try:
        yield statuses, is_alive
    finally:
        if is_alive():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
            is_alive(0)


current = Unguarded()  # a worker process puts its Guard here
