"""The baseline that ignores the genes."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from sklearn.utils import Tags

from gridsearch.classification._model import Model, check_shape, stored
from gridsearch.classification._predictions import from_probabilities
from gridsearch.classification.base import Calls, Classifier, TrainingSet


@dataclass(eq=False)
class ClassShares(Model):
    """Each class's share of the training samples."""

    shares: np.ndarray = stored("shares")

    def validate(self, n_genes: int, n_classes: int) -> None:
        check_shape(self.shares, n_classes)


class Majority(Classifier):
    """Always predicts the largest class of the training rows, the first on ties. Scores are the classes' shares."""

    cost: ClassVar[float] = 0.01
    is_baseline: ClassVar[bool] = True
    model_type = ClassShares

    @property
    def gives_probabilities(self) -> bool:
        return True

    def learn(self, training: TrainingSet) -> ClassShares:
        return ClassShares(training.sizes / len(training.y))

    def decide(self, model: ClassShares, X: np.ndarray) -> Calls:
        return from_probabilities(np.tile(model.shares, (len(X), 1)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags
