"""k nearest neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, ClassVar, Literal, Self

import numpy as np

from gridsearch.classification._model import Model, check_fit, check_indices, check_shape, stored
from gridsearch.classification._predictions import from_probabilities, in_groups
from gridsearch.classification._rows import chunks, squared_distances
from gridsearch.classification._whitening import Whitening
from gridsearch.classification.base import Calls, Classifier, TrainingSet
from gridsearch.core.compiled import kernel
from gridsearch.core.errors import InputError
from gridsearch.core.method import Count


@dataclass(eq=False)
class Neighbours(Model):
    """The training samples, whitened if the distance is Mahalanobis's."""

    X: np.ndarray = stored("X")
    y: np.ndarray = stored("y")
    n_classes: int = stored("n_classes")
    whitening: Whitening | None = stored("whitening", Whitening, default=None)

    def validate(self, n_genes: int, n_classes: int) -> None:
        check_fit(self.n_classes == n_classes)
        check_shape(self.X, len(self.X), n_genes)
        check_shape(self.y, len(self.X))
        check_indices(self.y, n_classes)
        if self.whitening is not None:
            self.whitening.validate(n_genes, n_classes)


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
    model_type = Neighbours

    k: Count = 3
    distance: Literal["euclidean", "mahalanobis"] = "euclidean"

    @property
    def gives_probabilities(self) -> bool:
        return True

    def learn(self, training: TrainingSet) -> Neighbours:
        if self.k > len(training.y):
            raise InputError(f"k = {self.k} is more than the {len(training.y)} training samples. Lower k.")
        if self.distance == "euclidean":
            return Neighbours(training.X, training.y, training.n_classes)
        whitening = Whitening.from_training(training)
        return Neighbours(whitening.apply(training.X), training.y, training.n_classes, whitening)

    def decide(self, model: Neighbours, X: np.ndarray) -> Calls:
        return _vote(model, [self.k], X).for_setting(0)

    @classmethod
    def solve_many(cls, settings: Sequence[Self], training: TrainingSet, X: np.ndarray) -> Calls:
        def solve(group: Sequence[Self]) -> Calls:
            return _vote(group[-1].learn(training), [setting.k for setting in group], X)

        return in_groups(settings, attrgetter("distance"), solve, order=attrgetter("k"))

    def restore_model(self, plain: Any, n_genes: int, n_classes: int) -> Neighbours:
        model = super().restore_model(plain, n_genes, n_classes)
        check_fit(self.k <= len(model.y))
        return model


def _vote(model: Neighbours, rising_ks: Sequence[int], X: np.ndarray) -> Calls:
    if model.whitening is not None:
        X = model.whitening.apply(X)
    ks = np.array(rising_ks)
    shares = np.zeros((len(ks), len(X), model.n_classes))
    nearest = np.empty(ks[-1])
    voters = np.empty(ks[-1], np.int64)
    n_done = 0
    for chunk in chunks(X, len(model.X)):
        _count_votes(squared_distances(chunk, model.X), model.y, ks, nearest, voters, shares, n_done)
        n_done += len(chunk)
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
    """Fill ``shares`` from the row ``offset`` on. ``nearest`` and ``voters`` are room for an insertion sort."""
    last = len(nearest) - 1
    for row in range(len(distances)):
        for other in range(len(y)):
            distance = distances[row, other]
            if other <= last or distance < nearest[last]:
                rank = min(other, last)
                while rank > 0 and nearest[rank - 1] > distance:
                    nearest[rank], voters[rank] = nearest[rank - 1], voters[rank - 1]
                    rank -= 1
                nearest[rank], voters[rank] = distance, y[other]
        for setting in range(len(ks)):
            for rank in range(ks[setting]):
                shares[setting, offset + row, voters[rank]] += 1
            for code in range(shares.shape[2]):
                shares[setting, offset + row, code] /= ks[setting]
