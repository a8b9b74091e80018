"""Results in plain words, the same in the terminal, a notebook and the report."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gridsearch.analysis.bbc_cv import ONE_SIDED, Estimate
from gridsearch.core.text import counted
from gridsearch.data.dataset import Dataset

OPTIMISTIC = "genes chosen on all samples: optimistic"


def dataset_line(data: Dataset) -> str:
    sizes = zip(data.classes, np.bincount(data.codes), strict=True)
    classes = ", ".join(f"{name} {size}{' (positive)' if name == data.positive else ''}" for name, size in sizes)
    groups = "" if data.groups is None else f" in {data.group_codes.max() + 1:,} groups"
    return f"{len(data.samples):,} samples{groups} × {len(data.genes):,} genes; {classes}"


def estimate_name(estimate: Estimate) -> str:
    return "Nested score" if estimate.method == "nested" else "Corrected score"


def baseline_name(estimate: Estimate) -> str:
    return "baseline of random calls" if estimate.metric in ONE_SIDED else "majority baseline"


def run_line(row: Mapping[str, Any] | Any) -> str:
    """What a leaderboard row does, as in "snr, 10 genes, linear_svm (C=1)"."""
    genes = "all genes" if row["gene_count"] == "all" else f"{row['selector']}, {counted(row['n_genes'], 'gene')}"
    steps = "" if row["preprocess"] == "none" else f"{row['preprocess']}; "
    return f"{steps}{genes}, {row['classifier']}" + (f" ({row['parameters']})" if row["parameters"] else "")


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
