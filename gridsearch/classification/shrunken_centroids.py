"""Nearest shrunken centroids, also called PAM."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np

from gridsearch.classification._centroids import CentroidModel, Centroids
from gridsearch.classification._predictions import from_log_odds
from gridsearch.classification.base import Calls, Classifier, TrainingSet
from gridsearch.core.method import NonNegative


class ShrunkenCentroids(Classifier):
    """The nearest class mean after each is shrunk toward the overall mean, as R's ``pamr``.

    Parameters
    ----------
    threshold : float, default=1.0
        How many standard errors come off each gene's offset in each class. Genes left with none drop out.

    Notes
    -----
    A standard error is m(s + s₀), where s is the gene's pooled standard deviation, s₀ the median of those, and m =
    √(1/class size − 1/samples). Distances are scaled by s + s₀, and priors are the classes' shares. To run it as
    published, use ``gene_counts = ["all"]`` and ``scale = false``.
    """

    citation: ClassVar[str] = "Tibshirani et al. 2002, PNAS"
    cost: ClassVar[float] = 0.06
    model_type = CentroidModel

    threshold: NonNegative = 1.0

    @property
    def gives_probabilities(self) -> bool:
        return True

    def learn(self, training: TrainingSet) -> CentroidModel:
        centroids, errors, log_priors = training.shared("shrunken centroids", lambda: _before_shrinking(training))
        limits = self.threshold * errors
        offsets = centroids.offsets - np.minimum(np.maximum(centroids.offsets, -limits), limits)
        return centroids._replace(offsets=offsets).model(log_priors)

    def decide(self, model: CentroidModel, X: np.ndarray) -> Calls:
        return from_log_odds(model.log_posteriors(X))

    @classmethod
    def solve_many(cls, settings: Sequence[Self], training: TrainingSet, X: np.ndarray) -> Calls:
        return from_log_odds(np.array([setting.learn(training).log_posteriors(X) for setting in settings]))


def _before_shrinking(training: TrainingSet) -> tuple[Centroids, np.ndarray, np.ndarray]:
    """The centroids in units of s + s₀, each class's m = √(1/nₖ − 1/n), and the log priors."""
    deviations = np.sqrt(training.moments.pooled_variances)
    errors = np.sqrt(1 / training.sizes - 1 / len(training.y))[:, None]
    return (
        Centroids.from_training(training, deviations + np.median(deviations)),
        errors,
        np.log(training.sizes / len(training.y)),
    )
