"""The probabilistic neural network."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np

from gridsearch.classification._calls import from_probabilities
from gridsearch.classification._rows import batches, squared_distances
from gridsearch.classification.base import Calls, Classifier, Model, TrainingSet
from gridsearch.core.method import Positive


class PNN(Classifier):
    """A class's probability follows its share of the training samples times their mean Gaussian kernel.

    Parameters
    ----------
    sigma : float, default=1.0
        The kernel's standard deviation. A tiny one gives the nearest neighbour's class.
    """

    citation: ClassVar[str] = "Specht 1990, Neural Networks"
    cost: ClassVar[float] = 0.03

    sigma: Positive = 1.0

    @property
    def gives_probabilities(self) -> bool:
        return True

    def learn(self, genes: TrainingSet) -> Model:
        return {"X": genes.X[genes.y.argsort(kind="stable")], "starts": genes.sizes.cumsum() - genes.sizes}

    def decide(self, model: Model, X: np.ndarray) -> Calls:
        return _weigh(model, [self.sigma], X).of(0)

    @classmethod
    def solve_many(cls, settings: Sequence[Self], genes: TrainingSet, X: np.ndarray) -> Calls:
        return _weigh(settings[0].learn(genes), [setting.sigma for setting in settings], X)


def _weigh(model: Model, sigmas: Sequence[float], X: np.ndarray) -> Calls:
    widths, parts = np.array(sigmas)[:, None, None], []
    for batch in batches(X, len(sigmas) * len(model["X"])):
        distances = squared_distances(batch, model["X"])
        # Logarithms relative to the nearest sample's, whose kernel is then 1 however small sigma is.
        with np.errstate(over="ignore"):
            logs = (distances.min(axis=1, keepdims=True) - distances) / widths / widths / 2
        parts.append(np.add.reduceat(np.exp(logs), model["starts"], axis=2))
    sums = np.concatenate(parts, axis=1)
    return from_probabilities(sums / sums.sum(axis=2, keepdims=True))
