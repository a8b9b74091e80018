"""Steps that drop genes, judging by the training rows and never by their labels."""

from typing import Annotated

import numpy as np
from pydantic import Field

from gridsearch.core.errors import InputError
from gridsearch.data.preprocessing.base import FittedStep, NonNegative, Number, SelectColumns, Step, TrainingRows


class Filter(Step):
    """A step that keeps some genes. A subclass writes ``passes``."""

    def passes(self, training: TrainingRows) -> np.ndarray:
        """A mask of the genes to keep."""
        raise NotImplementedError

    def fit_rows(self, training: TrainingRows) -> list[FittedStep]:
        columns = np.flatnonzero(self.passes(training))
        if not len(columns):
            X = training.matrix.take(training.rows)
            raise InputError(
                f"{self.describe()} keeps no gene: the values that reach it run from {np.fmin.reduce(X, axis=None):g} "
                f"to {np.fmax.reduce(X, axis=None):g}. Choose thresholds that suit this scale, or leave the step out."
            )
        return [SelectColumns(columns=columns)]


class VarianceFilter(Filter):
    """Keep the genes whose variance exceeds `above`; with `top`, only that many of the most variable.

    The variance has n − 1 in its denominator, and ties go to the earlier gene.
    """

    name = "variance_filter"
    above: NonNegative = 0.0
    top: Annotated[int, Field(ge=1)] | None = None

    def passes(self, training: TrainingRows) -> np.ndarray:
        sizes, _, squares = training.matrix.moments_of_present(np.zeros(len(training.rows), np.intp), training.rows)
        variances = squares[0] / np.maximum(sizes[0] - 1, 1)
        passing = variances > self.above
        if self.top is not None and self.top < passing.sum():
            least = np.partition(variances, -self.top)[-self.top]
            passing = variances > least
            passing[np.flatnonzero(variances == least)[: self.top - passing.sum()]] = True  # ties: earlier columns
        return passing


class ExpressionFilter(Filter):
    """Keep the genes whose value exceeds `above` in at least this `share` of the samples.

    A missing value does not exceed it.
    """

    name = "expression_filter"
    above: Number = 0.0
    share: Annotated[float, Field(gt=0, le=1)] = 0.1

    def passes(self, training: TrainingRows) -> np.ndarray:
        X = training.matrix.take(training.rows)
        return np.count_nonzero(np.greater(X, self.above), axis=0) / len(X) >= self.share


class RangeFilter(Filter):
    """Keep the genes with max > `ratio` × min and max − min > `difference`."""

    name = "range_filter"
    ratio: Annotated[Number, Field(ge=1)] = 5.0
    difference: NonNegative = 500.0

    def passes(self, training: TrainingRows) -> np.ndarray:
        X = training.matrix.take(training.rows)
        low, high = np.fmin.reduce(X), np.fmax.reduce(X)
        return (high > self.ratio * low) & (high - low > self.difference)
