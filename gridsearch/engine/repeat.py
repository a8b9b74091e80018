"""Repeat a function for many numbers, such as those of permutations, on any runner."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from time import perf_counter
from typing import Any

from gridsearch.engine.guard import Guard
from gridsearch.engine.runners import Runner, Task
from gridsearch.engine.sizing import task_name, task_seconds

Repeatable = Callable[[Any, int, Guard], Any]


def repeat(
    function: Repeatable,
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
    seconds_each = math.inf  # until the first has been timed

    def tasks() -> Iterator[Task]:
        start = 0
        while start < len(numbers):
            length = task_seconds((len(numbers) - start) * seconds_each, runner)
            stop = start + max(int(length / seconds_each), 1)
            chunk = [int(number) for number in numbers[start:stop]]
            yield Task(task_name(name), partial(_timed_results, function), (shared,), chunk)
            start = stop

    def record(task: Task, outcome: tuple[list[Any], float]) -> None:
        nonlocal seconds_each
        results, seconds_each = outcome
        finished(task.argument, results)

    runner.run(tasks(), record)


def _timed_results(function: Repeatable, shared: Any, numbers: list[int], guard: Guard) -> tuple[list[Any], float]:
    start = perf_counter()
    results = [function(shared, number, guard) for number in numbers]
    return results, (perf_counter() - start) / len(numbers)
