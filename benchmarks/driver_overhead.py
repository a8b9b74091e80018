"""What a task costs the driver and the scheduler, and how many workers one driver keeps busy.

    python -m benchmarks.driver_overhead [--sweep-slots 100] [--permutation-slots 1500] [--seconds 30]

The driver, the store, the scheduler and the Dask workers are real, on loopback. Only the work is
simulated: each task sleeps for as long as it would take, and returns a result of the real size. Slots come 20 to a
worker, so the scheduler hears fewer heartbeats than from as many single-core workers.

"Kept busy" is the mean number of tasks that were running, over the middle half of the run. "Ceiling" is the seconds of
work in a task over what it costs the busier of driver and scheduler.
"""

import argparse
import asyncio
import logging
import math
import multiprocessing
import pickle
import tempfile
import time
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

import dask
import numpy as np
import psutil
import pyarrow as pa
from distributed import Client, Scheduler, Worker

from benchmarks.common import header, row, timed
from gridsearch.engine.compute import compute, plans_for
from gridsearch.engine.evaluate import Evaluated, evaluate
from gridsearch.engine.plan import Assignment
from gridsearch.engine.repeat import repeat
from gridsearch.engine.runners import ExecutionOptions, open_runner, versions, worker
from gridsearch.engine.tasks import Job
from gridsearch.experiment.schema import Experiment
from gridsearch.experiment.study import Study
from gridsearch.results import Results

SLOTS_PER_WORKER = 20
LOOPBACK = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}


def results_of(repeats, folder):
    """The quickstart's grid on Alon: 315 runs."""
    keys = {
        "name": "overhead",
        "gene_counts": [2, 5, 10, 20, 35, 50, 100],
        "datasets": {"alon": {"preprocess": ["log2"]}},
        "selectors": {"snr": {}, "kmeans_snr": {"pool": 200}, "chi2": {}, "mrmr": {}, "chi2_mrmr": {}},
        "classifiers": {"linear_svm": {"C": [0.001, 0.01, 0.1, 1, 10, 100]}, "knn": {"k": [1, 3, 5]}},
        "validation": {"kfold": {"folds": 10, "repeats": repeats}},
    }
    return Results(Study(Experiment.from_any(keys)), Path(folder))


def one_fold(sweep):
    """The real seconds and rows of the whole grid on one fold, warm."""
    job = Job(sweep.splits.folds[0], 0, 0, np.arange(len(sweep.grid)), {})
    trials = [timed(evaluate, sweep.preprocessings[0].prepared, sweep.grid, [job]) for _ in range(5)]
    seconds, done = min(trials, key=lambda trial: trial[0])
    return seconds, done.batch


class Sleeper(Executor):
    """Stands in for a worker's threads. It sleeps on the event loop: a thousand threads would choke."""

    spans = []  # noqa: RUF012
    seconds = 0.0  # of the latest task

    def __init__(self):
        self.sleeping = set()

    def submit(self, function, *arguments):
        future, start = Future(), time.monotonic()
        report = function(*arguments)
        self.sleeping.add(sleep := asyncio.ensure_future(self.sleep(future, report, start, Sleeper.seconds)))
        sleep.add_done_callback(self.sleeping.discard)
        return future

    async def sleep(self, future, report, start, seconds):
        await asyncio.sleep(start + seconds - time.monotonic())
        self.spans.append((start, start + seconds))
        if not future.cancelled():
            future.set_result(report | {"stop": report["stop"] + seconds})


def pretend(fold, message, *inputs):
    """A result of the real size, at once. The sleeper is told how long it would have taken."""
    fold_seconds, rows, n_pipelines = fold
    _, argument = pickle.loads(message)
    if not isinstance(argument, Assignment):
        Sleeper.seconds = 10 * fold_seconds * len(argument)
        return [0.5] * len(argument), 10 * fold_seconds
    share = sum(len(piece.pipelines) for piece in argument.pieces) / n_pipelines
    Sleeper.seconds = fold_seconds * share
    return Evaluated(pa.concat_batches([rows] * math.ceil(share)).slice(0, round(share * len(rows))), True)


