"""A fitted classifier with the genes and the scaling that it takes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gridsearch.classification._model import check_shape
from gridsearch.classification.base import Calls, Classifier

_RELATIVE_TOLERANCE = 1e-6
_ABSOLUTE_TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class Member:
    """The part of a panel that turns preprocessed values into predictions."""

    features: pd.DataFrame  # one row for each of the classifier's columns
    centres: np.ndarray
    scales: np.ndarray
    classifier: Classifier
    model: Any
    class_means: np.ndarray  # scaled; a loaded member must give them their scores again
    class_mean_scores: np.ndarray

    def predict(self, values: np.ndarray) -> Calls:
        """Predict from preprocessed values whose first columns are the features."""
        X = np.ascontiguousarray((values[:, : len(self.centres)] - self.centres) / self.scales)
        labels, scores = self.classifier.decide(self.model, X)
        return Calls(np.asarray(labels).astype(np.intp), np.asarray(scores))

    def to_plain(self) -> dict[str, Any]:
        return {
            "features": self.features.to_dict("records"),
            "centres": self.centres,
            "scales": self.scales,
            "classifier": self.classifier,
            "model": self.classifier.export_model(self.model),
            "example": {"values": self.class_means, "scores": self.class_mean_scores},
        }

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any], n_classes: int) -> "Member":
        """Raises ``ValueError`` unless the parts fit each other and still give the stored scores."""
        features = pd.DataFrame(plain["features"])
        classifier = plain["classifier"]
        member = cls(
            features=features,
            centres=plain["centres"],
            scales=plain["scales"],
            classifier=classifier,
            model=classifier.restore_model(plain["model"], len(features), n_classes),
            class_means=plain["example"]["values"],
            class_mean_scores=plain["example"]["scores"],
        )
        check_shape(member.centres, len(features))
        check_shape(member.scales, len(features))
        check_shape(member.class_means, n_classes, len(features))
        member._check_example()
        return member

    def _check_example(self) -> None:
        scores = np.asarray(self.classifier.decide(self.model, self.class_means.copy()).scores)
        expected = self.class_mean_scores
        if scores.shape != expected.shape or not np.allclose(
            scores, expected, _RELATIVE_TOLERANCE, _ABSOLUTE_TOLERANCE
        ):
            raise ValueError("the classifier's code has changed, and no longer gives the scores stored with it")
