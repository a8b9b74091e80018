"""Nearest shrunken centroids, also called PAM."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np

from gridsearch.classification._calls import from_log_odds
from gridsearch.classification._centroids import Centroids, log_posteriors
from gridsearch.classification.base import Calls, Classifier, Model, TrainingSet
from gridsearch.core.method import NonNegative


class ShrunkenCentroids(Classifier):
    """The nearest class mean after each is shrunk toward the overall mean, as R's ``pamr``.

    Parameters
    ----------
    threshold : float, default=1.0
        How many standard errors come off each gene's offset in each class. Genes left with none drop out.
    """

    citation: ClassVar[str] = "Tibshirani et al. 2002, PNAS"
    cost: ClassVar[float] = 0.06

    threshold: NonNegative = 1.0

    @property
    def gives_probabilities(self) -> bool:
        return True

    def learn(self, genes: TrainingSet) -> Model:
        centroids, errors, log_priors = genes.shared("shrunken centroids", lambda: _before_shrinking(genes))
        limits = self.threshold * errors
        offsets = centroids.offsets - np.minimum(np.maximum(centroids.offsets, -limits), limits)
        return centroids._replace(offsets=offsets).model(log_priors)

    def decide(self, model: Model, X: np.ndarray) -> Calls:
        return from_log_odds(log_posteriors(model, X))

    @classmethod
    def solve_many(cls, settings: Sequence[Self], genes: TrainingSet, X: np.ndarray) -> Calls:
        return from_log_odds(np.array([log_posteriors(setting.learn(genes), X) for setting in settings]))


def _before_shrinking(genes: TrainingSet) -> tuple[Centroids, np.ndarray, np.ndarray]:
    deviations = np.sqrt(genes.moments.pooled_variances)
    errors = np.sqrt(1 / genes.sizes - 1 / len(genes.y))[:, None]
    return Centroids.of(genes, deviations + np.median(deviations)), errors, np.log(genes.sizes / len(genes.y))
