"""Compute what is missing and store it."""

from collections.abc import Callable, Iterator, Sequence

from gridsearch.engine.evaluate import Done, run_task
from gridsearch.engine.plan import Plan, TaskSizing
from gridsearch.engine.runners import Runner
from gridsearch.engine.tasks import Task
from gridsearch.experiment.sweep import Sweep
from gridsearch.store.rows import n_cells
from gridsearch.store.shards import Store

Advance = Callable[[int], None]


def plans_for(store: Store, sweeps: Sequence[Sweep]) -> list[Plan]:
    return [Plan(store, sweep, preprocessed) for sweep in sweeps for preprocessed in sweep.preprocessings]


def compute(plans: Sequence[Plan], store: Store, runner: Runner, advance: Advance = lambda cells: None) -> int:
    """Pass over the missing cells until each is done or has failed. Returns how many were computed.

    A second pass is needed only where tasks ran out of time, or waited for gene lists that folds share.
    """
    owners: dict[int, Plan] = {}
    computed = 0

    def tasks() -> Iterator[Task]:
        for plan in [plan for plan in plans if plan.is_open]:
            for task in plan.tasks(TaskSizing(runner.slots, runner.shortest_task)):
                runner.share(task.prepared, plan.preprocessed.prepared)
                runner.share(task.grid, plan.sweep.grid)
                owners[id(task)] = plan
                yield task

    def finished(task: Task, done: Done) -> None:
        nonlocal computed
        plan = owners.pop(id(task))
        store.add(plan.preprocessed.key, done.batch)
        plan.costs.learn(done.batch)
        if not done.complete:
            unfinished.add(plan)
        computed += (cells := n_cells(done.batch))
        advance(cells)

    while any(plan.is_open for plan in plans):
        unfinished: set[Plan] = set()
        with store.writing():
            runner.run(run_task, tasks(), finished)
        for plan in unfinished:
            plan.is_open = True
    return computed
