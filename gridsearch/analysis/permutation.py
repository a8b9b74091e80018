"""The permutation test of a whole search: new labels, new folds, new genes and a new winner each time."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from gridsearch.analysis.model_selection import SelectionRule
from gridsearch.analysis.sweep_results import SweepResults
from gridsearch.core.errors import InputError
from gridsearch.core.keys import digest
from gridsearch.engine.compute import Advance
from gridsearch.engine.evaluate import evaluate
from gridsearch.engine.guard import Guard
from gridsearch.engine.repeat import repeat
from gridsearch.engine.runners import Runner
from gridsearch.engine.tasks import Job
from gridsearch.experiment.sweep import Splits, Sweep
from gridsearch.store.cells import CellResults
from gridsearch.store.shards import Store
from gridsearch.validation.shuffling import Shuffler
from gridsearch.validation.splits import generator

MOST_PERMUTATIONS = 10_000_000


@dataclass(frozen=True, eq=False)
class PermutationTest:
    """``observed`` is the search's top score, and ``null`` its top score under each permutation of the labels."""

    dataset: str
    validation: str
    metric: str
    observed: float
    null: np.ndarray

    @property
    def n(self) -> int:
        return len(self.null)

    @property
    def p(self) -> float:
        """(b + 1) / (m + 1). A permutation that gave no score counts against the observed one."""
        return (np.count_nonzero(~(self.null < self.observed)) + 1) / (self.n + 1)

    def __repr__(self) -> str:
        return f"PermutationTest({self.dataset}: p = {self.p:.3g} from {self.n:,} permutations)"


def stored_null(store: Store, sweep: Sweep, rule: SelectionRule) -> pd.Series:
    """Top scores by permutation number."""
    batches = [batch for batch, _ in store.read(_key(sweep, rule))]
    if not batches:
        return pd.Series(dtype=float)
    return pa.Table.from_batches(batches).to_pandas().groupby("number")["top"].last()


def missing_permutations(store: Store, sweep: Sweep, rule: SelectionRule, n: int) -> np.ndarray:
    return np.setdiff1d(np.arange(n), stored_null(store, sweep, rule).index)


def permute(
    store: Store, sweep: Sweep, rule: SelectionRule, numbers: np.ndarray, runner: Runner, advance: Advance
) -> None:
    """Compute and store these permutations. Each depends on its number alone, so a test can be extended."""
    _shuffler(sweep).check_permutable()
    key = _key(sweep, rule)
    # Workers get the prepared values, so the raw ones stay here.
    light = replace(sweep, data=replace(sweep.data, X=np.zeros((len(sweep.data.y), 0))))

    def finished(done: list[int], tops: list[float]) -> None:
        store.add(key, pa.record_batch({"number": done, "top": tops}))
        advance(len(tops))

    with store.writing():
        repeat(
            _top_score,
            (light, rule),
            numbers.tolist(),
            name=f"permute {sweep.dataset}",
            runner=runner,
            finished=finished,
        )


def shuffled(sweep: Sweep, seed: int, number: int) -> Sweep:
    """The sweep under one permutation of its labels, with folds drawn for those labels."""
    labels = _shuffler(sweep).draw(generator(seed, "permutation", number))
    data = replace(sweep.data, y=labels)
    preprocessings = [
        replace(preprocessed, prepared=preprocessed.prepared._replace(y=data.codes))
        for preprocessed in sweep.preprocessings
    ]
    return replace(
        sweep, data=data, preprocessings=preprocessings, splits=Splits(sweep.scheme.split(data, [seed, number]))
    )


def _shuffler(sweep: Sweep) -> Shuffler:
    """Labels stay within the parts of a given split, since each part's share of the classes is no evidence."""
    groups, folds = sweep.data.group_codes, sweep.splits.folds
    strata = np.zeros(len(groups), np.int64)
    if sweep.scheme.is_given and not sweep.tests_single_groups:
        strata[folds[0].train] = 1
        for number, fold in enumerate(folds):
            strata[fold.test] = 2 + number
    return Shuffler(sweep.data.y, groups, strata)


def _top_score(shared: tuple[Sweep, SelectionRule], number: int, guard: Guard) -> float:
    real, rule = shared
    try:
        sweep = shuffled(real, rule.seed, number)
    except InputError:  # these labels leave a training set with one class
        return np.nan
    splits, grid = sweep.splits, sweep.grid
    pipelines = np.arange(len(grid))
    keyed = zip(splits.folds, splits.keys.tolist(), splits.selection_rows_key.tolist(), strict=True)
    jobs = [Job(*fold, pipelines, {}) for fold in keyed]
    batches = (evaluate(preprocessed.prepared, grid, jobs, guard=guard).batch for preprocessed in sweep.preprocessings)
    return SweepResults(
        sweep, [CellResults(grid, splits, [b], len(sweep.data.classes)) for b in batches], rule
    ).top_score()


def _key(sweep: Sweep, rule: SelectionRule) -> str:
    design = sweep.design_key, sweep.scheme.model_dump(), sweep.data.group_codes
    content = sorted(preprocessed.key for preprocessed in sweep.preprocessings), sweep.grid.key
    return "permutations-" + digest(design, content, rule.metric, rule.seed, rule.pick if sweep.is_nested else None)
