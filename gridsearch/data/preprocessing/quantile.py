"""Quantile normalisation (Bolstad 2003) onto the distribution of the training rows."""

from typing import TYPE_CHECKING

import numpy as np

from gridsearch.core.errors import InputError
from gridsearch.data.preprocessing.base import Array, Batches, FittedStep, Step, TrainingRows

if TYPE_CHECKING:
    from gridsearch.core.matrix import LazyMatrix


class ToQuantiles(FittedStep):
    """Each value becomes the ``reference`` at its rank within the sample; ties share their mean rank."""

    name = "to_quantiles"
    across_genes = True
    reference: Array

    def apply(self, X: np.ndarray) -> np.ndarray:
        from gridsearch.data.preprocessing._order_statistics import interpolate, mean_ranks, stretched

        _, ranks, counts = mean_ranks(X)
        return interpolate(self.reference, stretched(ranks, counts, len(self.reference) - 1))

    def apply_lazily(self, matrix: "LazyMatrix", batches: Batches | None) -> "LazyMatrix":
        from gridsearch.data.preprocessing._order_statistics import sort_samples

        return matrix.from_derived(matrix.derived(sort_samples).positions).interpolated(self.reference)


class Quantile(Step):
    """Give every sample the mean distribution of the training samples.

    Tied values take the value at their mean rank. A sample with missing values is stretched over the whole
    distribution.
    """

    name = "quantile"
    removes_depth = True
    can_reject = False

    def fit_rows(self, training: TrainingRows) -> list[FittedStep]:
        from gridsearch.data.preprocessing._order_statistics import mean_of_rows, sort_samples

        quantiles = training.matrix.derived(sort_samples).quantiles
        with_values = training.rows[~np.isnan(quantiles[training.rows, 0])]
        if not len(with_values):
            raise InputError("quantile found only missing values in the training samples: check the expression file.")
        return [ToQuantiles(reference=mean_of_rows(quantiles, with_values))]
