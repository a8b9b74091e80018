"""Penalised logistic regression."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from gridsearch.classification._linear import LinearModel
from gridsearch.classification._model import stored
from gridsearch.classification._predictions import from_log_odds
from gridsearch.classification._sklearn import SklearnClassifier
from gridsearch.classification._weights import ClassWeight
from gridsearch.classification.base import Calls, TrainingSet
from gridsearch.core.method import Count, Fraction, Positive, Seed


@dataclass(eq=False)
class LogisticModel(LinearModel):
    """Log odds: one row for each class, or with two classes one row, for the second."""

    n_iter: int = stored("n_iter")

    def validate(self, n_genes: int, n_classes: int) -> None:
        super().validate(n_genes, 1 if n_classes == 2 else n_classes)


class Logistic(SklearnClassifier):
    """scikit-learn's ``LogisticRegression``, with a ridge, lasso or elastic-net penalty.

    Parameters
    ----------
    C : float, default=1.0
        One over the penalty.
    l1_ratio : float, default=0.0
        0 is ridge, 1 is lasso, and between them lies the elastic net.
    class_weight : "balanced", "none" or dict, optional
        Weighs each class's samples.
    max_iter : int, default=1000
        The most passes of the solver: L-BFGS for ridge, otherwise SAGA.
    random_state : int, optional
        Seeds SAGA's order of samples.
    """

    citation: ClassVar[str] = "Pedregosa et al. 2011, Journal of Machine Learning Research"
    cost: ClassVar[float] = 3.0
    model_type = LogisticModel

    C: Positive = 1.0
    l1_ratio: Fraction = 0.0
    class_weight: ClassWeight = None
    max_iter: Count = 1000
    random_state: Seed = None

    @property
    def needs_seed(self) -> bool:
        return self.l1_ratio > 0 and super().needs_seed

    def unfitted(self) -> Any:
        from sklearn.linear_model import LogisticRegression

        estimator = LogisticRegression(
            class_weight=self.class_weight, max_iter=self.max_iter, random_state=self.random_state
        )
        if hasattr(estimator, "alpha"):  # from scikit-learn 1.10
            estimator.alpha = 1 / self.C
        else:
            estimator.C = self.C
        if self.l1_ratio > 0:
            estimator.solver, estimator.l1_ratio = "saga", self.l1_ratio
            if getattr(estimator, "penalty", None) == "l2":  # before scikit-learn 1.8, l1_ratio alone did not choose it
                estimator.penalty = "elasticnet"
        return estimator

    def learn(self, training: TrainingSet) -> LogisticModel:
        fitted = self._fit_estimator(training).estimator
        return LogisticModel(np.ascontiguousarray(fitted.coef_), fitted.intercept_, int(fitted.n_iter_.max()))

    def decide(self, model: LogisticModel, X: np.ndarray) -> Calls:
        return from_log_odds(model.margins(X))
