"""Any scikit-learn classifier behind the calls that a sweep makes."""

import copy
import warnings
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning

from gridsearch.classification._calls import from_contests, from_probabilities
from gridsearch.classification._weights import by_code
from gridsearch.classification.base import Calls, Classifier, GeneSet, Model
from gridsearch.core.errors import InputError
from gridsearch.core.fingerprint import describe


class Outside(Classifier):
    """A scikit-learn classifier. Labels are its ``predict``; scores its ``decision_function``, else ``predict_proba``."""

    cost: ClassVar[float] = 10.0

    estimator: Any = None

    @property
    def gives_probabilities(self) -> bool:
        return not hasattr(self.estimator, "decision_function")

    @property
    def needs_seed(self) -> bool:
        return bool(_unset_seeds(self.estimator))

    def seeded(self, seed: int) -> Self:
        if not (names := _unset_seeds(self.estimator)):
            return self
        twin = copy.copy(self)
        twin.estimator = clone(self.estimator).set_params(**dict.fromkeys(names, seed))
        return twin

    def parameters(self) -> dict[str, Any]:
        return self.estimator.get_params(deep=False)

    def identity(self) -> Any:
        return [self.version, describe(self.estimator)]

    def learn(self, genes: GeneSet) -> Model:
        return fit_outside(clone(self.estimator), genes)

    def decide(self, model: Model, X: np.ndarray) -> Calls:
        estimator, n_classes = model["estimator"], model["n_classes"]
        labels = np.asarray(estimator.predict(X.copy()), dtype=np.int64).reshape(len(X))
        if not self.gives_probabilities:
            scores = np.asarray(estimator.decision_function(X.copy()), dtype=np.float64)
            if n_classes == 2:
                scores = scores[:, 1] - scores[:, 0] if scores.shape[1:] == (2,) else scores.reshape(len(X))
            elif getattr(estimator, "decision_function_shape", None) == "ovo":
                scores = from_contests(np.ascontiguousarray(-scores.T[None]), n_classes).scores[0]
        elif hasattr(estimator, "predict_proba"):
            scores = from_probabilities(np.asarray(estimator.predict_proba(X.copy()), dtype=np.float64)).scores
        else:  # it gives nothing but labels
            scores = from_probabilities(np.eye(n_classes)[labels]).scores
        return Calls(labels, scores)


def adapt(outside: Any) -> Outside:
    """Wrap a scikit-learn classifier, or raise ``InputError``."""
    if not (hasattr(outside, "__sklearn_tags__") and is_classifier(outside) and hasattr(outside, "predict")):
        name = getattr(getattr(outside, "func", outside), "__name__", type(outside).__name__)
        raise InputError(
            f"{name} is not a classifier. Name a built-in one, a scikit-learn one such as sklearn.svm.SVC, or a class "
            "derived from gridsearch.classification.Classifier or from scikit-learn's ClassifierMixin and BaseEstimator."
        )
    try:
        getattr(outside, "_validate_params", lambda: None)() if hasattr(outside, "_parameter_constraints") else None
    except ValueError as error:
        raise InputError(str(error)) from None
    return Outside(outside)


def fit_outside(estimator: Any, genes: GeneSet) -> Model:
    """Fit an estimator that nothing else holds, on copies: some work in place, and the gene set is shared."""
    _warn_once_of_convergence()
    if isinstance(weights := getattr(estimator, "class_weight", None), Mapping):
        estimator.class_weight = by_code(weights, genes)
    estimator.fit(genes.X.copy(), genes.y.copy())
    return {"estimator": estimator, "n_classes": genes.n_classes}


def _unset_seeds(estimator: Any) -> list[str]:
    parameters = estimator.get_params(deep=True)
    return [name for name, value in parameters.items() if name.rpartition("__")[2] == "random_state" and value is None]


def _warn_once_of_convergence() -> None:
    # catch_warnings swaps the process's filters and is not safe among threads, so a filter is left in place.
    if ("ignore", None, ConvergenceWarning, None, 0) not in warnings.filters[:1]:
        warnings.simplefilter("ignore", ConvergenceWarning)
