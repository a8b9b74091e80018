"""From stored results to a panel: one more fold, whose training rows are all the samples."""

from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from gridsearch.analysis import genes as gene_lists
from gridsearch.analysis.bbc_cv import Estimate, NoEstimate
from gridsearch.analysis.wording import run_line
from gridsearch.core.errors import InputError, listing
from gridsearch.core.keys import digest
from gridsearch.core.moments import class_moments
from gridsearch.data import gene_matching
from gridsearch.data.dataset import Dataset
from gridsearch.data.preprocessing.base import Take
from gridsearch.engine.fold import FoldData
from gridsearch.experiment.sweep import Sweep
from gridsearch.panels import cohort
from gridsearch.panels.panel import Panel
from gridsearch.panels.shift import Profile, background_genes
from gridsearch.results import Results
from gridsearch.validation.splits import Fold

_NAMED = "The run was chosen by name, and the corrected score belongs to the experiment's own pick."
_OPTIMISTIC = "The run chose its genes on all samples, so its score is optimistic."
_REFITTED = "The genes were chosen again among those shared with another cohort, and no scheme has tested that."


def refit(
    results: Results, dataset: str | None = None, run: str | None = None, shared_with: Any = None, **keys: Any
) -> Panel:
    """The recommended run, or the one named. ``keys`` say how to read ``shared_with``."""
    if keys and shared_with is None:
        raise InputError(f"'{next(iter(keys))}' says how to read the shared-with data. Give that data, or remove it.")
    sweep, number, estimate, reason = _chosen(results, dataset, run)
    data = results.study.datasets[sweep.dataset]
    panel = _fitted(results, sweep, number, data)
    if shared_with is None:
        return replace(panel, estimate=estimate, no_estimate=reason)
    other = cohort.read(shared_with, data.genes, keys)
    shared = gene_matching.match(data.genes, other.genes) >= 0
    if shared[pd.Index(data.genes).get_indexer(panel.needs)].all():  # it fits as it is
        return replace(panel, estimate=estimate, no_estimate=reason)
    if not pd.Index(data.genes[shared]).isin(sweep.data.genes).any():
        raise InputError(
            f"{sweep.dataset} ({listing(data.genes, 3)}) and the new data ({listing(other.genes, 3)}) share no gene "
            "id. Give both the same kind of ids, for instance with `collapse`."
        )
    narrowed = replace(data, X=data.X.compress(shared, axis=1), genes=data.genes[shared])
    return replace(_fitted(results, sweep, number, narrowed), no_estimate=_REFITTED)


def _chosen(results: Results, dataset: str | None, run: str | None) -> tuple[Sweep, int, Estimate | None, str]:
    """The run, and its corrected score or why it has none."""
    if run is not None:
        search, number = results.locate(run)
        sweep = search.sweep
        if dataset is not None and dataset != sweep.dataset:
            raise InputError(f"The run '{run}' is on {sweep.dataset}, not on {dataset}. Give only one of the two.")
        if number == search.nested_run:  # it stands for the pick itself
            number = results.locate(results.estimate(sweep.dataset, sweep.validation).run)[1]
        return sweep, number, None, _OPTIMISTIC if sweep.scheme.optimistic else _NAMED
    try:
        estimate = results.estimate(dataset)
    except NoEstimate as error:
        raise NoEstimate(f"No run is recommended. {error} Or name a run with --run.") from None
    search, number = results.locate(estimate.run)
    return search.sweep, number, estimate, ""


def _fitted(results: Results, sweep: Sweep, number: int, data: Dataset) -> Panel:
    preprocessed, pipeline = divmod(number, len(sweep.grid))
    (selector, count), setting = sweep.grid.pipeline(pipeline)
    prepared = results.study.preprocessings[sweep.dataset][preprocessed].prepared
    steps = prepared.preprocessing
    whole = results.study.datasets[sweep.dataset]
    X = prepared.X if data is whole else steps.prepare(data.X, data.genes, data.samples)
    # A run that was tested on another dataset saw only the genes that the two share.
    offered = pd.Index(sweep.data.genes).get_indexer(data.genes) >= 0
    among = None if offered.all() else np.flatnonzero(offered)
    seen = data if among is None else replace(data, X=data.X.take(among, axis=1), genes=data.genes[among])
    rows = np.arange(len(data.y), dtype=np.int32)
    fold = FoldData(prepared._replace(X=X if among is None else X.take(among, axis=1)), Fold(0, 0, rows, rows[:0]))

    ranked = fold.choose(selector, [count])[0]
    classifier = fold.seeded(setting)
    cut = fold.cut(ranked, classifier.wants_scaling)
    model = classifier.learn(cut.training)

    columns = fold.kept[np.isin(fold.kept, ranked)]  # the order in which the classifier takes them
    watched = np.concatenate([columns, background_genes(seen.X, fold.kept, columns)])
    preprocessing = steps.freeze(data.X, data.codes, fold.preprocessing_seed, watched, among)
    raw = data.X.take(preprocessing.needs, axis=1)
    values = preprocessing.transform(raw, data.genes[preprocessing.needs], data.samples)
    gene_by_gene = not any(isinstance(one, Take) for one in preprocessing.maps)  # else every input bears on a call
    optional = gene_by_gene & (np.arange(raw.shape[1]) >= len(columns))
    means = class_moments(cut.training.X, data.codes).means

    row = results.runs_of(sweep).set_index("run").loc[run := str(results.run_ids[sweep][number])]
    genes = gene_lists.named(seen, columns).assign(
        rank=pd.Index(ranked).get_indexer(columns) + 1, higher_in=data.classes[means.argmax(axis=0)]
    )
    about = {
        "experiment": results.experiment.name,
        "dataset": sweep.dataset,
        "run": run,
        "method": run_line({**row, "n_genes": len(columns)}),
        "samples": dict(zip(prepared.classes, np.bincount(data.codes).tolist(), strict=True)),
        "data_digest": data.key,
        "gene_order": digest(whole.genes),
        "collapse": results.experiment.datasets[sweep.dataset].source.collapse,
        "versions": {name: version(name) for name in ("gridsearch", "numpy", "scikit-learn")},
    }
    return Panel(
        about=about,
        classes=data.classes,
        positive=data.positive,
        features=genes,
        inputs=data.genes[preprocessing.needs],
        optional=optional,
        preprocessing=preprocessing,
        centres=cut.centres,
        scales=cut.scales,
        classifier=classifier,
        model=model,
        profiles=[Profile.of(part, data.codes) for part in np.split(values, [len(columns)], axis=1)],
        trained_on=frozenset().union(*cohort.marks(raw, optional, data.samples)),
        example={"values": means, "scores": np.asarray(classifier.decide(model, means).scores, np.float64)},
    )
