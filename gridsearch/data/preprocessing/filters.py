"""Steps that drop genes, judging by the training rows and never by their labels."""

from typing import Annotated

import numpy as np
from pydantic import Field

from gridsearch.core.errors import InputError
from gridsearch.data.preprocessing.base import Map, Number, Step, Take

NonNegative = Annotated[Number, Field(ge=0)]


class Filter(Step):
    def passes(self, X: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def fit(self, X: np.ndarray, y: np.ndarray, seed: int) -> list[Map]:
        columns = np.flatnonzero(self.passes(X))
        if not len(columns):
            raise InputError(
                f"{self.describe()} keeps no gene: the values that reach it run from {np.fmin.reduce(X, axis=None):g} "
                f"to {np.fmax.reduce(X, axis=None):g}. Choose thresholds that suit this scale, or leave the step out."
            )
        return [Take(columns=columns)]


class VarianceFilter(Filter):
    """Keep the genes whose variance is over above; with top, only that many of the most variable."""

    name = "variance_filter"
    above: NonNegative = 0.0
    top: Annotated[int, Field(ge=1)] | None = None

    def passes(self, X: np.ndarray) -> np.ndarray:
        variances = _variances(X)
        passing = variances > self.above
        if self.top is not None and self.top < passing.sum():
            least = np.partition(variances, -self.top)[-self.top]
            passing = variances > least
            passing[np.flatnonzero(variances == least)[: self.top - passing.sum()]] = True  # ties: earlier columns
        return passing


class ExpressionFilter(Filter):
    """Keep the genes whose value is over above in at least this share of the samples."""

    name = "expression_filter"
    above: Number = 0.0
    share: Annotated[float, Field(gt=0, le=1)] = 0.1

    def passes(self, X: np.ndarray) -> np.ndarray:
        return np.count_nonzero(np.greater(X, self.above), axis=0) / len(X) >= self.share


class RangeFilter(Filter):
    """Keep the genes with max > ratio × min and max − min > difference."""

    name = "range_filter"
    ratio: Annotated[Number, Field(ge=1)] = 5.0
    difference: NonNegative = 500.0

    def passes(self, X: np.ndarray) -> np.ndarray:
        low, high = np.fmin.reduce(X), np.fmax.reduce(X)
        return (high > self.ratio * low) & (high - low > self.difference)


def _variances(X: np.ndarray) -> np.ndarray:
    """With n − 1, over the values present; exactly 0 for a gene with fewer than two distinct ones."""
    centred = X - np.fmin.reduce(X)
    gaps = np.isnan(centred)
    present: np.ndarray | int = len(X)
    if any_gaps := gaps.any():
        present = len(X) - gaps.sum(axis=0)
        centred[gaps] = 0.0
    centred -= centred.sum(axis=0) / np.maximum(present, 1)
    if any_gaps:
        centred[gaps] = 0.0
    return np.einsum("ij,ij->j", centred, centred) / np.maximum(present - 1, 1)
