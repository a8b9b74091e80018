"""The baseline that ignores the genes."""

from typing import ClassVar

import numpy as np
from sklearn.utils import Tags

from gridsearch.classification._calls import from_probabilities
from gridsearch.classification.base import Calls, Classifier, Model, TrainingSet


class Majority(Classifier):
    """Calls every sample the largest class of the training rows, the first on ties. Scores are the classes' shares."""

    cost: ClassVar[float] = 0.01

    @property
    def gives_probabilities(self) -> bool:
        return True

    def learn(self, genes: TrainingSet) -> Model:
        return {"shares": genes.sizes / len(genes.y)}

    def decide(self, model: Model, X: np.ndarray) -> Calls:
        return from_probabilities(np.tile(model["shares"], (len(X), 1)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags
