"""Diagonal linear discriminant analysis."""

from typing import ClassVar

import numpy as np

from gridsearch.classification._centroids import CentroidModel, Centroids
from gridsearch.classification.base import Calls, Classifier, TrainingSet


class DLDA(Classifier):
    """The nearest class mean, with each gene scaled by its pooled variance. Classes have equal priors.

    A class's score is its log odds against the nearest other class. Probabilities would round to 0 or 1 on many genes.
    """

    citation: ClassVar[str] = "Dudoit, Fridlyand and Speed 2002, Journal of the American Statistical Association"
    cost: ClassVar[float] = 0.05
    model_type = CentroidModel

    def learn(self, training: TrainingSet) -> CentroidModel:
        return Centroids.from_training(training, np.sqrt(training.moments.pooled_variances)).model()

    def decide(self, model: CentroidModel, X: np.ndarray) -> Calls:
        logs = model.log_posteriors(X)
        if logs.shape[1] == 2:
            return Calls(logs.argmax(axis=1), logs[:, 1] - logs[:, 0])
        ranked = np.sort(logs, axis=1)
        best = ranked[:, -1:]
        next_best = ranked[:, -2:-1]
        return Calls(logs.argmax(axis=1), logs - np.where(logs == best, next_best, best))
