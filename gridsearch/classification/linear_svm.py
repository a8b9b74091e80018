"""The linear support vector machine."""

from collections.abc import Sequence
from operator import attrgetter
from typing import ClassVar, Self

import numpy as np

from gridsearch.classification._calls import from_ovo, in_groups, linear_margins
from gridsearch.classification._svm import solve_linear
from gridsearch.classification._weights import ClassWeight
from gridsearch.classification.base import Calls, Classifier, Model, TrainingSet
from gridsearch.core.method import Positive


class LinearSVM(Classifier):
    """The C-SVM with a linear kernel and an unpenalised intercept, as ``SVC(kernel="linear")``.

    Several classes go one against one. The model holds ``weights`` (pairs of classes × genes) and ``intercepts``.

    Parameters
    ----------
    C : float, default=1.0
        The cost of a sample inside the margin.
    class_weight : "balanced", "none" or dict, optional
        Multiplies ``C`` for each class.
    """

    citation: ClassVar[str] = "Cortes and Vapnik 1995, Machine Learning"
    cost: ClassVar[float] = 0.02

    C: Positive = 1.0
    class_weight: ClassWeight = None

    def learn(self, genes: TrainingSet) -> Model:
        weights, intercepts = solve_linear(genes, [self.C], self.class_weight)
        return {"weights": weights[0], "intercepts": intercepts[0], "n_classes": genes.n_classes}

    def decide(self, model: Model, X: np.ndarray) -> Calls:
        margins = linear_margins(model["weights"], model["intercepts"], X)
        return from_ovo(margins[None], model["n_classes"], draws_to_second=True).of(0)

    @classmethod
    def solve_many(cls, settings: Sequence[Self], genes: TrainingSet, X: np.ndarray) -> Calls:
        def solve(group: Sequence[Self]) -> Calls:
            solved = solve_linear(genes, [setting.C for setting in group], group[0].class_weight)
            return from_ovo(linear_margins(*solved, X), genes.n_classes, draws_to_second=True)

        return in_groups(settings, attrgetter("class_weight"), solve, order=attrgetter("C"))
