"""How the recommended model does in each batch or cohort. A pooled score can hide one in which it fails."""

import numpy as np
import pandas as pd

from gridsearch.analysis import intervals
from gridsearch.analysis.sweep_results import SweepResults
from gridsearch.core.errors import InputError
from gridsearch.experiment.sweep import Sweep
from gridsearch.metrics import METRICS, Metric, metric_named
from gridsearch.metrics.scoring import Scoring


def batch_names(sweep: Sweep) -> np.ndarray | None:
    """Each sample's batch: the site that is left out, else the dataset's batches, else the name of the test set."""
    sites = sweep.scheme.sites(sweep.data)
    if sites is not None and not sweep.tests_single_groups:
        return sites
    if sweep.batch_codes is not None:
        return sweep.data.batches
    if sweep.is_locked:
        return np.full(len(sweep.data.y), sweep.scheme.external_cohort or "test set", object)
    return None


def by_batch(results: SweepResults, run: int) -> pd.DataFrame:
    """A row for each tested batch, with the interval of the experiment's metric."""
    sweep = results.sweep
    batches = batch_names(sweep)
    if batches is None:
        raise InputError(f"{sweep.dataset} has no batches. Name their column as `batch` in its entry.")
    scoring = results.scoring_of(run, metric_named("brier")).with_probabilities()
    rows = []
    for batch in pd.unique(batches[np.unique(scoring.rows)]):
        in_batch = _within(scoring, batches == batch)
        tested = np.unique(in_batch.rows)
        n_classes = len(np.unique(scoring.table.y[tested]))
        scores = {name: _score(in_batch, sweep, metric_named(name), n_classes) for name in METRICS}
        low = high = np.nan
        if not np.isnan(scores[results.rule.metric]):
            low, high = intervals.fixed_model_interval(in_batch, results.metric, results.rule.seed)
        rows.append({"batch": batch, "samples": len(tested), "classes": n_classes, **scores, "low": low, "high": high})
    return pd.DataFrame(rows)


def _within(scoring: Scoring, is_kept: np.ndarray) -> Scoring:
    """The same folds with only these samples."""
    table = scoring.table
    folds = [columns[is_kept[table.rows[columns]]] for columns in scoring.folds]
    used = [number for number, columns in enumerate(folds) if len(columns)]
    repeats = [scoring.repeats[number] for number in used]
    return Scoring(table, [folds[number] for number in used], repeats)


def _score(scoring: Scoring, sweep: Sweep, metric: Metric, n_classes: int) -> float:
    """A batch of one class has a sensitivity or a specificity, but nothing that weighs classes against each other."""
    compares_classes = metric.needs_every_class and metric.baseline == "majority"
    if not sweep.can_score(metric) or (compares_classes and n_classes < 2):
        return np.nan
    return float(scoring.score(metric)[0])
