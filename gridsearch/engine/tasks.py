"""What a worker is asked to do, and the order in which it shares the work."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from gridsearch.classification.base import Classifier
from gridsearch.experiment.grid import Grid
from gridsearch.experiment.methods import Setting
from gridsearch.selection.base import Selector
from gridsearch.validation.splits import Fold


class Job(NamedTuple):
    """Some pipelines of a grid on one fold. ``known`` has the gene lists already stored, by selection number."""

    fold: Fold
    key: int
    selection_rows_key: int
    pipelines: np.ndarray
    known: dict[int, np.ndarray]


class Task(NamedTuple):
    """Jobs on one variant. ``prepared`` and ``grid`` name shared objects, so that a task stays small.

    A task that outlasts ``budget`` seconds returns what it has; the rest is planned anew with better estimates.
    """

    prepared: str
    grid: str
    jobs: list[Job]
    budget: float


class Solve(NamedTuple):
    """Settings of one classifier that are solved in one call."""

    settings: list[Setting[Classifier]]
    methods: list[Classifier]
    keys: np.ndarray
    wants_scaling: bool
    needs_seed: bool

    @classmethod
    def of(cls, settings: list[Setting[Classifier]]) -> "Solve":
        methods = [setting.method for setting in settings]
        keys = np.array([setting.key for setting in settings], np.uint64)
        return cls(settings, methods, keys, methods[0].wants_scaling, any(method.needs_seed for method in methods))


Steps = list[tuple[Setting[Selector], dict[int, list[Solve]]]]


def steps_of(grid: Grid, pipelines: np.ndarray) -> Steps:
    """Pipelines as a tree: each selector once, then each of its selections, then the calls on that gene list."""
    selections, starts = np.unique(grid.selection_of[pipelines], return_index=True)
    solves: dict[bytes, list[Solve]] = {}
    tree: dict[Setting[Selector], dict[int, list[Solve]]] = {}
    for selection, numbers in zip(
        selections.tolist(), np.split(grid.classifier_of[pipelines], starts[1:]), strict=True
    ):
        if (pattern := numbers.tobytes()) not in solves:
            solves[pattern] = list(_solves([grid.classifiers[number] for number in numbers.tolist()]))
        tree.setdefault(grid.selections[selection].selector, {})[selection] = solves[pattern]
    return list(tree.items())


def _solves(settings: list[Setting[Classifier]]) -> Iterator[Solve]:
    for (kind, *_), alike in groupby(settings, lambda s: (type(s.method), s.label, s.method.wants_scaling)):
        # Settings that share no work go one by one, so that each is timed, and a task can stop between them.
        shares = kind.solve_many.__func__ is not Classifier.solve_many.__func__  # type: ignore[attr-defined]
        together = list(alike)
        yield from [Solve.of(together)] if shares else (Solve.of([setting]) for setting in together)
