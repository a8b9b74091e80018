"""From missing cells to tasks: tiny folds are packed together and slow ones are cut up."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gridsearch.engine.costs import Costs
from gridsearch.engine.tasks import Job, Task
from gridsearch.experiment.sweep import PreprocessedDataset, Sweep
from gridsearch.store.cells import CellResults, read_sweep
from gridsearch.store.shards import Store

_LONGEST_TASK = 0.5  # seconds; short enough to spread evenly and to lose little
_TASKS_PER_SLOT = 6
_PATIENCE = 4  # how many times its planned length a task may run


class TaskSizing(NamedTuple):
    """How many tasks run at once, and the seconds below which a task is not worth sending."""

    slots: int
    shortest: float


class Plan:
    """The missing cells of one variant in one sweep. A cell that failed in an earlier run is tried again."""

    def __init__(self, store: Store, sweep: Sweep, preprocessed: PreprocessedDataset) -> None:
        self._store, self.sweep, self.preprocessed = store, sweep, preprocessed
        self.costs = Costs(sweep.grid, preprocessed.prepared.X.shape)
        # Equal grids can differ in order and equal variants in seed, so shared objects go by identity.
        self.prepared_name, self.grid_name = f"prepared-{id(preprocessed.prepared)}", f"grid-{id(sweep.grid)}"
        self.is_open = True  # whether cells may be left once the tasks handed out are done
        self._first_pass = True
        stored = self._cell_results()
        self.n_cells, self.n_done = stored.done.size, int(stored.done.sum())
        self.n_failed = int((stored.error >= 0).sum())
        self.n_missing = int(self._missing(stored).sum())
        self.is_open = self.n_missing > 0

    def seconds(self) -> float:
        """The estimated time of the missing cells on one core."""
        stored = self._cell_results()
        return self._seconds(self._missing(stored), stored)

    def tasks(self, pace: TaskSizing) -> Iterator[Task]:
        """One pass over the missing cells. Each task is sized when it is asked for, by the times known then."""
        stored = self._cell_results()
        missing = self._missing(stored)
        self.is_open = False
        if self._first_pass and self.sweep.scheme.optimistic and not stored.n_genes.all():
            # All folds share their gene lists: let one fold choose them, and the others read them.
            later = np.arange(missing.shape[1]) > missing.any(axis=0).argmax()
            self.is_open, missing[:, later] = bool(missing[:, later].any()), False
        self._first_pass = False
        length = self._seconds(missing, stored) / (pace.slots * _TASKS_PER_SLOT)
        length = max(min(length, _LONGEST_TASK), pace.shortest)
        jobs: list[Job] = []
        filled = 0.0
        for job, seconds in self._jobs(missing, stored, length):
            if jobs and filled + seconds > length:
                yield self._task(jobs, length)
                jobs, filled = [], 0.0
            jobs.append(job)
            filled += seconds
        if jobs:
            yield self._task(jobs, length)

    def _task(self, jobs: list[Job], length: float) -> Task:
        return Task(self.prepared_name, self.grid_name, jobs, _PATIENCE * max(length, _LONGEST_TASK / 2))

    def _jobs(self, missing: np.ndarray, stored: CellResults, length: float) -> Iterator[tuple[Job, float]]:
        splits, grid = self.sweep.splits, self.sweep.grid
        pipelines = np.zeros(0, np.int32)
        for fold in np.flatnonzero(missing.any(axis=0)).tolist():
            wanted = np.flatnonzero(missing[:, fold]).astype(np.int32)
            pipelines = pipelines if np.array_equal(wanted, pipelines) else wanted  # one object is sent once
            known = stored.n_genes[:, fold] > 0
            seconds, may_cut = self.costs.of(pipelines, known)
            pieces = [(pipelines, float(seconds.sum()))]
            if pieces[0][1] > length:
                starts = np.flatnonzero(may_cut)
                starts = starts[np.unique((np.cumsum(seconds) - seconds)[starts] // length, return_index=True)[1]]
                pieces = list(zip(np.split(pipelines, starts[1:]), np.add.reduceat(seconds, starts), strict=True))
            for piece, piece_seconds in pieces:
                needed = np.unique(grid.selection_of[piece]).tolist() if known.any() else []
                lists = {selection: stored.genes(selection, fold) for selection in needed if known[selection]}
                keys = int(splits.keys[fold]), int(splits.selection_rows_key[fold])
                yield Job(splits.folds[fold], *keys, piece, lists), piece_seconds

    def _seconds(self, missing: np.ndarray, stored: CellResults) -> float:
        folds = np.flatnonzero(missing.any(axis=0))
        sample = folds[:: max(len(folds) // 5, 1)]
        costs = [self.costs.of(np.flatnonzero(missing[:, f]), stored.n_genes[:, f] > 0)[0].sum() for f in sample]
        return float(np.mean(costs) * len(folds)) if costs else 0.0

    def _cell_results(self) -> CellResults:
        batches = (batch for batch, _ in read_sweep(self._store, self.sweep, self.preprocessed))
        return CellResults(self.sweep.grid, self.sweep.splits, batches)

    def _missing(self, stored: CellResults) -> np.ndarray:
        missing = ~stored.done & stored.pipelines.is_first[:, None] & stored.folds.is_first
        if (stored.error >= 0).any():
            own = (batch for batch, is_own in read_sweep(self._store, self.sweep, self.preprocessed) if is_own)
            missing &= CellResults(self.sweep.grid, self.sweep.splits, own).error < 0
        return missing
