"""An ensemble of classifiers."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from gridsearch.classification._model import Model, check_fit, stored
from gridsearch.classification._predictions import from_probabilities
from gridsearch.classification._scaling import Scaling
from gridsearch.classification.base import Calls, Classifier, TrainingSet
from gridsearch.core.errors import InputError
from gridsearch.core.estimators import isolated
from gridsearch.core.keys import seed_from
from gridsearch.core.schema import located


@dataclass(eq=False)
class VoteModel(Model):
    """The members' models, which each member validates, and the scaling for those that want one."""

    members: list[Any] = stored("members")
    n_classes: int = stored("n_classes")
    scaling: Scaling | None = stored("scaling", Scaling, default=None)

    def validate(self, n_genes: int, n_classes: int) -> None:
        check_fit(self.n_classes == n_classes)
        if self.scaling is not None:
            self.scaling.validate(n_genes, n_classes)


class Vote(Classifier):
    """The class that most members predict, the first on ties. Scores are shares of the votes.

    If only some members take unstandardised values, the ensemble takes those and standardises them for the others.

    Parameters
    ----------
    members : list, default=("linear_svm", "knn", "weighted_voting")
        Names, tables such as ``{"use": "knn", "k": 5}``, or estimators.

    Notes
    -----
    A member has one value for each parameter. Members are standardised as described even under ``scale = false``.
    """

    cost: ClassVar[float] = 0.3
    model_type = VoteModel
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
        members = [member.seeded(seed_from(seed, index)) for index, member in enumerate(self._built())]
        return self._with_members(members)

    def checked(self) -> Self:
        members = self._built()
        with located("members"):
            return self._with_members([member.checked() for member in members])

    def parameters(self) -> dict[str, Any]:
        return {"members": self._built()}

    def learn(self, training: TrainingSet) -> VoteModel:
        members = self._built()
        scaling = None
        scaled = training
        if len({member.wants_scaling for member in members}) > 1:
            scaling = Scaling.from_training(training)
            scaled = training.with_genes(scaling.apply(training.X))
        models = [member.learn(isolated(member, scaled if member.wants_scaling else training)) for member in members]
        return VoteModel(models, training.n_classes, scaling)

    def decide(self, model: VoteModel, X: np.ndarray) -> Calls:
        scaled = X if model.scaling is None else model.scaling.apply(X)
        votes = np.zeros((len(X), model.n_classes))
        for member, learned in zip(self._built(), model.members, strict=True):
            values = isolated(member, scaled if member.wants_scaling else X)
            votes[np.arange(len(X)), member.decide(learned, values).labels] += 1
        return from_probabilities(votes / len(model.members))

    def export_model(self, model: VoteModel) -> dict[str, Any]:
        members = zip(self._built(), model.members, strict=True)
        return replace(model, members=[member.export_model(learned) for member, learned in members]).to_plain()

    def restore_model(self, plain: Any, n_genes: int, n_classes: int) -> VoteModel:
        model = super().restore_model(plain, n_genes, n_classes)
        members = zip(self._built(), model.members, strict=True)
        return replace(model, members=[member.restore_model(part, n_genes, n_classes) for member, part in members])

    def _built(self) -> list[Classifier]:
        if isinstance(self.members, str) or not isinstance(self.members, Sequence) or not self.members:
            raise InputError(
                'members should list one classifier or more, as in members = ["linear_svm", "knn", "dlda"].'
            )
        with located("members"):
            return [given if isinstance(given, Classifier) else Classifier.build(given) for given in self.members]

    def _with_members(self, members: list[Classifier]) -> Self:
        twin = copy.copy(self)
        twin.members = members
        return twin
