"""From a dataset entry to a dataset."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gridsearch.core.errors import InputError, listing
from gridsearch.data import column_names, gene_ids
from gridsearch.data.audit import label_copies
from gridsearch.data.dataset import Dataset
from gridsearch.data.loading import annotations, classes, design, labels
from gridsearch.data.loading.assembly import assemble
from gridsearch.data.source import DataSource, Pattern
from gridsearch.data.table import Table


def load(source: DataSource, folder: Path, name: str | None = None, is_external: bool = False) -> Dataset:
    """Read and label a dataset. Paths are relative to ``folder``; without ``expression`` it is a public set.

    The labels of an external cohort have no say in which of its columns are genes.
    """
    table = assemble(source, folder, name)
    label = source.label or table.defaults.get("label") or labels.default_label(table)
    if label is None:
        raise labels.no_label(table)
    y = classes.choose_classes(table, source, _rule(label))
    positive = classes.choose_positive(table, source, y)
    groups = design.named_groups(table, source)
    if not is_external:
        label_copies.set_aside_copies(table, y, groups, source.are_genes)
    found = design.find_design(table, source, _rule(label), y, groups)
    return _finished(table, source, y, positive=positive, **found._asdict())


def load_unlabelled(source: DataSource, folder: Path, known_genes: Iterable[str] = ()) -> Dataset:
    """Read samples to predict. ``y`` is "" wherever the class is not given, and no sample is left out for that."""
    table = assemble(source, folder, None, frozenset(map(str, known_genes)))
    label = source.label or table.defaults.get("label") or labels.default_label(table)
    y = np.full(len(table.samples), "", object)
    if label is not None:
        try:
            y = labels.values_of(table, _rule(label), "label")
        except InputError as error:
            table.note(f"The samples have no labels. {error}")
    if (y != "").any():
        y, kept = labels.rearranged(y, source)
        table.keep_samples(kept)
        y = y[kept]
    return _finished(table, source, y)


def _rule(given: Any) -> str | Pattern:
    return Pattern.parse(given) if isinstance(given, dict) else given


def _finished(table: Table, source: DataSource, y: np.ndarray, **facts: Any) -> Dataset:
    if 0 in table.X.shape:
        raise InputError("No sample or no gene is left. Check `keep`, `drop`, `drop_samples` and `not_genes`.")
    if isinstance(source.collapse, str):  # a list was applied file by file
        annotations.collapse(table, source.collapse)
    renamed_genes = gene_ids.settle_ids(table)
    samples = column_names.unique(table.samples)
    if samples is not table.samples:
        table.note(f"Repeated sample ids are kept apart by a number: {listing(samples[samples != table.samples], 5)}.")
    return Dataset(
        np.ascontiguousarray(table.X, dtype=np.float64),
        y,
        table.genes,
        samples,
        sheet=_indexed(table.sheet, samples),
        annotations=_indexed(table.annotations, table.genes),
        findings=tuple(table.findings),
        renamed_genes=renamed_genes,
        **facts,
    )


def _indexed(frame: pd.DataFrame, ids: np.ndarray) -> pd.DataFrame:
    index = pd.Index(ids, dtype=object)
    return frame.set_axis(index) if len(frame.columns) else pd.DataFrame(np.empty((len(ids), 0), object), index)
