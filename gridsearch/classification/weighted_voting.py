"""Golub's weighted voting."""

from typing import ClassVar

import numpy as np

from gridsearch.classification._calls import class_pairs, from_ovo, linear_margins
from gridsearch.classification.base import Calls, Classifier, Model, TrainingSet
from gridsearch.core.moments import ratio

_LARGEST_WEIGHT = 1e6  # for a gene with no spread within the classes: it outvotes the others, and scores stay finite


class WeightedVoting(Classifier):
    """Each gene votes its signed signal-to-noise ratio times the sample's offset from the class means' midpoint.

    The score is the sum of the votes. Several classes go one against one.
    """

    citation: ClassVar[str] = "Golub et al. 1999, Science"
    cost: ClassVar[float] = 0.05

    def learn(self, genes: TrainingSet) -> Model:
        first, second = np.array(class_pairs(genes.n_classes)).T
        means, deviations = genes.moments.means, np.sqrt(genes.moments.variances)
        weights = ratio(means[second] - means[first], deviations[first] + deviations[second])
        weights = weights.clip(-_LARGEST_WEIGHT, _LARGEST_WEIGHT)
        intercepts = -(weights * (means[first] + means[second])).sum(axis=1) / 2
        return {"weights": weights, "intercepts": intercepts, "n_classes": genes.n_classes}

    def decide(self, model: Model, X: np.ndarray) -> Calls:
        return from_ovo(linear_margins(model["weights"], model["intercepts"], X)[None], model["n_classes"]).of(0)
