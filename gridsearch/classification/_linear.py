"""The models of linear classifiers."""

from dataclasses import dataclass

import numpy as np

from gridsearch.classification._model import Model, check_fit, check_shape, stored
from gridsearch.classification._predictions import class_margins, class_pairs, from_ovo, linear_margins
from gridsearch.classification.base import Calls


@dataclass(eq=False)
class LinearModel(Model):
    """One hyperplane for each class."""

    weights: np.ndarray = stored("weights")  # classes × genes
    intercepts: np.ndarray = stored("intercepts")

    def validate(self, n_genes: int, n_classes: int) -> None:
        check_shape(self.weights, n_classes, n_genes)
        check_shape(self.intercepts, n_classes)

    def margins(self, X: np.ndarray) -> np.ndarray:
        """Samples × classes."""
        return class_margins(self.weights, self.intercepts, X)


@dataclass(eq=False)
class OneVsOneLinearModel(Model):
    """One hyperplane for each pair of classes."""

    weights: np.ndarray = stored("weights")  # pairs of classes × genes
    intercepts: np.ndarray = stored("intercepts")
    n_classes: int = stored("n_classes")

    def validate(self, n_genes: int, n_classes: int) -> None:
        check_fit(self.n_classes == n_classes)
        n_pairs = len(class_pairs(n_classes))
        check_shape(self.weights, n_pairs, n_genes)
        check_shape(self.intercepts, n_pairs)

    def predict(self, X: np.ndarray, draws_to_second: bool = False) -> Calls:
        margins = linear_margins(self.weights, self.intercepts, X)
        return from_ovo(margins[None], self.n_classes, draws_to_second).for_setting(0)
