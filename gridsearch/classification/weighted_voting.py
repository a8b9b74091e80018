"""Golub's weighted voting."""

from typing import ClassVar

import numpy as np

from gridsearch.classification._linear import OneVsOneLinearModel
from gridsearch.classification._predictions import class_pairs
from gridsearch.classification.base import Calls, Classifier, TrainingSet
from gridsearch.core.moments import ratio

_LARGEST_WEIGHT = 1e6  # for a gene with no spread within the classes: it outvotes the others, and scores stay finite


class WeightedVoting(Classifier):
    """Each gene votes its signed signal-to-noise ratio times the sample's offset from the class means' midpoint.

    The score is the sum of the votes. Several classes go one against one.

    Notes
    -----
    There is no threshold of prediction strength. A ratio is capped at 10⁶, for genes with no spread within the classes.
    """

    citation: ClassVar[str] = "Golub et al. 1999, Science"
    cost: ClassVar[float] = 0.05
    model_type = OneVsOneLinearModel

    def learn(self, training: TrainingSet) -> OneVsOneLinearModel:
        first, second = np.array(class_pairs(training.n_classes)).T
        means = training.moments.means
        deviations = np.sqrt(training.moments.variances)
        weights = ratio(means[second] - means[first], deviations[first] + deviations[second])
        weights = weights.clip(-_LARGEST_WEIGHT, _LARGEST_WEIGHT)
        intercepts = -(weights * (means[first] + means[second])).sum(axis=1) / 2
        return OneVsOneLinearModel(weights, intercepts, training.n_classes)

    def decide(self, model: OneVsOneLinearModel, X: np.ndarray) -> Calls:
        return model.predict(X)
