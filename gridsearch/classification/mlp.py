"""The feed-forward neural network."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from gridsearch.classification._model import Model, check_fit, check_shape, stored
from gridsearch.classification._predictions import class_margins, from_log_odds
from gridsearch.classification._sklearn import SklearnClassifier
from gridsearch.classification.base import Calls, TrainingSet
from gridsearch.core.method import Count, NonNegative, Positive, Seed

_ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "relu": lambda values: np.maximum(values, 0),
    "tanh": np.tanh,
    "logistic": lambda values: (1 + np.tanh(values / 2)) / 2,
    "identity": lambda values: values,
}


@dataclass(eq=False)
class Network(Model):
    """The layers in turn. The last has one node for each class, or one in all for two classes."""

    weights: list[np.ndarray] = stored("weights")  # nodes × inputs
    intercepts: list[np.ndarray] = stored("intercepts")
    n_iter: int = stored("n_iter")

    def validate(self, n_genes: int, n_classes: int) -> None:
        width = n_genes
        for weights, intercepts in zip(self.weights, self.intercepts, strict=True):
            check_shape(weights, len(weights), width)
            check_shape(intercepts, len(weights))
            width = len(weights)
        check_fit(width == (1 if n_classes == 2 else n_classes))


class MLP(SklearnClassifier):
    """scikit-learn's ``MLPClassifier``, with its defaults.

    Parameters
    ----------
    hidden_layer_sizes : int or list of int, default=100
        Nodes in each hidden layer.
    activation : {"relu", "tanh", "logistic", "identity"}, default="relu"
        Of the hidden nodes.
    alpha : float, default=0.0001
        The ridge penalty.
    solver : {"adam", "lbfgs", "sgd"}, default="adam"
        On few samples "lbfgs" usually ends sooner.
    learning_rate_init : float, default=0.001
        The step of "adam" and "sgd".
    max_iter : int, default=200
        The most passes over the training samples.
    random_state : int, optional
        Seeds the first weights and the order of samples.
    """

    citation: ClassVar[str] = "Pedregosa et al. 2011, Journal of Machine Learning Research"
    cost: ClassVar[float] = 50.0
    model_type = Network

    hidden_layer_sizes: Count | Annotated[tuple[Count, ...], Field(min_length=1)] = 100
    activation: Literal["relu", "tanh", "logistic", "identity"] = "relu"
    alpha: NonNegative = 0.0001
    solver: Literal["adam", "lbfgs", "sgd"] = "adam"
    learning_rate_init: Positive = 0.001
    max_iter: Count = 200
    random_state: Seed = None

    def unfitted(self) -> Any:
        from sklearn.neural_network import MLPClassifier

        return MLPClassifier(**self.parameters())

    def learn(self, training: TrainingSet) -> Network:
        fitted = self._fit_estimator(training).estimator
        weights = [np.ascontiguousarray(layer.T) for layer in fitted.coefs_]
        return Network(weights, fitted.intercepts_, int(fitted.n_iter_))

    def decide(self, model: Network, X: np.ndarray) -> Calls:
        for weights, intercepts in zip(model.weights[:-1], model.intercepts[:-1], strict=True):
            X = _ACTIVATIONS[self.activation](class_margins(weights, intercepts, X))
        return from_log_odds(class_margins(model.weights[-1], model.intercepts[-1], X))
