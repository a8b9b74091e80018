"""Gaussian naive Bayes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from gridsearch.classification._model import Model, check_fit, check_shape, stored
from gridsearch.classification._predictions import from_log_odds
from gridsearch.classification.base import Calls, Classifier, TrainingSet
from gridsearch.core.compiled import summing_kernel
from gridsearch.core.fingerprint import release_of
from gridsearch.core.method import Positive


@dataclass(eq=False)
class NaiveBayesModel(Model):
    """Each class's share of the samples, and its Gaussians as classes × genes."""

    priors: np.ndarray = stored("priors")
    means: np.ndarray = stored("means")
    variances: np.ndarray = stored("variances")

    def validate(self, n_genes: int, n_classes: int) -> None:
        check_shape(self.priors, n_classes)
        check_shape(self.means, n_classes, n_genes)
        check_shape(self.variances, n_classes, n_genes)
        check_fit(bool((self.variances > 0).all()))

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> Self:
        if "estimator" not in plain:
            return super().from_plain(plain)
        fitted = plain["estimator"]  # a panel may hold scikit-learn's GaussianNB
        return cls(fitted.class_prior_, fitted.theta_, fitted.var_)


class NaiveBayes(Classifier):
    """Each gene is an independent Gaussian in each class, as in scikit-learn's ``GaussianNB``.

    Parameters
    ----------
    var_smoothing : float, default=1e-9
        The share of the largest gene's variance that is added to every variance.
    """

    citation: ClassVar[str] = "Pedregosa et al. 2011, Journal of Machine Learning Research"
    cost: ClassVar[float] = 0.05
    model_type = NaiveBayesModel

    var_smoothing: Positive = 1e-9

    @property
    def gives_probabilities(self) -> bool:
        return True

    def identity(self) -> Any:
        return [*super().identity(), f"sklearn.GaussianNB@{release_of('sklearn')}"]  # whose stored results serve

    def learn(self, training: TrainingSet) -> NaiveBayesModel:
        priors, means, variances = _gaussians(training, [self.var_smoothing])
        return NaiveBayesModel(priors, means, variances[0])

    def decide(self, model: NaiveBayesModel, X: np.ndarray) -> Calls:
        return _predict(model.priors, model.means, model.variances[None], X).for_setting(0)

    @classmethod
    def solve_many(cls, settings: Sequence[Self], training: TrainingSet, X: np.ndarray) -> Calls:
        return _predict(*_gaussians(training, [setting.var_smoothing for setting in settings]), X)


def _gaussians(training: TrainingSet, smoothings: Sequence[float]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Priors, means, and variances with a first axis of settings."""
    sizes, means, squares = training.moments
    n_samples = len(training.y)
    largest = training.moments.merged(range(training.n_classes)).squares.max() / n_samples
    # Where no gene varies, any variance leaves the prediction to the priors.
    added = np.array(smoothings) * largest if largest > 0 else np.ones(len(smoothings))
    return sizes / n_samples, means, squares / sizes[:, None] + added[:, None, None]


def _predict(priors: np.ndarray, means: np.ndarray, variances: np.ndarray, X: np.ndarray) -> Calls:
    distances = np.empty((len(variances), len(X), len(priors)))
    _standardised_distances(np.ascontiguousarray(X), means, 1 / variances, distances)
    return from_log_odds(np.log(priors) - (np.log(variances).sum(axis=2)[:, None] + distances) / 2)


@summing_kernel
def _standardised_distances(X: np.ndarray, means: np.ndarray, precisions: np.ndarray, result: np.ndarray) -> None:
    """Fill ``result``, settings × samples × classes, with the squared distances in standard deviations."""
    for setting in range(len(precisions)):
        for i in range(len(X)):
            for code in range(len(means)):
                total = 0.0
                for gene in range(X.shape[1]):
                    step = X[i, gene] - means[code, gene]
                    total += step * step * precisions[setting, code, gene]
                result[setting, i, code] = total
