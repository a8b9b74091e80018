"""From stored results to a panel: one more fold, whose training rows are all the samples."""

import warnings
from dataclasses import replace
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gridsearch.analysis import genes as gene_lists
from gridsearch.analysis.bbc_cv import Estimate, NoEstimate
from gridsearch.analysis.wording import run_line
from gridsearch.core.errors import InputError, listing
from gridsearch.core.estimators import isolated
from gridsearch.core.keys import digest
from gridsearch.core.matrix import Cache
from gridsearch.core.moments import class_moments
from gridsearch.core.text import counted
from gridsearch.data import gene_matching
from gridsearch.data.dataset import Dataset
from gridsearch.engine.fold import FoldData
from gridsearch.experiment.methods import Setting
from gridsearch.experiment.sweep import Sweep
from gridsearch.panels import cohort
from gridsearch.panels.inputs import Inputs
from gridsearch.panels.member import Member
from gridsearch.panels.notices import PanelWarning
from gridsearch.panels.panel import Panel
from gridsearch.panels.shift import ShiftCheck, background_genes
from gridsearch.results import Results
from gridsearch.validation.splits import Fold

_NAMED = "The run was chosen by name, and the corrected score belongs to the experiment's own pick."
_OPTIMISTIC = "The run chose its genes on all samples, so its score is optimistic."
_REFITTED = "The genes were chosen again among those shared with another cohort, and no scheme has tested that."


class _Choice(NamedTuple):
    """The run to freeze, and its corrected score or why it has none."""

    sweep: Sweep
    number: int
    estimate: Estimate | None = None
    no_estimate: str = ""
    n_failed_runs: int = 0  # that the pick could not consider


def refit(
    results: Results, dataset: str | None = None, run: str | None = None, shared_with: Any = None, **keys: Any
) -> Panel:
    """Freeze the recommended run, or the one named. ``keys`` say how to read ``shared_with``."""
    if keys and shared_with is None:
        raise InputError(f"'{next(iter(keys))}' says how to read the shared-with data. Give that data, or remove it.")
    choice = _recommended(results, dataset) if run is None else _named(results, dataset, run)
    if choice.n_failed_runs:
        text = f"{counted(choice.n_failed_runs, 'run')} of the grid failed, so the pick was made among the others."
        warnings.warn(f"{text} `gridsearch run` shows why.", PanelWarning, stacklevel=3)
    data = results.study.datasets[choice.sweep.dataset]
    panel = _fit(results, choice, data)
    if shared_with is None:
        return panel
    other = cohort.read(shared_with, data.genes, keys, panel.about["values"])
    is_shared = gene_matching.match(data.genes, other.genes) >= 0
    if is_shared[pd.Index(data.genes).get_indexer(panel.needs)].all():
        return panel
    if not pd.Index(data.genes[is_shared]).isin(choice.sweep.data.genes).any():
        raise InputError(
            f"{choice.sweep.dataset} ({listing(data.genes, 3)}) and the new data ({listing(other.genes, 3)}) share no "
            "gene id. Give both the same kind of ids, for instance with `collapse`."
        )
    untested = choice._replace(estimate=None, no_estimate=_REFITTED)
    return _fit(results, untested, _on_genes(data, np.flatnonzero(is_shared)))


def _recommended(results: Results, dataset: str | None) -> _Choice:
    n_failed_runs = _check_finished(results, results.sweep(dataset))
    try:
        estimate = results.estimate(dataset)
    except NoEstimate as error:
        raise NoEstimate(f"No run is recommended. {error} Or name a run with --run.") from None
    sweep_results, number = results.locate(estimate.run)
    return _Choice(sweep_results.sweep, number, estimate, n_failed_runs=n_failed_runs)


def _named(results: Results, dataset: str | None, run: str) -> _Choice:
    sweep_results, number = results.locate(run)
    sweep = sweep_results.sweep
    if dataset is not None and dataset != sweep.dataset:
        raise InputError(f"The run '{run}' is on {sweep.dataset}, not on {dataset}. Give only one of the two.")
    reason = _OPTIMISTIC if sweep.scheme.optimistic else _NAMED
    if number != sweep_results.nested_run:
        return _Choice(sweep, number, no_estimate=reason)
    n_failed_runs = _check_finished(results, sweep)  # the nested run stands for the pick itself
    _, number = results.locate(results.estimate(sweep.dataset, sweep.validation).run)
    return _Choice(sweep, number, no_estimate=reason, n_failed_runs=n_failed_runs)


