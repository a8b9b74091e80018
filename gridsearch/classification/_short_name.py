"""The base of the classifiers that scikit-learn fits."""

from typing import Any

import numpy as np
from sklearn import config_context

from gridsearch.classification._calls import from_probabilities
from gridsearch.classification._outside import fit_outside
from gridsearch.classification._weights import class_weights
from gridsearch.classification.base import Calls, Classifier, Model, TrainingSet
from gridsearch.core.fingerprint import describe


class ShortName(Classifier):
    """A scikit-learn classifier that gives probabilities, with its commonest parameters checked ahead of a sweep."""

    @property
    def gives_probabilities(self) -> bool:
        return True

    @property
    def n_iter_(self) -> int:
        """The passes that an iterative fit took. As many as ``max_iter`` means that it had not converged."""
        if "n_iter" not in getattr(self, "model_", {}):
            raise AttributeError("Only an iterative classifier that has been fitted has n_iter_.")
        return self.model_["n_iter"]

    def unfitted(self) -> Any:
        """A new scikit-learn estimator with these parameters."""
        raise NotImplementedError

    def identity(self) -> Any:
        return [*super().identity(), describe(type(self.unfitted()))]  # results may change with its release

    def learn(self, genes: TrainingSet) -> Model:
        estimator = self.unfitted()
        weights = getattr(self, "class_weight", None)
        if weights == "none":
            estimator.class_weight = None
        elif isinstance(weights, dict):
            estimator.class_weight = dict(enumerate(class_weights(weights, genes).tolist()))
        with config_context(assume_finite=True, skip_parameter_validation=True):  # both are checked already
            return fit_outside(estimator, genes)

    def decide(self, model: Model, X: np.ndarray) -> Calls:
        return from_probabilities(model["estimator"].predict_proba(X))
