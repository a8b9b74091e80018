"""Standardising, for classifiers that take raw values and have parts that do not."""

from dataclasses import dataclass

import numpy as np

from gridsearch.classification._model import Model, check_shape, stored
from gridsearch.classification.base import TrainingSet


@dataclass(eq=False)
class Scaling(Model):
    """Gives the training genes means of 0 and standard deviations of 1, as ``StandardScaler`` does."""

    centres: np.ndarray = stored("centre")
    scales: np.ndarray = stored("scale")

    @classmethod
    def from_training(cls, training: TrainingSet) -> "Scaling":
        return cls(*training.moments.standardisation(ddof=0))

    def validate(self, n_genes: int, n_classes: int) -> None:
        check_shape(self.centres, n_genes)
        check_shape(self.scales, n_genes)

    def apply(self, X: np.ndarray) -> np.ndarray:
        return (X - self.centres) / self.scales
