"""Diagonal linear discriminant analysis."""

from typing import ClassVar

import numpy as np

from gridsearch.classification._centroids import Centroids, log_posteriors
from gridsearch.classification.base import Calls, Classifier, Model, TrainingSet


class DLDA(Classifier):
    """The nearest class mean, with each gene scaled by its pooled variance. Classes have equal priors.

    A class's score is its log odds against the nearest other class. Probabilities would round to 0 or 1 on many genes.
    """

    citation: ClassVar[str] = "Dudoit, Fridlyand and Speed 2002, Journal of the American Statistical Association"
    cost: ClassVar[float] = 0.05

    def learn(self, genes: TrainingSet) -> Model:
        return Centroids.of(genes, np.sqrt(genes.moments.pooled_variances)).model()

    def decide(self, model: Model, X: np.ndarray) -> Calls:
        logs = log_posteriors(model, X)
        if logs.shape[1] == 2:
            return Calls(logs.argmax(axis=1), logs[:, 1] - logs[:, 0])
        ranked = np.sort(logs, axis=1)
        best, next_best = ranked[:, -1:], ranked[:, -2:-1]
        return Calls(logs.argmax(axis=1), logs - np.where(logs == best, next_best, best))