def _check_finished(results: Results, sweep: Sweep) -> int:
    """Raise ``InputError`` if the pick would overlook runs that are not computed yet. Returns how many failed."""
    picking = results.search(sweep.tuning or sweep)
    n_unfinished = int((~picking.complete & ~picking.failed).sum())
    if n_unfinished:
        raise InputError(
            f"The grid is unfinished: {n_unfinished:,} of its {sweep.n_runs:,} runs on {sweep.dataset} are not "
            "computed, so there is no pick yet. Finish it with `gridsearch run`, or name a finished run with --run."
        )
    return int(picking.failed.sum())


def _on_genes(data: Dataset, columns: np.ndarray) -> Dataset:
    return replace(data, X=data.X.take(columns, axis=1), genes=data.genes[columns])


def _fit(results: Results, choice: _Choice, data: Dataset) -> Panel:
    """Refit on ``data``: the run's dataset, or that on fewer genes."""
    sweep = choice.sweep
    preprocessing_number, _, (selector, count), setting = sweep.runs[choice.number]
    prepared = results.study.preprocessings[sweep.dataset][preprocessing_number].prepared
    steps = prepared.preprocessing
    is_whole = data is results.study.datasets[sweep.dataset]
    X = prepared.X if is_whole else steps.prepare(data.X, data.genes, data.samples)

    # A run that was tested on another dataset saw only the genes that the two share.
    was_offered = pd.Index(sweep.data.genes).get_indexer(data.genes) >= 0
    among = None
    offered = data
    if not was_offered.all():
        among = np.flatnonzero(was_offered)
        offered = _on_genes(data, among)
        X = X.take(among, axis=1)
    rows = np.arange(len(data.y), dtype=np.int32)
    metadata = prepared.metadata.for_columns(pd.Index(prepared.metadata.genes).get_indexer(offered.genes))
    fold = FoldData(prepared._replace(X=X, metadata=metadata, cache=Cache()), Fold(0, 0, rows, rows[:0]))

    ranked = fold.choose(selector, [count])[0]
    columns = fold.kept[np.isin(fold.kept, ranked)]  # the order in which the classifier takes them
    member = _fit_member(fold, setting, ranked, columns, offered)

    watched = np.concatenate([columns, background_genes(offered.X, fold.kept, columns)])
    preprocessing = steps.freeze(data.X, data.codes, fold.preprocessing_seed, watched, among, metadata)
    is_background = preprocessing.is_gene_by_gene & (np.arange(len(preprocessing.needs)) >= len(columns))
    inputs = Inputs(data.genes[preprocessing.needs], is_background, preprocessing, len(columns))
    raw = data.X.take(preprocessing.needs, axis=1)
    values = fold.training_values(watched)
    return Panel(
        about=_about(results, choice, data, len(columns)),
        classes=data.classes,
        positive=data.positive,
        pipeline=inputs,
        member=member,
        shift_check=ShiftCheck.from_training(values, data.codes, len(columns)),
        training_digests=frozenset().union(*inputs.sample_digests(raw, data.samples)),
        estimate=choice.estimate,
        no_estimate=choice.no_estimate,
    )


def _fit_member(fold: FoldData, setting: Setting, ranked: np.ndarray, columns: np.ndarray, data: Dataset) -> Member:
    classifier = fold.seeded(setting)
    scaled = fold.features(ranked, classifier.wants_scaling)
    model = classifier.learn(isolated(classifier, fold.training_set(classifier, scaled)))
    class_means = class_moments(scaled.training.X, data.codes).means
    scores = np.asarray(classifier.decide(model, class_means.copy()).scores, np.float64)
    features = gene_lists.named(data, columns).assign(
        rank=pd.Index(ranked).get_indexer(columns) + 1, higher_in=data.classes[class_means.argmax(axis=0)]
    )
    return Member(features, scaled.centres, scaled.scales, classifier, model, class_means, scores)


def _about(results: Results, choice: _Choice, data: Dataset, n_genes: int) -> dict[str, Any]:
    sweep = choice.sweep
    run = str(results.run_ids[sweep][choice.number])
    row = results.runs_of(sweep).set_index("run").loc[run]
    return {
        "experiment": results.experiment.name,
        "dataset": sweep.dataset,
        "run": run,
        "method": run_line({**row, "n_genes": n_genes}),
        "samples": dict(zip(data.classes.tolist(), np.bincount(data.codes).tolist(), strict=True)),
        "failed_runs": choice.n_failed_runs,
        "data_digest": data.key,
        "gene_order": digest(results.study.datasets[sweep.dataset].genes),
        "collapse": results.experiment.datasets[sweep.dataset].source.collapse,
        "values": results.experiment.datasets[sweep.dataset].source.values,
        "versions": {name: version(name) for name in ("gridsearch", "numpy", "scikit-learn")},
    }
