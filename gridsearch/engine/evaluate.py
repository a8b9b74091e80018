"""Do one task: no files, no Dask. Each piece of work is done once, and a failure stays within its own cells."""

from collections.abc import Hashable, Mapping, Sequence
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from gridsearch.classification._outside import Outside
from gridsearch.classification.base import Calls
from gridsearch.core.estimators import is_built_in, isolated
from gridsearch.engine.fold import FoldData, FoldFeatures
from gridsearch.engine.guard import FAILURES, UNGUARDED, Guard
from gridsearch.engine.runners import guard
from gridsearch.engine.tasks import Job, Solve, Steps, Task, steps_of
from gridsearch.experiment.grid import Grid
from gridsearch.experiment.methods import Setting
from gridsearch.experiment.sweep import PreparedData
from gridsearch.selection.base import is_fallback
from gridsearch.store.rows import Rows, RowsBuilder


class Done(NamedTuple):
    batch: Rows
    complete: bool  # False where the task's budget ran out first


def run_task(task: Task, shared: Mapping[str, Any]) -> Done:
    return evaluate(shared[task.prepared], shared[task.grid], task.jobs, task.budget, guard.current)


def evaluate(
    prepared: PreparedData, grid: Grid, jobs: Sequence[Job], budget: float = np.inf, guard: Guard = UNGUARDED
) -> Done:
    evaluation = _Evaluation(prepared, grid, budget, guard)
    complete = all(evaluation.do(job) for job in jobs)
    return Done(evaluation.rows.build(), complete)


class _Evaluation:
    def __init__(self, prepared: PreparedData, grid: Grid, budget: float, guard: Guard) -> None:
        self.rows = RowsBuilder()
        self._prepared, self._grid, self._selection_keys = prepared, grid, grid.selection_keys.tolist()
        self._deadline, self._started = perf_counter() + budget, False
        self._steps: dict[int, Steps] = {}
        self._lists: dict[int, dict[int, np.ndarray]] = {}
        self._call = guard.call

    def do(self, job: Job) -> bool:
        """Compute a job's cells, unless time runs out first."""
        if self._late():
            return False
        if id(job.pipelines) not in self._steps:
            self._steps[id(job.pipelines)] = steps_of(self._grid, job.pipelines)
        steps = self._steps[id(job.pipelines)]
        try:
            data = self._call(
                "preprocessing",
                lambda: self._scopes("preprocessing", "", [], []),
                lambda: FoldData(self._prepared, job.fold),
                portable=False,
            )
        except FAILURES as error:
            for _, selections in steps:
                _fail(self.rows, self._grid, job, selections, _reason("preprocessing", error))
            return True
        lists = self._lists.setdefault(job.selection_rows_key, {})
        lists.update(job.known)
        for selector, selections in steps:
            if self._late():
                return False
            self._choose(job, data, selector, {key: item for key, item in selections.items() if key not in lists})
            for selection, solves in selections.items():
                if selection in lists and not self._classify(job, data, selection, solves):
                    return False
        return True

    def _late(self) -> bool:
        return self._started and perf_counter() > self._deadline

    def _scopes(self, role: str, label: str, settings: list[int], lists: list[int]) -> tuple[Hashable, ...]:
        """The labels, and what a guard may give up on: an entry on this data, these settings of it, and their runs."""
        X, y = self._prepared.X, self._prepared.y
        entry = hash((role, label, X.shape, X[0].tobytes(), self._prepared.preprocessing.describe()))
        return hash(y.tobytes()), entry, (entry, *settings), (entry, tuple(settings), tuple(lists))

    def _choose(self, job: Job, data: FoldData, selector: Setting, selections: dict[int, list[Solve]]) -> None:
        if not selections:
            return
        start = perf_counter()
        counts = [self._grid.selections[selection].gene_count for selection in selections]
        try:
            lists = self._call(
                selector.label,
                lambda: self._scopes("selector", selector.label, [selector.key], list(selections)),
                lambda: data.choose(selector, counts),
            )
        except FAILURES as error:
            if len(selections) == 1:
                _fail(self.rows, self._grid, job, selections, _reason(selector.label, error))
            else:  # one count may be at fault, and must not take the others with it
                for selection, solves in selections.items():
                    self._choose(job, data, selector, {selection: solves})
            return
        seconds = perf_counter() - start
        for selection, genes in zip(selections, lists, strict=True):
            self._lists[job.selection_rows_key][selection] = genes
            key = self._selection_keys[selection]
            self.rows.add_genes(job.selection_rows_key, key, genes, seconds, is_fallback(genes))

    def _classify(self, job: Job, data: FoldData, selection: int, solves: list[Solve]) -> bool:
        cuts: dict[bool, FoldFeatures] = {}
        for solve in solves:
            if self._late():
                return False
            if solve.wants_scaling not in cuts:
                cuts[solve.wants_scaling] = data.cut(
                    self._lists[job.selection_rows_key][selection], solve.wants_scaling
                )
            self._solve(job, data, self._selection_keys[selection], solve, cuts[solve.wants_scaling])
            self._started = True
        return True

    def _solve(self, job: Job, data: FoldData, selection: int, solve: Solve, cut: FoldFeatures) -> None:
        start, label = perf_counter(), solve.settings[0].label
        try:
            methods = [data.seeded(setting) for setting in solve.settings] if solve.needs_seed else solve.methods
            kind = type(methods[0])
            calls = self._call(
                label,
                lambda: self._scopes("classifier", label, solve.keys.tolist(), [selection]),
                lambda: kind.solve_many(list(methods), isolated(kind, cut.training), isolated(kind, cut.test)),
            )
            if not is_built_in(kind) and kind is not Outside:
                calls = _checked(calls, (len(methods), len(cut.test)), len(data.present))
            if len(data.present) < len(self._prepared.classes):
                calls = _widened(calls, data.present, len(self._prepared.classes), methods[0].gives_probabilities)
        except FAILURES as error:
            if len(solve.settings) == 1:
                self.rows.add_error(job.key, selection, solve.keys, _reason(label, error))
            else:
                for setting in solve.settings:
                    self._solve(job, data, selection, Solve.of([setting]), cut)
            return
        self.rows.add_calls(job.key, selection, solve.keys, calls, perf_counter() - start)


