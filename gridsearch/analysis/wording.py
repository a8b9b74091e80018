"""Results in plain words, the same in the terminal, a notebook and the report."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from gridsearch.analysis.estimate import Estimate
from gridsearch.analysis.leaderboard import ENSEMBLE
from gridsearch.core.text import counted
from gridsearch.data.dataset import Dataset
from gridsearch.metrics import metric_named

OPTIMISTIC = "genes chosen on all samples: optimistic"
SEES_TEST_BATCHES = "Batch correction sees the values of each new batch as a whole, but never its labels."
ESTIMATE_PROTOCOLS = {
    "corrected": "corrected for picking the best run",
    "nested": "nested: picked by inner folds",
    "locked": "locked: picked on the training samples",
}
_ESTIMATE_NAMES = {"corrected": "Corrected score", "nested": "Nested score", "locked": "Locked model's score"}
_SHOWN_IN_SECONDS = 90
_SHOWN_IN_MINUTES = 90


def dataset_line(data: Dataset) -> str:
    """A dataset's size and classes, as in "62 samples × 2,000 genes; normal 22, tumour 40 (positive)"."""
    classes = []
    for name, size in zip(data.classes, np.bincount(data.codes), strict=True):
        classes.append(f"{name} {size} (positive)" if name == data.positive else f"{name} {size}")
    groups = "" if data.groups is None else f" in {data.group_codes.max() + 1:,} groups"
    return f"{len(data.samples):,} samples{groups} × {len(data.genes):,} genes; {', '.join(classes)}"


def estimate_name(estimate: Estimate) -> str:
    """What kind of score this is, to head a line."""
    return _ESTIMATE_NAMES[estimate.method]


def baseline_name(estimate: Estimate) -> str:
    """What kind of baseline it has."""
    if estimate.against_batch:
        return "baseline of the batch alone"
    if metric_named(estimate.metric).baseline == "random":
        return "baseline of random predictions"
    return "majority baseline"


def run_line(row: Mapping[str, Any] | Any) -> str:
    """What a leaderboard row does, as in "snr, 10 genes, linear_svm (C=1)"."""
    steps = "" if row["preprocess"] == "none" else f"{row['preprocess']}; "
    parameters = f" ({row['parameters']})" if row["parameters"] else ""
    if row["gene_count"] == ENSEMBLE:
        shared_steps = "" if row["preprocess"] == ENSEMBLE else steps
        return f"{shared_steps}ensemble{parameters}, {counted(row['n_genes'], 'gene')}"
    return f"{steps}{_genes_of(row)}, {row['classifier']}{parameters}"


def _genes_of(row: Mapping[str, Any] | Any) -> str:
    count = row["gene_count"]
    if count == "all":
        return "all genes"
    if isinstance(count, Integral) and row["n_genes"] < count:  # as with a sparse classifier
        return f"{row['selector']}, {row['n_genes']:,} of {counted(int(count), 'gene')}"
    return f"{row['selector']}, {counted(row['n_genes'], 'gene')}"


def duration(seconds: float) -> str:
    """A time in the unit that suits it."""
    minutes = seconds / 60
    if seconds < _SHOWN_IN_SECONDS:
        return f"{seconds:.1f} s"
    if minutes < _SHOWN_IN_MINUTES:
        return f"{minutes:.0f} min"
    return f"{minutes / 60:.1f} h"
