"""The support vector machine with a Gaussian kernel."""

from collections.abc import Sequence
from operator import attrgetter
from typing import ClassVar, Literal, Self

import numpy as np

from gridsearch.classification._calls import from_ovo, in_groups
from gridsearch.classification._rows import add_rows, batches, squared_distances
from gridsearch.classification._svm import solve_gaussian
from gridsearch.classification._weights import ClassWeight
from gridsearch.classification.base import Calls, Classifier, Model, TrainingSet
from gridsearch.core.method import Positive


class RBFSVM(Classifier):
    """The C-SVM with the kernel exp(−gamma × squared distance), as ``SVC(kernel="rbf")``.

    Parameters
    ----------
    C : float, default=1.0
        The cost of a sample inside the margin.
    gamma : float, "scale" or "auto", default="scale"
        "scale" is 1 / (genes × the variance of all training values); "auto" is 1 / genes.
    class_weight : "balanced", "none" or dict, optional
        Multiplies ``C`` for each class.
    """

    citation: ClassVar[str] = "Cortes and Vapnik 1995, Machine Learning"
    cost: ClassVar[float] = 0.04

    C: Positive = 1.0
    gamma: Positive | Literal["scale", "auto"] = "scale"
    class_weight: ClassWeight = None

    def learn(self, genes: TrainingSet) -> Model:
        return self._learn(genes, [self.C])

    def decide(self, model: Model, X: np.ndarray) -> Calls:
        return _decide(model, X).of(0)

    @classmethod
    def solve_many(cls, settings: Sequence[Self], genes: TrainingSet, X: np.ndarray) -> Calls:
        def solve(group: Sequence[Self]) -> Calls:
            return _decide(group[0]._learn(genes, [setting.C for setting in group]), X)

        return in_groups(settings, attrgetter("gamma", "class_weight"), solve, order=attrgetter("C"))

    def _learn(self, genes: TrainingSet, costs: Sequence[float]) -> Model:
        gamma = self.gamma
        if isinstance(gamma, str):
            variance = float(genes.X.var()) if gamma == "scale" else 1.0
            gamma = 1 / (genes.X.shape[1] * variance) if variance else 1.0
        contests, supports = [], np.zeros(len(genes.y), bool)
        for rows, coefficients, intercepts in solve_gaussian(genes, float(gamma), costs, self.class_weight):
            used = coefficients.any(axis=0)
            supports[rows[used]] = True
            contests.append(
                {"rows": rows[used], "coefficients": coefficients.compress(used, 1), "intercepts": intercepts}
            )
        renumbered = supports.cumsum() - 1
        for contest in contests:
            contest["rows"] = renumbered[contest["rows"]]
        return {"supports": genes.X[supports], "gamma": gamma, "contests": contests, "n_classes": genes.n_classes}


def _decide(model: Model, X: np.ndarray) -> Calls:
    contests, parts = model["contests"], []
    for batch in batches(X, len(model["supports"])):
        closeness = np.exp(-model["gamma"] * squared_distances(model["supports"], batch))
        margins = np.zeros((len(contests[0]["intercepts"]), len(contests), len(batch)))
        for pair, contest in enumerate(contests):
            add_rows(closeness, contest["rows"], contest["coefficients"], margins, pair)
            margins[:, pair] += contest["intercepts"][:, None]
        parts.append(margins)
    return from_ovo(np.concatenate(parts, axis=2), model["n_classes"], draws_to_second=True)