def _fail(rows: RowsBuilder, grid: Grid, job: Job, selections: dict[int, list[Solve]], reason: str) -> None:
    for selection, solves in selections.items():
        keys = np.concatenate([solve.keys for solve in solves])
        rows.add_error(job.key, int(grid.selection_keys[selection]), keys, reason)


def _reason(label: str, error: BaseException) -> str:
    return f"{label}: {guard.reason(error)}"


def _checked(calls: Calls, shape: tuple[int, int], n_classes: int) -> Calls:
    """A user's own classifier may return anything."""
    labels, scores = np.array(calls[0]), np.array(calls[1], dtype=np.float64)
    if labels.shape != shape or not np.isin(labels, np.arange(n_classes)).all():
        raise ValueError(f"decide must give each sample a class code from 0 to {n_classes - 1}.")
    if scores.shape != (shape if n_classes == 2 else (*shape, n_classes)) or np.isnan(scores).any():
        raise ValueError("decide must give each sample a score (one per class with three or more), and no NaN.")
    return Calls(labels, scores)


def _widened(calls: Calls, present: np.ndarray, n_classes: int, probabilities: bool) -> Calls:
    """Calls over all classes, from a fold whose training rows lack some. Those get the lowest score."""
    scores = np.full((*calls.labels.shape, n_classes), 0.0 if probabilities else -np.inf)
    scores[..., present] = (
        np.stack([float(probabilities) - calls.scores, calls.scores], axis=-1) if len(present) == 2 else calls.scores
    )
    return Calls(present[calls.labels], scores)
