"""Filling missing values from the training rows."""

from typing import TYPE_CHECKING, Literal

import numpy as np

from gridsearch.data.preprocessing.base import Array, Batches, FittedStep, Step, TrainingRows

if TYPE_CHECKING:
    from gridsearch.core.matrix import LazyMatrix


class Fill(FittedStep):
    """Missing values become ``values``. So do all values of the ``unseen`` genes, of which nothing was learned."""

    name = "fill"
    values: Array
    unseen: Array

    def apply(self, X: np.ndarray) -> np.ndarray:
        missing = np.isnan(X) | self.unseen
        return np.where(missing, self.values, X) if missing.any() else X

    def apply_lazily(self, matrix: "LazyMatrix", batches: Batches | None) -> "LazyMatrix":
        if self.unseen.any() or np.isnan(self.values).any():
            return super().apply_lazily(matrix, batches)
        return matrix.filled(self.values)

    def narrowed(self, columns: np.ndarray) -> FittedStep:
        return Fill(values=self.values[columns], unseen=self.unseen[columns])


class Impute(Step):
    """Fill missing values with each gene's median or mean. Without this step, medians fill them at the end."""

    name = "impute"
    can_reject = False
    strategy: Literal["median", "mean"] = "median"

    def fit_rows(self, training: TrainingRows) -> list[FittedStep]:
        if self.strategy == "median":
            return [median_fill(training.matrix, training.rows)]
        sizes, means, _ = training.matrix.moments_of_present(np.zeros(len(training.rows), np.intp), training.rows)
        return [_fill_with(np.where(sizes[0] > 0, means[0], np.nan))]


def median_fill(matrix: "LazyMatrix", rows: np.ndarray) -> Fill:
    """The step that fills with the medians of these rows."""
    if not matrix.has_cached_values:
        return fill_from(matrix.take(rows))
    from gridsearch.data.preprocessing._order_statistics import medians

    return _fill_with(medians(matrix, rows))


def fill_from(X: np.ndarray) -> Fill:
    """The step that fills with the medians of ``X``."""
    present = len(X) - np.count_nonzero(np.isnan(X), axis=0)
    ordered = X.T.copy()
    ordered.sort(axis=1)  # NaN goes last; many times faster than np.nanmedian
    genes = np.arange(len(ordered))
    return _fill_with((ordered[genes, (present - 1) // 2] + ordered[genes, present // 2]) / 2)


def _fill_with(values: np.ndarray) -> Fill:
    unseen = np.isnan(values)
    if unseen.any():  # a typical value and not 0, which a later log could not take
        values[unseen] = 1.0 if unseen.all() else np.median(values[~unseen])
    return Fill(values=values, unseen=unseen)
