"""Quantile normalisation (Bolstad 2003) onto the distribution of the training rows."""

import numpy as np

from gridsearch.core.errors import InputError
from gridsearch.data.preprocessing.base import Array, Map, Step


class ToQuantiles(Map):
    """Each value becomes the ``reference`` at its rank within the sample; ties share their mean rank."""

    name = "to_quantiles"
    across_genes = True
    reference: Array

    def apply(self, X: np.ndarray) -> np.ndarray:
        result = np.full(X.shape, np.nan)
        for values, normalised in zip(X, result, strict=True):
            missing = np.isnan(values)
            if missing.all():
                continue
            # Sorting is several times slower with NaN in the row.
            order = np.where(missing, np.inf, values).argsort()[: len(values) - np.count_nonzero(missing)]
            ordered = values[order]
            edges = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
            targets = _at_ranks(self.reference, (edges[:-1] + edges[1:] - 1) / 2, len(order))
            normalised[order] = targets.repeat(np.diff(edges))
        return result


class Quantile(Step):
    """Give every sample the mean distribution of the training samples."""

    name = "quantile"

    def fit(self, X: np.ndarray, y: np.ndarray, seed: int) -> list[Map]:
        ordered = np.sort(X, axis=1)
        ordered = ordered[~np.isnan(ordered[:, 0])] if np.isnan(ordered[:, 0]).any() else ordered
        if not len(ordered):
            raise InputError("quantile found only missing values in the training samples: check the expression file.")
        for row in np.flatnonzero(np.isnan(ordered[:, -1])):  # stretch a sample with gaps to full length
            ordered[row] = _at_ranks(ordered[row][~np.isnan(ordered[row])], np.arange(X.shape[1]), X.shape[1])
        return [ToQuantiles(reference=ordered.mean(axis=0))]


def _at_ranks(ordered: np.ndarray, ranks: np.ndarray, count: int) -> np.ndarray:
    """Interpolate sorted values at ranks that run from 0 to ``count`` − 1."""
    last = len(ordered) - 1
    places = ranks * (last / (count - 1)) if count > 1 else np.full(len(ranks), last / 2)
    below = places.astype(np.intp)
    low = ordered[below]
    return low + (places - below) * (ordered[np.minimum(below + 1, last)] - low)
