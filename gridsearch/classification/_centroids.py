"""What the nearest-centroid classifiers share."""

from typing import NamedTuple

import numpy as np

from gridsearch.classification._calls import class_margins
from gridsearch.classification.base import Model, TrainingSet


class Centroids(NamedTuple):
    """The overall mean, one over each gene's spread, and each class's offset from the mean in units of that spread."""

    centre: np.ndarray
    scales: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, genes: TrainingSet, spreads: np.ndarray) -> "Centroids":
        means = genes.moments.means
        shifts = means - means[0]  # exactly zero for a constant gene
        mean_shift = (shifts * genes.sizes[:, None]).sum(axis=0) / len(genes.y)
        # A gene whose classes differ with no spread within them outweighs the rest, and scores stay finite.
        spreads = np.maximum(spreads, 1e-6 * np.abs(shifts).max(axis=0))
        scales = np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 0)
        return cls(means[0] + mean_shift, scales, (shifts - mean_shift) * scales)

    def model(self, log_priors: np.ndarray | float = 0.0) -> Model:
        intercepts = log_priors - (self.offsets**2).sum(axis=1) / 2
        return {"centre": self.centre, "weights": self.offsets * self.scales, "intercepts": intercepts}


def log_posteriors(model: Model, X: np.ndarray) -> np.ndarray:
    """Samples × classes: the log prior less half the scaled squared distance, up to a constant per sample."""
    return class_margins(model["weights"], model["intercepts"], X - model["centre"])
