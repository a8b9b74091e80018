"""Tasks on a Dask cluster. Workers need the same packages as the driver, and none of its files."""

import itertools
import logging
import operator
import pkgutil
import time
import uuid
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib import metadata
from typing import Any

from dask.task_spec import Task
from distributed import Client, Future, KilledWorker
from distributed.comm.addressing import get_address_host_port
from distributed.versions import VersionMismatchWarning

from gridsearch.core.errors import InputError, RunError
from gridsearch.engine.runners.depot import BATCH, Depot
from gridsearch.engine.runners.parcels import dumps, pack
from gridsearch.engine.runners.pool import opened, refusal
from gridsearch.engine.runners.runner import ExecutionOptions, Work
from gridsearch.engine.runners.versions import VersionMismatch, refuse_different, versions

_CONNECT_SECONDS = 5
_SILENT_SECONDS = 60  # a scheduler that says nothing for this long is lost
_REVIEW_SECONDS = 0.5
_TASK_SECONDS_PER_SLOT = 0.01  # a few times what a task costs the driver or the scheduler, so that they keep up
_MOST_SENDINGS = 10
_WORKER_CALL = "gridsearch.engine.runners.worker:do"

_log = logging.getLogger("gridsearch")


@contextmanager
def connect(where: ExecutionOptions) -> Iterator["Cluster"]:
    """A user's own client is left open, and its cluster as it was."""
    with ExitStack() as stack:
        client = where.client if where.scheduler is None else stack.enter_context(_client_at(where.scheduler))
        if not isinstance(client, Client):
            raise InputError(f"client takes a dask.distributed.Client, not a {type(client).__name__}: use Client(...).")
        if client.asynchronous or client.status != "running":
            state = "asynchronous" if client.asynchronous else "not connected"
            raise InputError(f"The Dask client is {state}. Make a new one, as Client(cluster) or Client(address).")
        cluster = Cluster(client)
        stack.callback(cluster.close)
        cluster.open(where.seconds_per_call)
        yield cluster


@dataclass
class _Sent:
    task: Any
    message: bytes
    future: Future | None = None
    sendings: int = 0
    is_overdue: bool = False


