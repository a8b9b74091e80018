"""Worker processes, one for each thread that asks. Methods run only there, so none can take down Dask or the driver.

They are new interpreters that never import the user's script, and they talk over pipes: nothing listens.
"""

import mmap
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from multiprocessing.connection import Pipe
from typing import IO, Any

from gridsearch.core.errors import RunError
from gridsearch.engine.runners.guard import Clock, ending
from gridsearch.engine.runners.versions import VersionMismatch

_MOST_DEATHS = 5  # in one task, with no method to blame
_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_START = "import sys; sys.path[:] = sys.argv[1:]; from gridsearch.engine.runners.child import serve; serve{}"


def opened(outcome: bytes, worker: str) -> Any:
    """The result in what ``Pool.do`` returned, or its error raised."""
    result, error = pickle.loads(outcome)
    if isinstance(error, VersionMismatch):
        raise refusal(worker, error)
    if error is not None:
        raise error
    return result


def refusal(who: str, why: object) -> RunError:
    return RunError(f"{who} {why} Install the same versions everywhere, restart it, and run again.")


class Pool:
    """``fetch`` gives the packed chunks of a shared object. It is called once for each name that tasks use."""

    def __init__(self, fetch: Callable[[str], Iterable[bytes]], time_limit: float) -> None:
        if os.name != "posix":
            raise RunError("Worker processes need Linux, macOS or WSL. Run on threads here.")
        self._fetch, self._limit = fetch, time_limit
        self._shelf = _memory_file()
        self._places: dict[str, tuple[int, int]] = {}
        self._idle: list[_Process] = []
        self._busy: set[_Process] = set()
        self._suspects: frozenset[int] = frozenset()
        self._lock, self._fetching, self._closed = threading.Lock(), threading.Lock(), False

    def do(self, message: bytes) -> bytes:
        """Do a pickled ``(work, task)``, in as many processes as it takes. Any thread may call."""
        suspects: set[int] = set()
        deaths = 0
        while True:
            process, outcome = self._take(), None
            try:
                outcome = self._attempt(process, message, suspects)
            finally:
                self._give_back(process, is_fit=outcome is not None)
            if outcome is not None:
                return outcome
            if (method := process.clock.method) is not None and method not in suspects:
                suspects.add(method)
                self._suspects |= {method}
            elif (deaths := deaths + 1) == _MOST_DEATHS:
                raise RunError(
                    f"Worker processes keep dying ({ending(process.status)}), with no method to blame. If memory is "
                    "short, use fewer at once. What was finished is stored: run again to go on."
                )

    def close(self) -> None:
        with self._lock:
            self._closed = True
            idle, self._idle = self._idle, []
            busy = list(self._busy)
            for process in (*idle, *busy):
                process.kill()
        for process in idle:
            process.close()
        for process in busy:  # their own threads close them
            process.join()
        self._shelf.close()

    def _attempt(self, process: "_Process", message: bytes, suspects: set[int]) -> bytes | None:
        reply = process.ask((message, self._suspects, suspects))
        while isinstance(reply, str):
            reply = process.ask(self._place_of(reply))
        return reply

    def _place_of(self, name: str) -> tuple[int, int]:
        if name not in self._places:
            with self._fetching:
                if name not in self._places:
                    end = self._shelf.seek(0, os.SEEK_END)
                    start = self._shelf.seek(end + -end % mmap.ALLOCATIONGRANULARITY)
                    size = sum(map(self._shelf.write, self._fetch(name)))
                    self._shelf.flush()
                    self._places[name] = start, size
        return self._places[name]

    def _take(self) -> "_Process":
        with self._lock:
            if self._closed:
                raise RunError("The run has ended.")
            process = self._idle.pop() if self._idle else _Process(self._shelf.fileno(), self._limit)
            self._busy.add(process)
            return process

    def _give_back(self, process: "_Process", is_fit: bool) -> None:
        with self._lock:
            self._busy.discard(process)
            if is_fit and not self._closed:
                self._idle.append(process)
                return
        process.close()


class _Process:
    def __init__(self, shelf: int, limit: float) -> None:
        self._limit, self.status = limit, 0
        self._connection, channel = Pipe()
        lifeline, self._lifeline = Pipe(duplex=False)
        environment = os.environ | dict.fromkeys(_ONE_THREAD, "1")
        environment.pop("MALLOC_TRIM_THRESHOLD_", None)  # Dask's setting makes every large array a system call
        with channel, lifeline, _memory_file() as clock:
            clock.truncate(Clock.SIZE)
            self.clock = Clock(clock.fileno())
            files = channel.fileno(), lifeline.fileno(), clock.fileno(), shelf
            self._process = subprocess.Popen(
                [sys.executable, "-c", _START.format((*files, limit)), *map(str, sys.path)],
                stdin=subprocess.DEVNULL,
                env=environment,
                pass_fds=files,
                start_new_session=True,  # Ctrl-C is for the parent to handle
            )

    def ask(self, message: Any) -> Any:
        """The reply, or None if the process died or overstayed."""
        try:
            self._connection.send(message)
            return self.clock.wait(self._connection, self._limit, lambda: self._process.poll() is None)
        except (EOFError, OSError):
            return None

    def kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)

    def join(self) -> None:
        self.status = self._process.wait()

    def close(self) -> None:
        self.kill()
        self.join()
        self._connection.close()
        self._lifeline.close()


def _memory_file() -> IO[bytes]:
    """A file with no name, so that nothing is left behind however we end."""
    return os.fdopen(os.memfd_create("gridsearch"), "w+b") if hasattr(os, "memfd_create") else tempfile.TemporaryFile()
