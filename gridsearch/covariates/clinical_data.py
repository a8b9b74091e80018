"""A dataset's covariates as the folds use them."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gridsearch.covariates.clinical_model import ClinicalModel
from gridsearch.data.loading.covariate_values import Covariates

_VERSION = 1  # raise it when a model with covariates would predict otherwise
_FITS_KEPT = 256  # a fold asks for its fit several times


class ClinicalFit(NamedTuple):
    """The clinical model of some training rows, and its evidence (samples × classes) for every row of the dataset."""

    model: ClinicalModel
    evidence: np.ndarray


@dataclass(frozen=True, eq=False)
class ClinicalData:
    """``covariates`` with the samples' ``groups``.

    Predictions take the classes to be equally common, unless ``follows_prevalence``, which suits plain accuracy.
    """

    covariates: Covariates
    groups: np.ndarray
    n_classes: int
    follows_prevalence: bool

    def identity(self) -> list[object]:
        """What results depend on, for content keys."""
        return [_VERSION, self.covariates.identity(), self.groups, self.follows_prevalence]

    def first_rows(self, count: int) -> "ClinicalData":
        """That of the first samples alone."""
        covariates = replace(self.covariates, values=self.covariates.values[:count])
        return replace(self, covariates=covariates, groups=self.groups[:count])

    def fit(self, rows: np.ndarray, y: np.ndarray) -> ClinicalFit:
        """Learn from these rows alone, whose class codes are ``y``."""
        return _fit(self, rows.astype(np.int64).tobytes(), y.astype(np.int64).tobytes())

    def weights(self, rows: np.ndarray) -> np.ndarray:
        """Each patient among these rows counts once, as repeats of one say nothing new of a covariate."""
        groups = self.groups[rows]
        return 1 / np.bincount(groups)[groups]

    def log_priors(self, model: ClinicalModel) -> np.ndarray:
        """What is added to the evidence before a class is predicted."""
        return model.log_priors if self.follows_prevalence else np.zeros(self.n_classes)


@lru_cache(_FITS_KEPT)
def _fit(data: ClinicalData, row_bytes: bytes, label_bytes: bytes) -> ClinicalFit:
    rows = np.frombuffer(row_bytes, np.int64)
    y = np.frombuffer(label_bytes, np.int64)
    values = data.covariates.values
    is_numeric = [not levels for levels in data.covariates.levels]
    model = ClinicalModel.fit(values[rows], is_numeric, y, data.n_classes, data.weights(rows))
    return ClinicalFit(model, model.evidence(values))
