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
from gridsearch.validation.schemes import HalfSamples

COLUMNS = ["preprocess", "selector", "parameters", "gene_count", "stability"]


def nogueira(lists: Sequence[np.ndarray], n_genes: int) -> float:
    """1 for equal lists, and about 0 for lists drawn at random from ``n_genes``."""
    shares = np.unique(np.concatenate(lists), return_counts=True)[1] / len(lists)
    chosen = shares.sum() / n_genes
    variance = (shares * (1 - shares)).sum() / n_genes * len(lists) / (len(lists) - 1)
    return float(1 - variance / (chosen * (1 - chosen))) if chosen < 1 else np.nan


def on_half_samples(sweep: Sweep, seed: int) -> Sweep | None:
    """The sweep's selections on halves of the samples. Folds overlap so much that even noise looks stable on them."""
    selections = [selection for selection in sweep.grid.selections if selection.gene_count != "all"]
    try:
        splits = Splits(HalfSamples().split(sweep.data, seed))
    except InputError:  # too few samples to halve
        return None
    grid = Grid.crossing(selections, Setting.of("majority", Classifier.build("majority"), seed, {}))
    return replace(sweep, scheme=HalfSamples(), grid=grid, splits=splits) if selections else None


def stability_table(store: Store, halves: Sweep) -> pd.DataFrame:
    rows = []
    for preprocessed in halves.preprocessings:
        cell_results = CellResults.stored(store, halves, preprocessed)
        for number, (selector, count) in enumerate(halves.grid.selections):
            if cell_results.n_genes[number].all():
                lists = [cell_results.genes(number, fold) for fold in range(len(halves.splits.folds))]
                index = nogueira(lists, len(halves.data.genes))
                rows.append((preprocessed.name, selector.label, as_text(selector.given)[1:-1], count, index))
    return pd.DataFrame(rows, columns=COLUMNS)
