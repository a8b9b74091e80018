"""Training on each cohort of a pooled dataset alone, and testing on each other one."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gridsearch.analysis.sweep_results import SweepResults
from gridsearch.experiment.sweep import Splits, Sweep
from gridsearch.metrics import Metric
from gridsearch.metrics.scoring import Scoring
from gridsearch.store.cells import CellResults
from gridsearch.store.shards import Store
from gridsearch.validation.splits import Fold

_MIN_COHORTS = 3  # with two, leaving one out is already training on the other
_MAX_COHORTS = 20
_MIN_PER_CLASS = 3


def on_single_cohorts(sweep: Sweep) -> Sweep | None:
    """The same runs, trained on each cohort that the sweep leaves out and that has enough of every class."""
    folds = sweep.splits.folds
    leaves_out_cohorts = sweep.scheme.sites(sweep.data) is not None and not sweep.tests_single_groups
    if not leaves_out_cohorts or sweep.scheme.optimistic or not _MIN_COHORTS <= len(folds) <= _MAX_COHORTS:
        return None
    swapped = [
        Fold(0, fold.number, train=fold.test, test=fold.train)
        for fold in folds
        if np.bincount(sweep.data.codes[fold.test], minlength=len(sweep.data.classes)).min() >= _MIN_PER_CLASS
    ]
    return replace(sweep, splits=Splits(swapped)) if swapped else None


def cohort_pairs(store: Store, results: SweepResults, metric: Metric) -> pd.DataFrame:
    """The ``score`` of the sweep's pick for each ``train`` and ``test`` cohort, as far as it is stored."""
    sweep = results.sweep
    single = on_single_cohorts(sweep)
    pick = results.pick()
    if single is None or pick is None:
        return pd.DataFrame(columns=["train", "test", "score"])
    cells = [CellResults.stored(store, single, preprocessed) for preprocessed in single.preprocessings]
    is_done = np.concatenate([of_preprocessing.done for of_preprocessing in cells])[pick.members].all(axis=0)
    plain_rule = results.rule._replace(pick="best", target=None)
    table = pick.scored_like(SweepResults(single, cells, plain_rule).scoring).table
    sites = sweep.scheme.sites(sweep.data)
    assert sites is not None
    cohorts = {fold.number: fold.test for fold in sweep.splits.folds}
    names = {number: pd.Series(sites[rows]).mode()[0] for number, rows in cohorts.items()}
    rows = []
    for position in np.flatnonzero(is_done).tolist():
        trained_on = single.splits.folds[position].number
        columns = single.splits.columns([position])
        for tested_on, samples in cohorts.items():
            if tested_on != trained_on and np.ptp(table.y[samples]):
                scoring = Scoring(table, [columns[np.isin(table.rows[columns], samples)]], [0])
                rows.append((names[trained_on], names[tested_on], float(scoring.score(metric)[0])))
    return pd.DataFrame(rows, columns=["train", "test", "score"])
