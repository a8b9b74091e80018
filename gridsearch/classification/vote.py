"""An ensemble of classifiers."""

import copy
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from gridsearch.classification._calls import from_probabilities
from gridsearch.classification._scaling import rescale, standardised
from gridsearch.classification.base import Calls, Classifier, Model, TrainingSet
from gridsearch.core.errors import InputError
from gridsearch.core.estimators import isolated
from gridsearch.core.keys import seed_from
from gridsearch.core.schema import located


class Vote(Classifier):
    """The class that most members call, the first on ties. Scores are shares of the votes.

    If only some members take unstandardised values, the ensemble takes those and standardises them for the others.

    Parameters
    ----------
    members : list, default=("linear_svm", "knn", "weighted_voting")
        Names, tables such as ``{"use": "knn", "k": 5}``, or estimators.
    """

    cost: ClassVar[float] = 0.3
    list_parameters: ClassVar[tuple[str, ...]] = ("members",)

    members: Any = ("linear_svm", "knn", "weighted_voting")

    @property
    def gives_probabilities(self) -> bool:
        return True

    @property
    def wants_scaling(self) -> bool:
        return all(member.wants_scaling for member in self._built())

    @property
    def needs_seed(self) -> bool:
        return any(member.needs_seed for member in self._built())

    def seeded(self, seed: int) -> Self:
        return self._of([member.seeded(seed_from(seed, place)) for place, member in enumerate(self._built())])

    def checked(self) -> Self:
        members = self._built()
        with located("members"):
            return self._of([member.checked() for member in members])

    def parameters(self) -> dict[str, Any]:
        return {"members": self._built()}

    def learn(self, genes: TrainingSet) -> Model:
        members = self._built()
        if len({member.wants_scaling for member in members}) == 1:
            return {
                "members": [member.learn(isolated(member, genes)) for member in members],
                "n_classes": genes.n_classes,
            }
        scaled, scaling = standardised(genes)
        models = [member.learn(isolated(member, scaled if member.wants_scaling else genes)) for member in members]
        return {"members": models, "n_classes": genes.n_classes, "scaling": scaling}

    def decide(self, model: Model, X: np.ndarray) -> Calls:
        scaled = rescale(model["scaling"], X) if "scaling" in model else X
        votes = np.zeros((len(X), model["n_classes"]))
        for member, learned in zip(self._built(), model["members"], strict=True):
            values = isolated(member, scaled if member.wants_scaling else X)
            votes[np.arange(len(X)), member.decide(learned, values).labels] += 1
        return from_probabilities(votes / len(model["members"]))

    def _built(self) -> list[Classifier]:
        if isinstance(self.members, str) or not isinstance(self.members, Sequence) or not self.members:
            raise InputError(
                'members should list one classifier or more, as in members = ["linear_svm", "knn", "dlda"].'
            )
        with located("members"):
            return [given if isinstance(given, Classifier) else Classifier.build(given) for given in self.members]

    def _of(self, members: list[Classifier]) -> Self:
        twin = copy.copy(self)
        twin.members = members
        return twin
