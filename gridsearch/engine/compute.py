"""Compute what is missing and store it."""

from collections.abc import Callable, Iterator, Sequence

from gridsearch.engine.evaluate import Evaluated
from gridsearch.engine.plan import Plan
from gridsearch.engine.runners import Runner, Task
from gridsearch.experiment.sweep import Sweep
from gridsearch.store import software
from gridsearch.store.rows import n_cells
from gridsearch.store.shards import Store

Advance = Callable[[int], None]


def plans_for(store: Store, sweeps: Sequence[Sweep]) -> list[Plan]:
    return [Plan(store, sweep, preprocessed) for sweep in sweeps for preprocessed in sweep.preprocessings]


def compute(plans: Sequence[Plan], store: Store, runner: Runner, advance: Advance = lambda cells: None) -> None:
    """Pass over the missing cells until each is done or has failed.

    A second pass is needed only where tasks ran out of time, or waited for gene lists that folds share.
    """
    plan_of: dict[Task, Plan] = {}

    def tasks(open_plans: list[Plan]) -> Iterator[Task]:
        for plan in open_plans:
            for task in plan.tasks(runner):
                plan_of[task] = plan
                yield task

    def finished(task: Task, evaluated: Evaluated) -> None:
        plan = plan_of.pop(task)
        store.add(plan.preprocessed.key, evaluated.batch)
        plan.costs.learn(evaluated.batch)
        if not evaluated.is_complete:
            plan.is_open = True
        advance(n_cells(evaluated.batch))

    keys_with_results = {plan.preprocessed.key for plan in plans if plan.n_done}
    for key in {plan.preprocessed.key for plan in plans if plan.is_open}:
        software.record(store, key, has_results=key in keys_with_results)
    while open_plans := [plan for plan in plans if plan.is_open]:
        with store.writing():
            runner.run(tasks(open_plans), finished)
