"""Any scikit-learn classifier behind the calls that a sweep makes."""

import copy
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import config_context
from sklearn.base import clone, is_classifier

from gridsearch.classification._calls import from_ovo, from_probabilities
from gridsearch.classification._quiet import quiet_convergence
from gridsearch.classification._weights import by_code
from gridsearch.classification.base import Calls, Classifier, Model, TrainingSet
from gridsearch.core.errors import InputError
from gridsearch.core.estimators import is_from_sklearn, random_sources, seed_estimator, seeding_key
from gridsearch.core.fingerprint import describe


class Outside(Classifier):
    """An unfitted scikit-learn classifier. Its scores are its ``decision_function``, else its ``predict_proba``."""

    cost: ClassVar[float] = 10.0

    estimator: Any = None

    @property
    def gives_probabilities(self) -> bool:
        return not hasattr(self.estimator, "decision_function")

    @property
    def needs_seed(self) -> bool:
        return self._is_random

    def seeded(self, seed: int) -> Self:
        if not self.needs_seed:
            return self
        twin = copy.copy(self)
        twin.estimator = seed_estimator(self.estimator, seed)
        twin._is_random = False
        return twin

    def parameters(self) -> dict[str, Any]:
        return self.estimator.get_params(deep=False)

    def identity(self) -> Any:
        return [self.version, describe(self.estimator), *seeding_key(self.estimator)]

    def learn(self, genes: TrainingSet) -> Model:
        weights = {name: by_code(table, genes) for name, table in self._weight_tables.items()}
        with config_context(skip_parameter_validation=self._is_plain, assume_finite=self._is_plain):
            return fit_outside(self._with(weights), genes)

    def decide(self, model: Model, X: np.ndarray) -> Calls:
        estimator, n_classes = model["estimator"], model["n_classes"]
        labels = np.asarray(estimator.predict(X.copy()), dtype=np.int64).reshape(len(X))
        if not self.gives_probabilities:
            scores = np.asarray(estimator.decision_function(X.copy()), dtype=np.float64)
            if n_classes == 2:
                scores = scores[:, 1] - scores[:, 0] if scores.shape[1:] == (2,) else scores.reshape(len(X))
            elif getattr(estimator, "decision_function_shape", None) == "ovo":
                scores = from_ovo(np.ascontiguousarray(-scores.T[None]), n_classes).scores[0]
        elif hasattr(estimator, "predict_proba"):
            scores = from_probabilities(np.asarray(estimator.predict_proba(X.copy()), dtype=np.float64)).scores
        else:  # it gives nothing but labels
            scores = from_probabilities(np.eye(n_classes)[labels]).scores
        return Calls(labels, scores)

    @cached_property
    def _is_plain(self) -> bool:
        """Whether this is scikit-learn's own and holds only numbers and text, all of which ``adapt`` has checked."""
        values = vars(self.estimator).values()
        return _is_checkable(self.estimator) and all(isinstance(value, int | float | str | None) for value in values)

    @cached_property
    def _is_random(self) -> bool:
        return bool(random_sources(self.estimator))

    @cached_property
    def _weight_tables(self) -> dict[str, Any]:
        return {name: value for name, value in self._named("class_weight").items() if isinstance(value, Mapping)}

    def _named(self, parameter: str) -> dict[str, Any]:
        """The parameters of this name, nested ones too."""
        nested = self.estimator.get_params(deep=True)
        return {name: value for name, value in nested.items() if name.rpartition("__")[2] == parameter}

    def _with(self, changes: dict[str, Any]) -> Any:
        twin = (copy.copy if self._is_plain else copy.deepcopy)(self.estimator)  # far quicker than clone
        return twin.set_params(**changes)


def adapt(outside: Any) -> Outside:
    """Wrap a scikit-learn classifier, or raise ``InputError``."""
    if not (hasattr(outside, "__sklearn_tags__") and is_classifier(outside) and hasattr(outside, "predict")):
        name = getattr(getattr(outside, "func", outside), "__name__", type(outside).__name__)
        raise InputError(
            f"{name} is not a classifier. Name a built-in one, a scikit-learn one such as sklearn.svm.SVC, or a class "
            "derived from gridsearch.classification.Classifier or from scikit-learn's ClassifierMixin and "
            "BaseEstimator."
        )
    if _is_checkable(outside):
        try:
            outside._validate_params()  # once, ahead of the sweep, and not as a failure in every cell
        except ValueError as error:
            raise InputError(str(error)) from None
    return Outside(clone(outside))


def _is_checkable(estimator: Any) -> bool:
    return is_from_sklearn(estimator) and hasattr(estimator, "_parameter_constraints")


def fit_outside(estimator: Any, genes: TrainingSet) -> Model:
    """Fit an estimator that nothing else holds, on copies: some work in place, and the gene set is shared."""
    with quiet_convergence():
        estimator.fit(genes.X.copy(), genes.y.copy())
    return {"estimator": estimator, "n_classes": genes.n_classes}
