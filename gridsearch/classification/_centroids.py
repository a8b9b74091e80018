"""What the nearest-centroid classifiers share."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gridsearch.classification._linear import LinearModel
from gridsearch.classification._model import check_shape, stored
from gridsearch.classification.base import TrainingSet

# A gene whose classes differ with no spread within them outweighs the rest, and scores stay finite.
_MIN_SPREAD = 1e-6  # as a share of the difference between its classes


@dataclass(eq=False)
class CentroidModel(LinearModel):
    """Linear discriminants of the values less their training mean."""

    centre: np.ndarray = stored("centre")

    def validate(self, n_genes: int, n_classes: int) -> None:
        super().validate(n_genes, n_classes)
        check_shape(self.centre, n_genes)

    def log_posteriors(self, X: np.ndarray) -> np.ndarray:
        """Samples × classes: the log prior less half the scaled squared distance, up to a constant per sample."""
        return self.margins(X - self.centre)


class Centroids(NamedTuple):
    """The overall mean, one over each gene's spread, and each class's offset from the mean in units of that spread."""

    centre: np.ndarray
    scales: np.ndarray
    offsets: np.ndarray

    @classmethod
    def from_training(cls, training: TrainingSet, spreads: np.ndarray) -> "Centroids":
        means = training.moments.means
        shifts = means - means[0]  # exactly zero for a constant gene
        mean_shift = (shifts * training.sizes[:, None]).sum(axis=0) / len(training.y)
        spreads = np.maximum(spreads, _MIN_SPREAD * np.abs(shifts).max(axis=0))
        scales = np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 0)
        return cls(means[0] + mean_shift, scales, (shifts - mean_shift) * scales)

    def model(self, log_priors: np.ndarray | float = 0.0) -> CentroidModel:
        intercepts = log_priors - (self.offsets**2).sum(axis=1) / 2
        return CentroidModel(self.offsets * self.scales, intercepts, self.centre)
