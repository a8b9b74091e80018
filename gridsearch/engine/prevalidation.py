"""Models with covariates: the genes' weight comes from pre-validation (Tibshirani and Efron 2002).

A classifier flatters itself on its training samples, and would drown the covariates. So each fold's training rows are
split again, the whole pipeline runs on those inner folds, and its weight is learned from their out-of-fold scores.
"""

from collections.abc import Callable, Iterator, Sequence
from time import perf_counter
from typing import NamedTuple

import numpy as np

from gridsearch.classification.base import Calls
from gridsearch.covariates.clinical_data import ClinicalData
from gridsearch.covariates.stacking import NoGenes, fit_gene_weights, stacked
from gridsearch.engine.tasks import Job
from gridsearch.experiment.grid import Grid
from gridsearch.experiment.sweep import PreparedData, Splits
from gridsearch.metrics.calibration import Calibration
from gridsearch.store.cells import CellResults
from gridsearch.store.rows import Rows, RowsBuilder
from gridsearch.validation.splits import Fold, Groups, generator, stratified_folds

INNER_FOLDS = 4

EvaluateGenes = Callable[[Sequence[Job]], Rows]  # the evaluation loop on the adjusted genes alone


class GeneWeights(NamedTuple):
    """For each of some pipelines: its weight, the seconds that this took, and why it has none, if it failed."""

    calibration: Calibration
    seconds: np.ndarray
    failures: dict[int, str]


def add_covariates(prepared: PreparedData, grid: Grid, job: Job, outer: Rows, evaluate: EvaluateGenes) -> Rows:
    """Turn the rows ``outer``, which the adjusted genes gave for this job, into those of the models with both."""
    clinical = _clinical(prepared)
    cells = CellResults(grid, Splits([job.fold]), [_with_known_genes(grid, job), outer], clinical.n_classes)
    rows = RowsBuilder()
    _copy_genes_and_errors(grid, job, cells, rows)
    done = np.flatnonzero(cells.done[:, 0] & cells.pipelines.is_first)
    is_baseline = _of_classifiers(grid, done, lambda method: method.is_baseline)
    baselines = done[is_baseline]
    _add_predictions(rows, grid, job, baselines, Calls(cells.labels[baselines], cells.scores[baselines]), cells.seconds)
    pipelines = done[~is_baseline]
    if not len(pipelines):
        return rows.build()

    known = {number: cells.genes(number, 0) for number in np.unique(grid.selection_of[pipelines]).tolist()}
    weights = gene_weights(prepared, grid, job._replace(pipelines=pipelines, known=known), evaluate)
    fit = clinical.fit(job.fold.train, prepared.y[job.fold.train])
    evidence = fit.evidence[job.fold.test] + clinical.log_priors(fit.model)
    labels, scores = stacked(weights.calibration, cells.scores[pipelines], evidence)
    for pipeline, reason in weights.failures.items():
        _add_error(rows, grid, job, pipeline, reason)
    cells.seconds[pipelines, 0] += weights.seconds
    has_weight = ~np.isin(pipelines, list(weights.failures))
    _add_predictions(
        rows, grid, job, pipelines[has_weight], Calls(labels[has_weight], scores[has_weight]), cells.seconds
    )
    return rows.build()


