"""The clinical side of a panel: its covariates, and how they join each member's score."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gridsearch.classification._model import check_shape
from gridsearch.classification.base import Calls
from gridsearch.core.errors import InputError
from gridsearch.core.text import counted, listing
from gridsearch.covariates import adjustment
from gridsearch.covariates.clinical_data import ClinicalData
from gridsearch.covariates.clinical_model import ClinicalModel
from gridsearch.covariates.stacking import stacked
from gridsearch.data import column_names
from gridsearch.data.dataset import Dataset
from gridsearch.data.loading.covariate_values import Covariates
from gridsearch.metrics.calibration import Calibration

_NAMES_SHOWN = 5


@dataclass(frozen=True, eq=False)
class PanelCovariates:
    """The covariates' ``names``, ``levels`` and ``ranges`` in training, and the clinical ``model`` on them."""

    names: list[str]
    levels: list[list[str]]
    ranges: np.ndarray
    model: ClinicalModel

    @classmethod
    def from_training(cls, clinical: ClinicalData, y: np.ndarray) -> "PanelCovariates":
        covariates = clinical.covariates
        return cls(covariates.names, covariates.levels, covariates.ranges(), clinical.fit(np.arange(len(y)), y).model)

    def evidence(self, new: Dataset) -> tuple[np.ndarray, list[str]]:
        """The clinical model's evidence for new samples, and warnings. Raises ``InputError`` if they lack a column."""
        columns = [column_names.find(name, new.sheet.columns) for name in self.names]
        absent = [name for name, column in zip(self.names, columns, strict=True) if column is None]
        if absent:
            raise InputError(
                f"The data lacks {len(absent)} of the panel's {counted(len(self.names), 'covariate')}: "
                f"{listing(absent, len(absent))}. Add them as columns of the table, or of a sheet given as `samples`."
            )
        sheet = new.sheet[columns].set_axis(self.names, axis=1)
        covariates = Covariates.with_levels(sheet, self.levels)
        cautions = [f"In the new data, {text}" for text in covariates.surprises(sheet, self.ranges)]
        for name, is_missing in zip(self.names, np.isnan(covariates.values).T, strict=True):
            if is_missing.any() and not is_missing.all():
                cautions.append(
                    f"The covariate '{name}' is missing for {counted(int(is_missing.sum()), 'sample')} "
                    f"({listing(new.samples[is_missing], _NAMES_SHOWN)}), and is filled in from the training samples."
                )
        return self.model.evidence(covariates.values), cautions

    def to_plain(self) -> dict[str, Any]:
        return {"names": self.names, "levels": self.levels, "ranges": self.ranges, "model": self.model.to_plain()}

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any], n_classes: int) -> "PanelCovariates":
        """The inverse of ``to_plain``. Raises ``ValueError`` or ``KeyError`` unless the parts fit each other."""
        model = ClinicalModel.from_plain(plain["model"])
        model.validate(len(plain["names"]), n_classes)
        check_shape(plain["ranges"], len(plain["levels"]), 2)
        check_shape(plain["ranges"], len(plain["names"]), 2)
        return cls(plain["names"], plain["levels"], plain["ranges"], model)


@dataclass(frozen=True, eq=False)
class Stacking:
    """What a branch with covariates does around its members.

    ``slopes`` adjust the features for the clinical model, and ``gene_weights`` add each member's score to that model's.
    """

    slopes: np.ndarray
    gene_weights: Calibration

    def adjusted(self, values: np.ndarray, evidence: np.ndarray) -> np.ndarray:
        """The features, which are the first columns of ``values``, as the members take them."""
        features = np.ascontiguousarray(values[:, : self.slopes.shape[1]])
        return adjustment.adjusted(features, adjustment.contrasts(evidence), self.slopes)

    def combined(self, predictions: Calls, evidence: np.ndarray) -> Calls:
        """The members' predictions with the covariates, from those on the genes."""
        return stacked(self.gene_weights, predictions.scores.astype(float), evidence)

    def to_plain(self) -> dict[str, Any]:
        weights = self.gene_weights
        return {
            "slopes": self.slopes,
            "weights": weights.slopes,
            "intercepts": weights.intercepts,
            "of_shares": weights.of_shares,
        }

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any], n_features: int, n_members: int, n_classes: int) -> "Stacking":
        """The inverse of ``to_plain``. Raises ``ValueError`` or ``KeyError`` unless the parts fit each other."""
        check_shape(plain["slopes"], n_classes - 1, n_features)
        check_shape(plain["weights"], n_members)
        check_shape(plain["intercepts"], n_members, n_classes)
        check_shape(plain["of_shares"], n_members)
        return cls(plain["slopes"], Calibration(plain["weights"], plain["intercepts"], plain["of_shares"]))
