"""The base of the classifiers that scikit-learn fits."""

from typing import Any, ClassVar

import numpy as np
from sklearn import config_context

from gridsearch.classification._fitting import EstimatorModel, fit_estimator
from gridsearch.classification._model import Model
from gridsearch.classification._predictions import from_probabilities
from gridsearch.classification._weights import class_weights
from gridsearch.classification.base import Calls, Classifier, TrainingSet
from gridsearch.core.fingerprint import describe


class SklearnClassifier(Classifier):
    """A scikit-learn classifier that gives probabilities, with its commonest parameters checked ahead of a sweep."""

    model_type: ClassVar[type[Model]] = EstimatorModel

    @property
    def gives_probabilities(self) -> bool:
        return True

    @property
    def n_iter_(self) -> int:
        """The passes that an iterative fit took. As many as ``max_iter`` means that it had not converged."""
        if not hasattr(getattr(self, "model_", None), "n_iter"):
            raise AttributeError("Only an iterative classifier that has been fitted has n_iter_.")
        return self.model_.n_iter

    def unfitted(self) -> Any:
        """A new scikit-learn estimator with these parameters."""
        raise NotImplementedError

    def identity(self) -> Any:
        return [*super().identity(), describe(type(self.unfitted()))]  # results may change with its release

    def learn(self, training: TrainingSet) -> Any:
        return self._fit_estimator(training)

    def decide(self, model: Any, X: np.ndarray) -> Calls:
        return from_probabilities(model.estimator.predict_proba(X))

    def _fit_estimator(self, training: TrainingSet) -> EstimatorModel:
        estimator = self.unfitted()
        weights = getattr(self, "class_weight", None)
        if weights == "none":
            estimator.class_weight = None
        elif isinstance(weights, dict):
            estimator.class_weight = dict(enumerate(class_weights(weights, training).tolist()))
        with config_context(assume_finite=True, skip_parameter_validation=True):  # both are checked already
            return fit_estimator(estimator, training)