def gene_weights(prepared: PreparedData, grid: Grid, job: Job, evaluate: EvaluateGenes) -> GeneWeights:
    """Pre-validate the job's pipelines within its training rows."""
    clinical = _clinical(prepared)
    pipelines = job.pipelines
    of_shares = _of_classifiers(grid, pipelines, lambda method: method.gives_probabilities)
    if _of_classifiers(grid, pipelines, lambda method: isinstance(method, NoGenes)).all():
        nothing = Calibration(np.zeros(len(pipelines)), np.zeros((len(pipelines), clinical.n_classes)), of_shares)
        return GeneWeights(nothing, np.zeros(len(pipelines)), {})

    start = perf_counter()
    inner = Splits(list(_inner_folds(prepared, job.fold)))
    known = job.known if job.fold.select_on_all else {}  # gene lists that saw every sample serve every fold
    keyed_folds = zip(inner.folds, inner.keys.tolist(), inner.selection_rows_key.tolist(), strict=True)
    batch = evaluate([Job(*keyed, pipelines, known) for keyed in keyed_folds])
    cells = CellResults(grid, inner, [_with_known_genes(grid, job._replace(known=known)), batch], clinical.n_classes)
    evidence = np.vstack([clinical.fit(fold.train, prepared.y[fold.train]).evidence[fold.test] for fold in inner.folds])
    calibration = fit_gene_weights(
        cells.scores[pipelines], of_shares, evidence, prepared.y[inner.rows], clinical.weights(inner.rows)
    )
    errors = cells.error[pipelines].max(axis=1)
    failures = {
        pipeline: f"{cells.reasons[error]} (in an inner fold, which weighs the genes against the covariates)"
        for pipeline, error in zip(pipelines[errors >= 0].tolist(), errors[errors >= 0].tolist(), strict=True)
    }
    return GeneWeights(calibration, np.full(len(pipelines), (perf_counter() - start) / len(pipelines)), failures)


def _clinical(prepared: PreparedData) -> ClinicalData:
    assert prepared.clinical is not None
    return prepared.clinical


def _inner_folds(prepared: PreparedData, fold: Fold) -> Iterator[Fold]:
    """Stratified, with groups kept whole, and drawn from nothing but the training rows."""
    train = fold.train
    classes = np.unique(prepared.y[train], return_inverse=True)[1]
    groups = Groups(classes, np.unique(_clinical(prepared).groups[train], return_inverse=True)[1])
    n_folds = min(INNER_FOLDS, groups.count)
    parts = stratified_folds(groups, n_folds, generator("prevalidation", prepared.metadata.samples[train]))
    for part in range(n_folds):
        yield fold._replace(train=train[parts != part], test=train[parts == part])


def _of_classifiers(grid: Grid, pipelines: np.ndarray, holds: Callable[..., bool]) -> np.ndarray:
    return np.array([holds(setting.method) for setting in grid.classifiers], bool)[grid.classifier_of[pipelines]]


def _with_known_genes(grid: Grid, job: Job) -> Rows:
    rows = RowsBuilder()
    for number, genes in job.known.items():
        rows.add_genes(job.selection_rows_key, int(grid.selection_keys[number]), genes, 0.0, False)
    return rows.build()


def _copy_genes_and_errors(grid: Grid, job: Job, cells: CellResults, rows: RowsBuilder) -> None:
    for number in np.flatnonzero(cells.n_genes[:, 0]).tolist():
        if number not in job.known:
            about = float(cells.select_seconds[number, 0]), bool(cells.is_fallback[number, 0])
            rows.add_genes(job.selection_rows_key, int(grid.selection_keys[number]), cells.genes(number, 0), *about)
    for pipeline in np.flatnonzero((cells.error[:, 0] >= 0) & cells.pipelines.is_first).tolist():
        _add_error(rows, grid, job, pipeline, cells.reasons[cells.error[pipeline, 0]])


def _add_error(rows: RowsBuilder, grid: Grid, job: Job, pipeline: int, reason: str) -> None:
    selection_key = int(grid.selection_keys[grid.selection_of[pipeline]])
    rows.add_error(job.key, selection_key, grid.classifier_keys[grid.classifier_of[[pipeline]]], reason)


def _add_predictions(
    rows: RowsBuilder, grid: Grid, job: Job, pipelines: np.ndarray, predictions: Calls, seconds: np.ndarray
) -> None:
    selections = grid.selection_of[pipelines]
    for selection in np.unique(selections).tolist():
        follows = selections == selection
        classifier_keys = grid.classifier_keys[grid.classifier_of[pipelines[follows]]]
        calls = Calls(predictions.labels[follows], predictions.scores[follows])
        total_seconds = float(seconds[pipelines[follows]].sum())
        rows.add_predictions(job.key, int(grid.selection_keys[selection]), classifier_keys, calls, total_seconds)
