"""Repeat a function for many numbers, such as those of permutations, on any runner."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from time import perf_counter
from typing import Any

from gridsearch.engine.guard import Guard
from gridsearch.engine.runners import Runner
from gridsearch.engine.runners import guard as guards

_LONGEST_TASK = 0.5


def repeat(
    function: Callable[[Any, int, Guard], Any],
    shared: Any,
    numbers: Sequence[int],
    *,
    name: str,
    runner: Runner,
    finished: Callable[[list[int], list[Any]], None],
) -> None:
    """Compute ``function(shared, number, guard)`` for each number.

    ``function`` must be importable, and passes the guard on to ``evaluate``. ``shared`` is sent to each worker once.
    ``name`` says what the work is, for Dask's dashboard. ``finished(numbers, results)`` is called in this thread as
    results arrive, in any order.
    """
    each = float("inf")
    key = f"{name}-{id(shared)}"

    def tasks() -> Iterator[Any]:
        runner.share(key, shared)
        start = 0
        while start < len(numbers):
            fair_share = (len(numbers) - start) / (2 * runner.slots)
            size = max(1, int(min(_LONGEST_TASK / each, fair_share)), int(runner.shortest_task / each))
            yield function, key, [int(number) for number in numbers[start : start + size]]
            start += size

    def done(task: Any, result: tuple[list[Any], float]) -> None:
        nonlocal each
        results, each = result
        finished(task[2], results)

    runner.run(_run, tasks(), done)


def _run(task: Any, shared: Mapping[str, Any]) -> tuple[list[Any], float]:
    function, key, numbers = task
    start = perf_counter()
    results = [function(shared[key], number, guards.current) for number in numbers]
    return results, (perf_counter() - start) / len(numbers)