class Cluster:
    def __init__(self, client: Client) -> None:
        self._client, self._address = client, client.scheduler.address
        self._name = f"gridsearch-{uuid.uuid4().hex}"
        self._numbers = itertools.count()
        self._shared: set[str] = set()
        self._threads, self._backlog, self._is_open, self._is_waiting = 0, 0, False, False

    @property
    def slots(self) -> int:
        return max(self._threads, 1)

    @property
    def shortest_task(self) -> float:
        return max(0.1, self.slots * _TASK_SECONDS_PER_SLOT)

    def open(self, time_limit: float) -> None:
        ours = versions()
        self._refuse_others(ours["gridsearch"])
        depot = Depot(self._name, self._client.id, {"versions": ours, "time_limit": time_limit})
        self._is_open = True
        self._call(self._client.register_plugin, depot)
        self._collect(0)

    def close(self) -> None:
        if self._is_open:
            with suppress(RunError):
                self._ask("end", seconds=_CONNECT_SECONDS)

    def share(self, name: str, value: Any) -> None:
        if name not in self._shared:
            for chunk in pack(value):
                self._ask("put", name, chunk)
            self._shared.add(name)

    def run(self, work: Work, tasks: Iterator[Any], finished: Callable[[Any, Any], None]) -> None:
        sent: dict[int, _Sent] = {}
        ending: list[Future] = []  # kept until Dask has heard too, or it would cancel them
        has_more, reviewed = True, time.monotonic()
        try:
            while has_more or sent:
                room = min(max(2 * self._threads - len(sent), 0), BATCH) if has_more else 0
                fresh = {next(self._numbers): _Sent(t, dumps((work, t))) for t in itertools.islice(tasks, room)}
                has_more = has_more and len(fresh) == room
                sent.update(fresh)
                self._send(fresh)
                patience = 0 if room == BATCH else _REVIEW_SECONDS
                for number, worker, outcome in self._collect(patience) if has_more or sent else ():
                    # A task can be done twice, if its worker dies just after.
                    if (item := sent.pop(number, None)) and item.future is not None:
                        ending.append(item.future)
                        finished(item.task, opened(outcome, f"The worker {worker}"))
                if time.monotonic() - reviewed > _REVIEW_SECONDS:
                    ending = [future for future in ending if not future.done()]
                    if not self._backlog:
                        self._send({number: item for number, item in sent.items() if self._is_lost(item)})
                    reviewed = time.monotonic()
        finally:
            for future in (*ending, *(item.future for item in sent.values())):
                if future is not None:
                    future.release()

    def _send(self, items: dict[int, _Sent]) -> None:
        if not items:
            return
        # The call is looked up as the task runs, so a worker without gridsearch can say so instead of breaking.
        call, graph = Task(None, pkgutil.resolve_name, _WORKER_CALL), {}
        for number, item in items.items():
            item.sendings, item.is_overdue = item.sendings + 1, False
            key = (self._name, number, item.sendings)
            graph[key] = Task(key, operator.call, call, self._name, number, item.message)
        try:
            futures = self._client.get(graph, list(graph), sync=False, fifo_timeout=0)
        except RuntimeError:  # the client has closed itself
            raise self._lost() from None
        for item, future in zip(items.values(), futures, strict=True):
            item.future = future

    def _is_lost(self, item: _Sent) -> bool:
        """Whether Dask is done with a task whose outcome never came."""
        assert item.future is not None
        if not item.future.done():
            return False
        if not item.is_overdue:
            item.is_overdue = True
            return False
        error = self._call(item.future.exception) if item.future.status == "error" else None
        if isinstance(error, ImportError):
            raise refusal("A worker", f"cannot import gridsearch ({error}).")
        if (error and not isinstance(error, KilledWorker)) or item.sendings == _MOST_SENDINGS:
            cause = f"{type(error).__name__}: {error}" if error else "its result never arrived"
            raise RunError(f"The cluster cannot finish a task ({cause}). What was finished is stored.")
        return True

    def _collect(self, patience: float) -> list[tuple[int, str, bytes]]:
        reply = self._ask("collect", patience)
        if reply is None:  # a new scheduler at the old address
            raise self._lost()
        self._threads, self._backlog, cell_results = reply
        if not self._threads and not self._is_waiting:
            _log.warning(f"The scheduler at {self._address} has no workers. Waiting for some; Ctrl-C stops.")
        self._is_waiting = not self._threads
        return cell_results

    def _refuse_others(self, version: str | None) -> None:
        """At once, and through the standard library alone. Each worker makes the full check before its first task."""
        client = self._client
        try:
            found = {"The scheduler": self._call(client.run_on_scheduler, metadata.version, "gridsearch")}
        except metadata.PackageNotFoundError:
            found = {"The scheduler": None}
        with suppress(TimeoutError):  # a busy or vanished worker must not hold up the others
            asked = lambda: client.run(metadata.version, "gridsearch", on_error="return")  # noqa: E731
            for worker, other in client.sync(_awaited, asked, callback_timeout=_CONNECT_SECONDS).items():
                if isinstance(other, str | metadata.PackageNotFoundError):
                    found[f"The worker {worker}"] = other if isinstance(other, str) else None
        for who, other in found.items():
            try:
                refuse_different({"gridsearch": version}, {"gridsearch": other})
            except VersionMismatch as why:
                raise refusal(who, why) from None

    def _ask(self, action: str, *arguments: Any, seconds: float | None = None) -> Any:
        def ask() -> Any:
            return getattr(self._client.scheduler, self._name)(action=action, arguments=arguments)

        return self._call(ask, seconds=seconds)

    def _call(self, function: Callable[..., Any], *arguments: Any, seconds: float | None = None) -> Any:
        """A call of the client that ends, even if the scheduler has gone in silence."""
        if self._client.status != "running":
            raise self._lost()
        try:
            return self._client.sync(_awaited, function, *arguments, callback_timeout=seconds or _SILENT_SECONDS)
        except (OSError, RuntimeError):
            raise self._lost() from None

    def _lost(self) -> RunError:
        self._is_open = False
        return RunError(f"Lost the scheduler at {self._address}. What was finished is stored: run again to go on.")


async def _awaited(function: Callable[..., Any], *arguments: Any) -> Any:
    """On its own event loop, a client's calls return awaitables."""
    return await function(*arguments)


@contextmanager
def _client_at(address: str) -> Iterator[Client]:
    address = address.strip()
    try:
        valid = 0 < get_address_host_port(address, strict=False)[1] < 65536
    except (ValueError, NotImplementedError):
        valid = False
    if not valid:
        raise InputError(f"'{address}' is not a scheduler's address. Write it as tcp://HOST:8786 or tls://HOST:8786.")
    with _quiet():
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", VersionMismatchWarning)  # those that matter are refused
                client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False, name="gridsearch")
        except Exception as error:  # whatever answers there may say anything
            raise RunError(
                f"Cannot reach a Dask scheduler at {address} ({error.__cause__ or error}). "
                "Check the address, that the scheduler is running, and Dask's TLS settings if it uses them."
            ) from None
        try:
            yield client
        finally:
            with suppress(OSError):
                client.close(timeout=2)


@contextmanager
def _quiet() -> Iterator[None]:
    """Dask logs tracebacks for what we report in a sentence."""
    loggers = [logging.getLogger(name) for name in ("distributed", "distributed.client", "tornado")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
