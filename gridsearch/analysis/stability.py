"""How much a gene list changes with the samples (Nogueira et al. 2018)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gridsearch.classification.base import Classifier
from gridsearch.core.errors import InputError
from gridsearch.experiment.grid import Grid
from gridsearch.experiment.methods import Setting, as_text
from gridsearch.experiment.sweep import Splits, Sweep
from gridsearch.store.cells import CellResults
from gridsearch.store.shards import Store
from gridsearch.validation.auxiliary import HalfSamples

COLUMNS = ["preprocess", "selector", "parameters", "gene_count", "stability"]


class NotMeasured(InputError):
    """The gene lists on half-samples are not stored."""


def nogueira(lists: Sequence[np.ndarray], n_genes: int) -> float:
    """1 for equal lists, and about 0 for lists drawn at random from ``n_genes``."""
    frequencies = np.unique(np.concatenate(lists), return_counts=True)[1] / len(lists)
    share_chosen = frequencies.sum() / n_genes
    if share_chosen >= 1:
        return np.nan
    mean_variance = (frequencies * (1 - frequencies)).sum() / n_genes * len(lists) / (len(lists) - 1)
    return float(1 - mean_variance / (share_chosen * (1 - share_chosen)))


def on_half_samples(sweep: Sweep, seed: int) -> Sweep | None:
    """The sweep's selections on halves of the samples. Folds overlap so much that even noise looks stable on them."""
    selections = [selection for selection in sweep.grid.selections if selection.gene_count != "all"]
    if not selections:
        return None
    try:
        splits = Splits(HalfSamples().split(sweep.data, seed))
    except InputError:  # too few samples to halve
        return None
    cheapest_classifier = Setting.from_method("majority", Classifier.build("majority"), seed, {})
    grid = Grid.from_selections(selections, cheapest_classifier)
    return replace(sweep, scheme=HalfSamples(), grid=grid, splits=splits, tuning=None)


def is_measured(store: Store, sweep: Sweep, seed: int) -> bool:
    """Whether anything is stored of the sweep's half-samples."""
    halves = on_half_samples(sweep, seed)
    if halves is None:
        return False
    stored = store.read(halves.preprocessings[0].key, halves.splits.keys)
    return any(np.isin(rows["fold"].to_numpy(), halves.splits.keys).any() for rows, _ in stored)


def stability_table(store: Store, sweep: Sweep, seed: int) -> pd.DataFrame:
    """Nogueira's index of each selection whose lists on all half-samples are stored."""
    halves = on_half_samples(sweep, seed)
    if halves is None:
        return pd.DataFrame(columns=COLUMNS)
    rows = []
    if not is_measured(store, sweep, seed):
        raise NotMeasured(
            "The stability of gene lists was not measured, as the experiment ran without a report. "
            "Run it again with the report, or with stability=True: only the missing lists are computed."
        )
    for preprocessed in halves.preprocessings:
        cells = CellResults.stored(store, halves, preprocessed)
        for number, (selector, count) in enumerate(halves.grid.selections):
            if cells.n_genes[number].all():
                lists = [cells.genes(number, fold) for fold in range(len(halves.splits.folds))]
                index = nogueira(lists, len(halves.data.genes))
                rows.append((preprocessed.name, selector.label, as_text(selector.given)[1:-1], count, index))
    return pd.DataFrame(rows, columns=COLUMNS)
