"""What a user should know of a dataset before any model sees it."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
import pandas as pd

from gridsearch.core.errors import listing
from gridsearch.data import column_names
from gridsearch.data.dataset import Dataset, Finding

Scale = Literal["raw", "logged", "counts"]
_SCALES = {"raw": "raw (not logged)", "logged": "logged or standardised", "counts": "read counts"}


def audit(dataset: Dataset, logs: bool = False) -> list[Finding]:
    """All findings, the gravest first. ``logs`` says that the preprocessing takes logarithms."""
    findings = [*_classes(dataset), *_values(dataset, logs), *_gaps(dataset), *_batches(dataset), *dataset.findings]
    return sorted(findings, key=lambda finding: ("stop", "warning", "note").index(finding.level))


def value_scale(X: np.ndarray | Dataset) -> Scale:
    """Whether values look like intensities or ratios, logarithms (or other symmetric scores), or read counts."""
    values = _some(X.X if isinstance(X, Dataset) else X)
    if not len(values):
        return "raw"
    low, middle, ninth, upper, high = values[(np.array([0, 0.5, 0.9, 0.999, 1]) * (len(values) - 1)).astype(int)]
    if low >= 0 and high > 30 and (values[values > 0][:1] <= 5).all() and (values == np.round(values)).mean() > 0.9:
        return "counts" if low == 0 else "raw"
    ratios = low > 0 and middle < 2 and upper > 2.8 * ninth
    return "raw" if upper > 30 or ratios else "logged"


def _some(X: np.ndarray) -> np.ndarray:
    """Up to about 20,000 values from all over the matrix, sorted."""
    rows = X[:: max(len(X) // 20, 1)]
    values = rows[:, :: max(rows.size // 20_000, 1)].ravel()
    return np.sort(values[~np.isnan(values)])


def _classes(dataset: Dataset) -> Iterator[Finding]:
    sizes = np.bincount(dataset.codes)
    if len(alone := dataset.classes[sizes == 1]):
        yield Finding(
            "stop",
            f"A class of one sample cannot be both learned and tested: {listing(map(repr, alone))}. "
            "Leave it out with `drop`, or join it to another with `merge`.",
        )
    if small := [f"{name} ({size})" for name, size in zip(dataset.classes, sizes, strict=True) if 1 < size < 5]:
        yield Finding("warning", f"Scores will be very uncertain for classes this small: {listing(small)}.")
    if sizes.max() >= 4 * sizes.min() > 4:
        yield Finding(
            "note",
            f"Always answering '{dataset.classes[sizes.argmax()]}' has an accuracy of {sizes.max() / sizes.sum():.0%}, "
            "so judge by balanced accuracy or MCC.",
        )


def _values(dataset: Dataset, logs: bool) -> Iterator[Finding]:
    scale = value_scale(dataset.X)
    if logs and scale == "logged":
        yield Finding("warning", "The values look already logged, yet `preprocess` takes logs. Remove that step.")
    elif not logs and scale == "counts":
        yield Finding(
            "warning",
            'The values look like read counts, which depend on sequencing depth. Add preprocess = ["log_cpm"].',
        )
    else:
        advice = " Logs often help: see `preprocess`." if scale == "raw" and not logs else ""
        yield Finding("note", f"The values look {'like ' * (scale == 'counts')}{_SCALES[scale]}.{advice}")
    part = np.abs(dataset.X[:, :: max(dataset.X.shape[1] // 300, 1)])
    tops = np.fmax.reduce(part, axis=1)
    if part.shape[1] >= 50 and (low := tops < 25).any() and (high := tops > 1000).any():
        odd = dataset.samples[low if low.sum() < high.sum() else high]
        yield Finding("warning", f"Some samples look logged and others not; the fewer are {listing(odd)}. Check them.")


def _gaps(dataset: Dataset) -> Iterator[Finding]:
    X = dataset.X
    suspects = np.flatnonzero(~(np.abs(X[[len(X) // 2, -1]] - X[0]) > 0).any(axis=0))
    constant = int((~(np.fmax.reduce(X[:, suspects]) > np.fmin.reduce(X[:, suspects]))).sum())
    if constant == X.shape[1]:
        yield Finding("stop", "No gene differs between the samples. Check that this is the right file.")
    elif constant:
        yield Finding("note", f"{constant:,} of {X.shape[1]:,} genes are the same in every sample, or have no values.")
    if not (missing := np.isnan(X)).any():
        return
    shares = missing.mean(axis=1)
    yield Finding(
        "warning" if shares.mean() > 0.2 else "note",
        f"{missing.sum():,} values ({shares.mean():.1%}) are missing, in {missing.any(axis=0).sum():,} genes. "
        "By default each takes its gene's median in the training rows.",
    )
    if (sparse := shares > max(0.5, np.median(shares) + 0.25)).any():
        names = listing(dataset.samples[sparse])
        yield Finding("warning", f"These samples lack most of their values: {names}. Consider `drop_samples`.")


def _batches(dataset: Dataset) -> Iterator[Finding]:
    names = dataset.sheet.columns.to_numpy(object)
    columns = {
        f"'{name}'": dataset.sheet[name].to_numpy(object)
        for name in names[column_names.named(names, column_names.BATCH)]
    }
    for name, batches in (columns if dataset.batches is None else {"The batch": dataset.batches}).items():
        codes, distinct = pd.factorize(batches)
        if not 2 <= len(distinct) <= len(codes) / 2:
            continue
        crossed = np.zeros((len(distinct), len(dataset.classes)))
        np.add.at(crossed, (codes, dataset.codes), 1)
        if (strength := _association(crossed)) >= 0.6:
            right = crossed.max(axis=1).sum() / len(codes)
            yield Finding(
                "warning",
                f"{name} {'all but equals' if strength >= 0.8 else 'is confounded with'} the label: alone it gives the "
                f"class of {right:.0%} of the samples. A model may learn the batch instead of the biology; only "
                "samples of each class from the same batches can tell them apart.",
            )


def _association(crossed: np.ndarray) -> float:
    """Cramér's V, less what many small batches would give by chance."""
    total, (rows, columns) = crossed.sum(), crossed.shape
    phi_squared = (crossed**2 / np.outer(crossed.sum(axis=1), crossed.sum(axis=0))).sum() - 1
    chance = (rows - 1) * (columns - 1) / (total - 1)
    most = min(rows, columns) - 1
    return float(np.sqrt(max(phi_squared - chance, 0) / (most - chance))) if most > chance else 0.0
