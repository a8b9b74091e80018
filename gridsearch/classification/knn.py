"""k nearest neighbours."""

from collections.abc import Sequence
from operator import attrgetter
from typing import ClassVar, Literal, Self

import numpy as np

from gridsearch.classification._calls import from_probabilities, in_groups
from gridsearch.classification._rows import batches, squared_distances
from gridsearch.classification._whitening import whiten, whitening
from gridsearch.classification.base import Calls, Classifier, Model, TrainingSet
from gridsearch.core.compiled import kernel
from gridsearch.core.errors import InputError
from gridsearch.core.method import Count


class KNN(Classifier):
    """The class of most of the ``k`` nearest training samples, as ``KNeighborsClassifier``.

    Of samples equally near, the earlier counts. A tied vote goes to the first class.

    Parameters
    ----------
    k : int, default=3
        How many neighbours vote.
    distance : {"euclidean", "mahalanobis"}, default="euclidean"
        Mahalanobis uses the covariance within classes, with Ledoit and Wolf's shrinkage.
    """

    citation: ClassVar[str] = "Cover and Hart 1967, IEEE Transactions on Information Theory"
    cost: ClassVar[float] = 0.01

    k: Count = 3
    distance: Literal["euclidean", "mahalanobis"] = "euclidean"

    @property
    def gives_probabilities(self) -> bool:
        return True

    def learn(self, genes: TrainingSet) -> Model:
        if self.k > len(genes.y):
            raise InputError(f"k = {self.k} is more than the {len(genes.y)} training samples. Lower k.")
        model: Model = {"X": genes.X, "y": genes.y, "n_classes": genes.n_classes}
        if self.distance == "mahalanobis":
            model["whitening"] = whitening(genes)
            model["X"] = whiten(model["whitening"], genes.X)
        return model

    def decide(self, model: Model, X: np.ndarray) -> Calls:
        return _poll(model, [self.k], X).of(0)

    @classmethod
    def solve_many(cls, settings: Sequence[Self], genes: TrainingSet, X: np.ndarray) -> Calls:
        def solve(group: Sequence[Self]) -> Calls:
            return _poll(group[-1].learn(genes), [setting.k for setting in group], X)

        return in_groups(settings, attrgetter("distance"), solve, order=attrgetter("k"))


def _poll(model: Model, rising_ks: Sequence[int], X: np.ndarray) -> Calls:
    if "whitening" in model:
        X = whiten(model["whitening"], X)
    ks, shares, done = np.array(rising_ks), np.zeros((len(rising_ks), len(X), model["n_classes"])), 0
    nearest, voters = np.empty(ks[-1]), np.empty(ks[-1], np.int64)
    for batch in batches(X, len(model["X"])):
        _count_votes(squared_distances(batch, model["X"]), model["y"], ks, nearest, voters, shares, done)
        done += len(batch)
    return from_probabilities(shares)


@kernel
def _count_votes(
    distances: np.ndarray,
    y: np.ndarray,
    ks: np.ndarray,
    nearest: np.ndarray,
    voters: np.ndarray,
    shares: np.ndarray,
    offset: int,
) -> None:
    last = len(nearest) - 1
    for row in range(len(distances)):
        for other in range(len(y)):
            distance = distances[row, other]
            if other <= last or distance < nearest[last]:
                place = min(other, last)
                while place > 0 and nearest[place - 1] > distance:
                    nearest[place], voters[place] = nearest[place - 1], voters[place - 1]
                    place -= 1
                nearest[place], voters[place] = distance, y[other]
        for setting in range(len(ks)):
            for place in range(ks[setting]):
                shares[setting, offset + row, voters[place]] += 1
            for code in range(shares.shape[2]):
                shares[setting, offset + row, code] /= ks[setting]
