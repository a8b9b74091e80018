"""What every classifier shares: the calls that a sweep makes, and the scikit-learn face."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from gridsearch.core.errors import InputError
from gridsearch.core.method import Method

# What was learned: arrays, numbers, text, and lists and dicts of them, so that a panel can hold it as JSON.
# An outside estimator may stand anywhere in it, and is then saved with skops.
Model = dict[str, Any]


class GeneSet:
    """The training rows on one list of genes, with the matrices that classifiers share.

    ``X`` is C-ordered float64 and must not be changed; ``y`` holds int64 class codes from 0, all present.
    """

    def __init__(self, X: np.ndarray, y: np.ndarray, n_classes: int) -> None:
        self.X, self.y, self.n_classes = X, y, n_classes

    @cached_property
    def gram(self) -> np.ndarray:
        return self.X @ self.X.T


class Calls(NamedTuple):
    """Class codes and scores, one per sample.

    With two classes a higher score means class 1; with more, scores have a last axis of classes. From
    ``solve_many`` both have a first axis of settings.
    """

    labels: np.ndarray
    scores: np.ndarray


class Classifier(ClassifierMixin, Method):
    """A subclass writes ``learn`` and ``decide``, and ``solve_many`` where its settings can share work.

    One instance serves many threads, so none of these may set attributes.
    """

    role: ClassVar[str] = "classifier"
    package: ClassVar[str] = "gridsearch.classification"

    @property
    def gives_probabilities(self) -> bool:
        """Whether scores are probabilities. Otherwise a two-class score is a margin around zero."""
        return False

    @property
    def wants_scaling(self) -> bool:
        """False for a method that compares one gene's value with another's, which standardising would spoil."""
        return True

    def learn(self, genes: GeneSet) -> Model:
        raise NotImplementedError

    def decide(self, model: Model, X: np.ndarray) -> Calls:
        """Call each row of ``X`` on its own: no row may sway another's call."""
        raise NotImplementedError

    @classmethod
    def solve_many(cls, settings: Sequence[Self], genes: GeneSet, X: np.ndarray) -> Calls:
        """Learn and decide for several settings. Each result must be, bit for bit, what that setting gives alone."""
        calls = [setting.decide(setting.learn(genes), X) for setting in settings]
        return Calls(np.stack([call.labels for call in calls]), np.stack([call.scores for call in calls]))

    @classmethod
    def adapt(cls, outside: Any) -> Any:
        from gridsearch.classification._outside import adapt

        return adapt(outside)

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64, order="C")
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("Training takes two classes or more, and y holds one class.")
        self.model_ = self.checked().learn(GeneSet(X, codes, len(self.classes_)))
        return self

    def predict(self, X: Any) -> np.ndarray:
        labels = self._calls(X).labels
        return self.classes_[labels]

    @available_if(lambda self: not self.gives_probabilities)
    def decision_function(self, X: Any) -> np.ndarray:
        return self._calls(X).scores

    @available_if(lambda self: self.gives_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        scores = self._calls(X).scores
        return np.column_stack([1 - scores, scores]) if scores.ndim == 1 else scores

    def _calls(self, X: Any) -> Calls:
        check_is_fitted(self)
        return self.checked().decide(self.model_, validate_data(self, X, dtype=np.float64, order="C", reset=False))
