"""Penalised logistic regression."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, ClassVar, Self

import numpy as np

from gridsearch.classification._elastic_net.path import Solution, solve_path
from gridsearch.classification._linear import LinearModel
from gridsearch.classification._model import stored
from gridsearch.classification._predictions import class_margins, from_log_odds, in_groups
from gridsearch.classification._weights import ClassWeight, class_weights
from gridsearch.classification.base import Calls, Classifier, TrainingSet, UsedGenes
from gridsearch.core.fingerprint import release_of
from gridsearch.core.method import Count, Fraction, Positive, Seed


@dataclass(eq=False)
class LogisticModel(LinearModel):
    """Log odds: one row for each class, or with two classes one row, for the second."""

    n_iter: int = stored("n_iter")

    def validate(self, n_genes: int, n_classes: int) -> None:
        super().validate(n_genes, 1 if n_classes == 2 else n_classes)


class Logistic(Classifier):
    """Logistic regression with a ridge, lasso or elastic-net penalty; multinomial for several classes.

    It minimises the objective of scikit-learn's ``LogisticRegression``. That is glmnet's with ``alpha = l1_ratio`` and
    ``lambda = 1 / (C * n)``, where n is the summed weight of the samples.

    Parameters
    ----------
    C : float, default=1.0
        One over the penalty.
    l1_ratio : float, default=0.0
        0 is ridge, 1 is lasso, and between them lies the elastic net.
    class_weight : "balanced", "none" or dict, optional
        Weighs each class's samples.
    max_iter : int, default=1000
        The most Newton steps of one solve, which takes about five.
    random_state : int, optional
        Has no effect on the fit.

    Notes
    -----
    All values of ``C`` are solved together by proximal Newton steps, until the conditions for the optimum hold to 10⁻⁵
    of the penalty. Every solve starts from one fixed ladder of ``C``, so no result depends on the rest of the grid.
    Where ``C`` is so small that no gene is left, a run predicts the classes' weighted shares, counts as a baseline, and
    makes no panel.

    Examples
    --------
    >>> X = [[0.0, 1.0], [0.2, 0.0], [2.0, 0.0], [2.2, 1.0]]
    >>> Logistic(C=2, l1_ratio=1).fit(X, [0, 0, 1, 1]).model_.weights.round(1).tolist()
    [[1.9, 0.0]]
    """

    citation: ClassVar[str] = "Zou and Hastie 2005, Journal of the Royal Statistical Society B"
    cost: ClassVar[float] = 0.15
    model_type = LogisticModel

    C: Positive = 1.0
    l1_ratio: Fraction = 0.0
    class_weight: ClassWeight = None
    max_iter: Count = 1000
    random_state: Seed = None

    @property
    def gives_probabilities(self) -> bool:
        return True

    @property
    def is_sparse(self) -> bool:
        return self.l1_ratio > 0

    @property
    def n_iter_(self) -> int:
        """The Newton steps of the last solve. As many as ``max_iter`` means that it had not converged."""
        return self.model_.n_iter

    # Stored results are found by these two, which are those of scikit-learn's solvers for the same objective.

    @property
    def needs_seed(self) -> bool:
        return self.l1_ratio > 0 and super().needs_seed

    def identity(self) -> Any:
        return [*super().identity(), f"sklearn.LogisticRegression@{release_of('sklearn')}"]

    def learn(self, training: TrainingSet) -> LogisticModel:
        (solution,) = self._path([self.C], training)
        weights = np.zeros((len(solution.weights), training.X.shape[1]))
        weights[:, solution.genes] = solution.weights
        return LogisticModel(weights, solution.intercepts, max(solution.n_steps, 1))

    def decide(self, model: LogisticModel, X: np.ndarray) -> Calls:
        return from_log_odds(_log_odds(self._solution(model), X))

    @classmethod
    def solve_many(cls, settings: Sequence[Self], training: TrainingSet, X: np.ndarray) -> Calls:
        return cls.solve_sparse(settings, training, X)[0]

    @classmethod
    def solve_sparse(cls, settings: Sequence[Self], training: TrainingSet, X: np.ndarray) -> tuple[Calls, UsedGenes]:
        used_genes: dict[Logistic, np.ndarray] = {}

        def solve(group: Sequence[Self]) -> Calls:
            log_odds = []
            for setting, solution in zip(group, group[0]._path([each.C for each in group], training), strict=True):
                log_odds.append(_log_odds(solution, X))
                if setting.is_sparse:
                    used_genes[setting] = _by_weight(solution)
            return from_log_odds(np.array(log_odds))

        shared = attrgetter("l1_ratio", "class_weight", "max_iter")
        predictions = in_groups(settings, shared, solve, order=attrgetter("C"))
        return predictions, [used_genes.get(setting) for setting in settings]

    def pruned(self, model: LogisticModel) -> tuple[np.ndarray, LogisticModel]:
        solution = self._solution(model)
        return _by_weight(solution), replace(model, weights=solution.weights)

    def _solution(self, model: LogisticModel) -> Solution:
        genes = np.flatnonzero(model.weights.any(axis=0)) if self.is_sparse else np.arange(model.weights.shape[1])
        return Solution(genes, model.weights.take(genes, axis=1), model.intercepts, model.n_iter)

    def _path(self, costs: Sequence[float], training: TrainingSet) -> Iterator[Solution]:
        return solve_path(training, costs, self.l1_ratio, class_weights(self.class_weight, training), self.max_iter)


def _log_odds(solution: Solution, X: np.ndarray) -> np.ndarray:
    """Summed over the solution's genes alone, so that genes without a weight change no bit."""
    values = X if len(solution.genes) == X.shape[1] else X.take(solution.genes, axis=1)
    return class_margins(solution.weights, solution.intercepts, values)


def _by_weight(solution: Solution) -> np.ndarray:
    """The genes, from the largest weight in any class down."""
    return solution.genes[(-np.abs(solution.weights).max(axis=0)).argsort(kind="stable")]
