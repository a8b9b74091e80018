"""What every classifier shares: the calls that a sweep makes, and the scikit-learn face."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from gridsearch.core.errors import InputError
from gridsearch.core.estimators import isolated
from gridsearch.core.method import Method
from gridsearch.core.moments import Moments, class_moments

# What was learned: arrays, numbers, text, and lists and dicts of them, so that a panel can hold it as JSON.
# An outside estimator may stand anywhere in it, and is then saved with skops.
Model = dict[str, Any]


class TrainingSet:
    """The training rows on one list of genes, with the matrices that classifiers share.

    ``X`` is C-ordered float64 and must not be changed; ``y`` holds int64 class codes from 0, all present.
    ``classes`` names the codes, for class weights that are given by name.
    """

    def __init__(self, X: np.ndarray, y: np.ndarray, n_classes: int, classes: Sequence[Any] | None = None) -> None:
        self.X, self.y, self.n_classes = X, y, n_classes
        self.classes = range(n_classes) if classes is None else classes
        self._shared: dict[str, Any] = {}
        self.of_labels: dict[str, Any] = {}  # what follows from ``y`` alone, and so serves other genes too

    def with_genes(self, X: np.ndarray) -> "TrainingSet":
        """The same rows on another list of genes."""
        other = TrainingSet(X, self.y, self.n_classes, self.classes)
        other.of_labels = self.of_labels
        return other

    def copy(self) -> "TrainingSet":
        """A training set that shares no array with this one."""
        return TrainingSet(self.X.copy(), self.y.copy(), self.n_classes, list(self.classes))

    def shared(self, name: str, compute: Callable[[], Any]) -> Any:
        """What ``compute`` gives, made once for all classifiers.

        Python 3.11's ``cached_property`` would hold one lock over every gene set, and so over every thread.
        """
        if name not in self._shared:
            self._shared[name] = compute()
        return self._shared[name]

    @property
    def gram(self) -> np.ndarray:
        return self.shared("gram", lambda: self.X @ self.X.T)

    @property
    def sizes(self) -> np.ndarray:
        return self.shared("sizes", lambda: np.bincount(self.y, minlength=self.n_classes))

    @property
    def moments(self) -> Moments:
        return self.shared("moments", lambda: class_moments(self.X, self.y))

    def between(self, first: int, second: int) -> "TrainingSet":
        """The rows of two classes, as classes 0 and 1."""
        if self.n_classes == 2:
            return self
        rows = (self.y == first) | (self.y == second)
        names = [self.classes[first], self.classes[second]]
        return TrainingSet(self.X[rows], (self.y[rows] == second).astype(np.int64), 2, names)


class Calls(NamedTuple):
    """Class codes and scores, one per sample.

    With two classes a higher score means class 1; with more, scores have a last axis of classes. From
    ``solve_many`` both have a first axis of settings.
    """

    labels: np.ndarray
    scores: np.ndarray

    @classmethod
    def stacked(cls, calls: Sequence["Calls"]) -> "Calls":
        return cls(np.array([call.labels for call in calls]), np.array([call.scores for call in calls]))

    def of(self, setting: int) -> "Calls":
        return Calls(self.labels[setting], self.scores[setting])


class Classifier(ClassifierMixin, Method):
    """A subclass writes ``learn`` and ``decide``, and ``solve_many`` where its settings can share work.

    One instance serves many threads, so none of these may set attributes.
    """

    role: ClassVar[str] = "classifier"
    package: ClassVar[str] = "gridsearch.classification"
    list_parameters: ClassVar[tuple[str, ...]] = ()  # those whose one value is a list, which a grid must not expand

    @property
    def gives_probabilities(self) -> bool:
        """Whether scores are probabilities. Otherwise a two-class score is a margin around zero."""
        return False

    @property
    def wants_scaling(self) -> bool:
        """False for a method that compares one gene's value with another's, which standardising would spoil."""
        return True

    def learn(self, genes: TrainingSet) -> Model:
        raise NotImplementedError

    def decide(self, model: Model, X: np.ndarray) -> Calls:
        """Call each row of ``X`` on its own: no row may sway another's call."""
        raise NotImplementedError

    @classmethod
    def solve_many(cls, settings: Sequence[Self], genes: TrainingSet, X: np.ndarray) -> Calls:
        """Learn and decide for several settings. Each result must be, bit for bit, what that setting gives alone."""
        return Calls.stacked([each.decide(each.learn(isolated(cls, genes)), isolated(cls, X)) for each in settings])

    @classmethod
    def adapt(cls, outside: Any) -> Any:
        from gridsearch.classification._outside import adapt

        return adapt(outside)

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64, order="C", force_writeable=True)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("Training takes two classes or more, and y holds one class.")
        training = TrainingSet(isolated(self, X), codes, len(self.classes_), self.classes_.tolist())
        self.model_ = self.checked().learn(training)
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
        X = validate_data(self, X, dtype=np.float64, order="C", force_writeable=True, reset=False)
        return self.checked().decide(self.model_, isolated(self, X))