def permute(results, sweep, n, runner):
    def finished(numbers, tops):
        results.store.add("permutations", pa.record_batch({"number": numbers, "top": tops}))

    with results.store.writing():
        repeat(print, sweep, range(n), name="permute", runner=runner, finished=finished)


def serve_scheduler(addresses):
    async def serve():
        async with Scheduler(port=0, **LOOPBACK) as scheduler:
            addresses.put(scheduler.address)
            await scheduler.finished()

    logging.disable(logging.WARNING)
    asyncio.run(serve())


def serve_workers(address, count, fold):
    async def serve():
        options = {"nthreads": SLOTS_PER_WORKER, "memory_limit": 0, **LOOPBACK}
        workers = [await Worker(address, executor=Sleeper(), **options) for _ in range(count)]
        await workers[0].finished()

    logging.disable(logging.WARNING)
    worker.run_task = partial(pretend, fold)
    versions.versions = cache(versions.versions)
    Worker.spans = Sleeper.spans
    # One process plays every worker, and would otherwise spend its time watching itself.
    slow = {"distributed.admin.tick.interval": "1s", "distributed.admin.system-monitor.interval": "10s"}
    with dask.config.set({"distributed.worker.profile.enabled": False, **slow}):
        asyncio.run(serve())


@contextmanager
def simulated(slots, fold):
    context, count = multiprocessing.get_context("spawn"), math.ceil(slots / SLOTS_PER_WORKER)
    addresses = context.Queue()
    processes = [context.Process(target=serve_scheduler, args=[addresses], daemon=True)]
    processes[0].start()
    try:
        address = addresses.get(timeout=120)
        processes.append(context.Process(target=serve_workers, args=[address, count, fold], daemon=True))
        processes[1].start()
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(count, timeout=300)
            yield client, psutil.Process(processes[0].pid)
    finally:
        for process in reversed(processes):
            process.kill()
            process.join()


def measure(name, slots, fold, job):
    with simulated(slots, fold) as (client, scheduler), open_runner(ExecutionOptions(client=client)) as runner:
        processes = psutil.Process(), scheduler
        before = [sum(process.cpu_times()[:2]) for process in processes]
        job(runner)
        spent = np.subtract([sum(process.cpu_times()[:2]) for process in processes], before)
        anyone = list(client.nthreads())[:1]
        (spans,) = client.run(lambda dask_worker: dask_worker.spans, workers=anyone).values()
        slots = runner.slots
    spans = np.array(spans)
    first, last = spans.min() + np.ptp(spans) * np.array([0.25, 0.75])
    busy = np.diff(spans.clip(first, last)).sum() / (last - first)
    length, costs = np.diff(spans).mean(), spent / len(spans)
    milliseconds = (f"{1000 * cost:.2f} ms" for cost in costs)
    row(
        name,
        f"{slots:,}",
        f"{len(spans):,}",
        f"{length:.2f} s",
        *milliseconds,
        f"{busy:,.0f}",
        f"{length / costs.max():,.0f}",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sweep-slots", type=int, default=100)
    parser.add_argument("--permutation-slots", type=int, default=1500)
    parser.add_argument("--seconds", type=float, default=30, help="of work for each slot, thrice that in permutations")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        small = results_of(1, folder)
        (sweep,) = small.study.sweeps
        seconds, rows = one_fold(sweep)
        fold = seconds, rows, len(sweep.grid)
        header("Job", "Slots", "Tasks", "Task", "Driver per task", "Scheduler per task", "Kept busy", "Ceiling")

        large = results_of(min(math.ceil(options.sweep_slots * options.seconds / (10 * seconds)), 10_000), folder)
        plans = plans_for(large.store, large.study.sweeps)
        plans[0].costs.learn(rows)
        measure("sweep", options.sweep_slots, fold, lambda runner: compute(plans, large.store, runner))

        n = math.ceil(options.permutation_slots * 3 * options.seconds / (10 * seconds))
        measure("permutation test", options.permutation_slots, fold, partial(permute, small, sweep, n))


if __name__ == "__main__":
    main()
