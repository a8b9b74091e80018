"""One driver's place on the scheduler: shared objects wait here for workers, and results for the driver.

So a worker fetches each object once, whenever it joins, and a result is safe as soon as it exists. All of it goes when
the driver does, however that happens.
"""

import asyncio
from collections import deque
from contextlib import suppress
from typing import Any

from distributed import Scheduler, SchedulerPlugin

BATCH = 32  # tasks or outcomes in one message: few, so that driver, scheduler and workers all work at once
_GATHERING_SECONDS = 0.0005  # for each slot: outcomes that arrive this close together travel in one reply
_LARGEST_REPLY = 32_000_000


class Depot(SchedulerPlugin):
    def __init__(self, name: str, client: str, terms: dict[str, Any]) -> None:
        self.name, self._client, self._terms = name, client, terms

    async def start(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._chunks: dict[str, list[bytes]] = {}
        self._workers: set[str] = set()
        self._cell_results: deque[tuple[int, str, bytes]] = deque()
        self._arrived = asyncio.Event()
        scheduler.handlers[self.name] = self._answer

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        if client == self._client:
            self._ending = asyncio.ensure_future(self.end())

    async def _answer(self, action: str, arguments: tuple[Any, ...]) -> Any:
        return await getattr(self, action)(*arguments)

    async def put(self, name: str, chunk: bytes) -> None:
        self._chunks.setdefault(name, []).append(chunk)

    async def get(self, name: str, number: int) -> tuple[bytes, int]:
        """A chunk, and how many there are."""
        return self._chunks[name][number], len(self._chunks[name])

    async def join(self, worker: str) -> dict[str, Any]:
        self._workers.add(worker)
        return self._terms

    async def deliver(self, number: int, worker: str, outcome: bytes) -> bool:
        self._cell_results.append((number, worker, outcome))
        self._arrived.set()
        return True

    async def collect(self, patience: float) -> tuple[int, int, list[tuple[int, str, bytes]]]:
        """The cluster's slots, how many outcomes are left, and the oldest. It waits ``patience`` seconds for one."""
        if patience and not self._cell_results:
            self._arrived.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._arrived.wait(), patience)
                await asyncio.sleep(min(_GATHERING_SECONDS * self._scheduler.total_nthreads, 0.2))
        cell_results: list[tuple[int, str, bytes]] = []
        size = 0
        while self._cell_results and len(cell_results) < BATCH and size < _LARGEST_REPLY:
            cell_results.append(self._cell_results.popleft())
            size += len(cell_results[-1][2])
        return self._scheduler.total_nthreads, len(self._cell_results), cell_results

    async def end(self) -> None:
        scheduler = self._scheduler
        if scheduler.handlers.pop(self.name, None):
            scheduler.remove_plugin(self.name)
            self._chunks.clear()
            workers = [worker for worker in self._workers if worker in scheduler.workers]
            await scheduler.broadcast(
                msg={"op": "plugin-remove", "name": self.name}, workers=workers, on_error="ignore"
            )
