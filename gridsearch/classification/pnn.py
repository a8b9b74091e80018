"""The probabilistic neural network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from gridsearch.classification._model import Model, check_indices, check_shape, stored
from gridsearch.classification._predictions import from_probabilities
from gridsearch.classification._rows import chunks, squared_distances
from gridsearch.classification.base import Calls, Classifier, TrainingSet
from gridsearch.core.method import Positive


@dataclass(eq=False)
class Patterns(Model):
    """The training samples, class by class."""

    X: np.ndarray = stored("X")
    class_starts: np.ndarray = stored("starts")

    def validate(self, n_genes: int, n_classes: int) -> None:
        check_shape(self.X, len(self.X), n_genes)
        check_shape(self.class_starts, n_classes)
        check_indices(self.class_starts, len(self.X))


class PNN(Classifier):
    """A class's probability follows its share of the training samples times their mean Gaussian kernel.

    Parameters
    ----------
    sigma : float, default=1.0
        The kernel's standard deviation. A tiny one gives the nearest neighbour's class.

    Notes
    -----
    A huge ``sigma`` gives the largest class. Distances grow with the root of the gene count, so try several values.
    """

    citation: ClassVar[str] = "Specht 1990, Neural Networks"
    cost: ClassVar[float] = 0.03
    model_type = Patterns

    sigma: Positive = 1.0

    @property
    def gives_probabilities(self) -> bool:
        return True

    def learn(self, training: TrainingSet) -> Patterns:
        return Patterns(training.X[training.y.argsort(kind="stable")], training.sizes.cumsum() - training.sizes)

    def decide(self, model: Patterns, X: np.ndarray) -> Calls:
        return _predict(model, [self.sigma], X).for_setting(0)

    @classmethod
    def solve_many(cls, settings: Sequence[Self], training: TrainingSet, X: np.ndarray) -> Calls:
        return _predict(settings[0].learn(training), [setting.sigma for setting in settings], X)


def _predict(model: Patterns, sigmas: Sequence[float], X: np.ndarray) -> Calls:
    widths = np.array(sigmas)[:, None, None]
    parts = []
    for chunk in chunks(X, len(sigmas) * len(model.X)):
        distances = squared_distances(chunk, model.X)
        # Logarithms relative to the nearest sample's, whose kernel is then 1 however small sigma is.
        with np.errstate(over="ignore"):
            logs = (distances.min(axis=1, keepdims=True) - distances) / widths / widths / 2
        parts.append(np.add.reduceat(np.exp(logs), model.class_starts, axis=2))
    sums = np.concatenate(parts, axis=1)
    return from_probabilities(sums / sums.sum(axis=2, keepdims=True))
