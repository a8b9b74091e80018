"""Gaussian naive Bayes."""

from typing import Any, ClassVar

from gridsearch.classification._fitting import EstimatorModel
from gridsearch.classification._sklearn import SklearnClassifier
from gridsearch.classification.base import TrainingSet
from gridsearch.core.method import Positive


class NaiveBayes(SklearnClassifier):
    """scikit-learn's ``GaussianNB``: each gene is an independent Gaussian in each class.

    Parameters
    ----------
    var_smoothing : float, default=1e-9
        The share of the largest gene's variance that is added to every variance.
    """

    citation: ClassVar[str] = "Pedregosa et al. 2011, Journal of Machine Learning Research"
    cost: ClassVar[float] = 1.0

    var_smoothing: Positive = 1e-9

    def unfitted(self) -> Any:
        from sklearn.naive_bayes import GaussianNB

        return GaussianNB(var_smoothing=self.var_smoothing)

    def learn(self, training: TrainingSet) -> EstimatorModel:
        model = self._fit_estimator(training)
        if (training.X[0] == training.X).all():  # no variance to smooth with: leave the prediction to the priors
            model.estimator.var_[:] = 1.0
        return model
