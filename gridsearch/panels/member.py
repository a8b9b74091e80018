"""The fitted classifiers of a panel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gridsearch.classification._model import check_indices, check_shape
from gridsearch.classification._predictions import linear_margins
from gridsearch.classification.base import Calls, Classifier
from gridsearch.classification.dlda import DLDA
from gridsearch.classification.linear_svm import LinearSVM
from gridsearch.classification.weighted_voting import WeightedVoting

_RELATIVE_TOLERANCE = 1e-6
_ABSOLUTE_TOLERANCE = 1e-9


class Features(NamedTuple):
    """Samples on all the genes that some member takes: as preprocessed, and standardised."""

    unscaled: np.ndarray
    scaled: np.ndarray


@dataclass(frozen=True, eq=False)
class Member:
    """A fitted classifier, and which of the features it takes."""

    columns: np.ndarray
    is_scaled: bool
    classifier: Classifier
    model: Any

    def predict(self, features: Features) -> Calls:
        X = features.scaled if self.is_scaled else features.unscaled
        labels, scores = self.classifier.decide(self.model, X.take(self.columns, axis=1))
        return Calls(np.asarray(labels).astype(np.intp), np.asarray(scores))

    def to_plain(self, example: Features) -> dict[str, Any]:
        return {
            "columns": self.columns.astype(np.int32),
            "scaled": self.is_scaled,
            "classifier": self.classifier,
            "model": self.classifier.export_model(self.model),
            "example_scores": self.predict(example).scores.astype(np.float64),
        }

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any], example: Features) -> "Member":
        """Raises ``ValueError`` unless the parts fit, and the ``example`` of each class still gets its stored score."""
        n_classes, n_features = example.scaled.shape
        columns = plain["columns"]
        check_shape(columns, len(columns))
        check_indices(columns, n_features)
        classifier = plain["classifier"]
        model = classifier.restore_model(plain["model"], len(columns), n_classes)
        member = cls(columns, bool(plain["scaled"]), classifier, model)
        scores = member.predict(example).scores
        expected = plain["example_scores"]
        is_alike = scores.shape == expected.shape
        if not is_alike or not np.allclose(scores, expected, _RELATIVE_TOLERANCE, _ABSOLUTE_TOLERANCE):
            raise ValueError("the classifier's code has changed, and no longer gives the scores stored with it")
        return member


@dataclass(frozen=True, eq=False)
class Hyperplane:
    """A two-class margin that is linear in the standardised features. It stands for any number of such members."""

    weights: np.ndarray
    intercept: float

    @classmethod
    def from_member(cls, member: Member, n_features: int) -> "Hyperplane | None":
        """The same scores as a two-class member gives, or None where they are not linear, as probabilities are not."""
        model = member.model
        kind = type(member.classifier)
        weights = np.zeros(n_features)
        if kind in (LinearSVM, WeightedVoting):
            weights[member.columns] = model.weights[0]
            return cls(weights, float(model.intercepts[0]))
        if kind is DLDA:
            contrast = model.weights[1] - model.weights[0]
            weights[member.columns] = contrast
            return cls(weights, float(model.intercepts[1] - model.intercepts[0] - contrast @ model.centre))
        return None

    def predict(self, features: Features) -> Calls:
        margins = linear_margins(self.weights[None], np.array([self.intercept]), features.scaled)[0]
        return Calls((margins > 0).astype(np.intp), margins)

    def to_plain(self, example: Features) -> dict[str, Any]:
        return {"weights": self.weights, "intercept": self.intercept}

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any], example: Features) -> "Hyperplane":
        check_shape(example.scaled, 2, plain["weights"].size)
        return cls(plain["weights"].ravel(), float(plain["intercept"]))


def folded(
    members: Sequence[Member], weights: np.ndarray, n_features: int
) -> tuple[list[Member | Hyperplane], np.ndarray]:
    """Two-class members and their weights, with all the linear ones summed to one hyperplane."""
    kept: list[Member | Hyperplane] = []
    kept_weights = []
    total = Hyperplane(np.zeros(n_features), 0.0)
    for member, weight in zip(members, weights.tolist(), strict=True):
        plane = Hyperplane.from_member(member, n_features)
        if plane is None:
            kept.append(member)
            kept_weights.append(weight)
        else:
            total = Hyperplane(total.weights + weight * plane.weights, total.intercept + weight * plane.intercept)
    if len(kept) == len(members):
        return kept, weights
    return [total, *kept], np.array([1.0, *kept_weights])
