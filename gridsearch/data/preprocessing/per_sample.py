"""Steps that learn nothing, so that no sample can affect another."""

import math
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from gridsearch.core.errors import InputError
from gridsearch.core.text import counted, listing
from gridsearch.data.preprocessing.base import Ids, Number, SampleStep, UnsuitableValues, culprits
from gridsearch.data.scale import logged_samples


class Log(SampleStep):
    takes_logs = True
    function: ClassVar[np.ufunc]
    offset: Number = 0.0

    def check(self, X: np.ndarray, ids: Ids | None) -> None:
        bad = np.less_equal(X, -self.offset)
        if not bad.any():
            return
        lowest = X[bad].min()
        kind = "zero or negative" if lowest < 0 else "zero"
        if self.offset:
            kind = f"at or below {-self.offset:g}"
        if lowest < 0:
            floor = max(1, math.floor(-self.offset) + 1)
            remedy = f'Put {{ use = "clip", low = {floor} }} before it, or leave it out if the values are already logs.'
        else:
            remedy = f'Use {{ use = "{self.name}", offset = 1 }}, or "log_cpm" for read counts.'
        raise UnsuitableValues(
            f"{self.name} cannot take values that are {kind}, and there are {bad.sum():,} ({culprits(X, bad, ids)}).",
            remedy,
        )

    def apply(self, X: np.ndarray) -> np.ndarray:
        return type(self).function(X + self.offset if self.offset else X)


class Log2(Log):
    """log₂(value + offset)."""

    name = "log2"
    function = np.log2


class Log10(Log):
    """log₁₀(value + offset)."""

    name = "log10"
    function = np.log10


class Clip(SampleStep):
    """Raise values below `low` to it, and lower values above `high` to it."""

    name = "clip"
    low: Number | None = None
    high: Number | None = None

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if self.low is None and self.high is None:
            raise InputError('Give low, high or both, as in { use = "clip", low = 1 }.')
        if self.low is not None and self.high is not None and self.low >= self.high:
            raise InputError(f"low = {self.low:g} is not below high = {self.high:g}: correct one of them.")
        return self

    def apply(self, X: np.ndarray) -> np.ndarray:
        return np.clip(X, self.low, self.high)


class LogCPM(SampleStep):
    """log₂(counts per million + offset), for RNA-seq read counts.

    There are no TMM or other size factors. Totals cover the genes that reach the step, so put it before any filter.
    """

    name = "log_cpm"
    removes_depth = True
    takes_logs = True
    across_genes = True
    offset: Annotated[Number, Field(gt=0)] = 1.0

    def check(self, X: np.ndarray, ids: Ids | None) -> None:
        if (bad := X < 0).any():
            raise UnsuitableValues(
                f"log_cpm needs read counts, but there are {counted(bad.sum(), 'negative value')} "
                f"({culprits(X, bad, ids)}).",
                "Give the raw counts, or leave log_cpm out.",
            )
        if (empty := ~(X > 0).any(axis=1)).any():
            named = "" if ids is None else f" ({listing(ids.samples[empty])})"
            raise InputError(
                f"log_cpm found no reads in {counted(empty.sum(), 'sample')}{named}. "
                "Remove such samples, from a dataset with drop_samples."
            )
        if (is_logged := logged_samples(X)).any():
            named = "" if ids is None else f" ({listing(ids.samples[is_logged], 3)})"
            raise UnsuitableValues(
                f"log_cpm needs read counts, but the values of {counted(is_logged.sum(), 'sample')}{named} look "
                f"logged already: they are fractions, and at most {np.nanmax(X[is_logged]):.3g}.",
                "Give the raw counts, or leave log_cpm out.",
            )

    def apply(self, X: np.ndarray) -> np.ndarray:
        scaled = X * (1e6 / row_sums(X))
        scaled += self.offset
        return np.log2(scaled, out=scaled)


class StandardiseSamples(SampleStep):
    """Give each sample a mean of 0 and a standard deviation of 1 across its genes.

    The standard deviation has n − 1 in its denominator. A constant sample becomes 0.
    """

    name = "standardise_samples"
    removes_depth = True
    across_genes = True

    def check(self, X: np.ndarray, ids: Ids | None) -> None:
        if X.shape[1] < 2:
            raise InputError("standardise_samples needs two genes or more: leave it out, or let filters keep more.")

    def apply(self, X: np.ndarray) -> np.ndarray:
        present = X.shape[1] - np.count_nonzero(np.isnan(X), axis=1, keepdims=True)
        centred = X - np.fmin.reduce(X, axis=1, keepdims=True)  # so that a constant sample gives exact zeros
        centred -= row_sums(centred) / np.maximum(present, 1)
        deviations = np.sqrt(row_sums(centred * centred) / np.maximum(present - 1, 1))
        centred /= np.where(deviations > 0, deviations, 1.0)
        return centred


def row_sums(X: np.ndarray) -> np.ndarray:
    """A column of sums that skip missing values. ``np.nansum`` copies, so only the rows that need it get it."""
    sums = X.sum(axis=1)
    incomplete = np.isnan(sums)
    sums[incomplete] = np.nansum(X[incomplete], axis=1)
    return sums[:, None]
