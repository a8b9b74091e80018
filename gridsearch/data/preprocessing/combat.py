"""ComBat (Johnson, Li and Rabinovic 2007), with new batches added on as by Hornung et al. (2017)."""

import numpy as np

from gridsearch.data.preprocessing.base import Array, BatchError, TrainingRows
from gridsearch.data.preprocessing.batches import BatchCorrection, BatchStep, Rescaling

_LIKELY = 0.75  # a probability


class ComBatAddOn(BatchCorrection):
    """Fitted ``combat``. ``centres`` and ``deviations`` are the training data's grand means and pooled deviations."""

    name = "combat_add_on"
    deviations: Array

    def correct_new(self, X: np.ndarray, batch: str) -> Rescaling:
        from gridsearch.data.preprocessing._empirical_bayes import correct_new
        from gridsearch.data.preprocessing._signature import Signature

        if Signature(**(self.signature or {})).composition(X).one_class > _LIKELY:
            raise BatchError(
                f"{batch} seems to hold one class, or nearly, and combat would split it into classes that are not "
                'there. Add samples of another class to it, or train with "align_batches" or "ranks".'
            )
        return Rescaling(*correct_new(X, self.centres, self.deviations))


class ComBat(BatchStep):
    """Remove batch effects by empirical Bayes, as sva::ComBat; a new batch leaves the training data unchanged.

    It has no covariates (Johnson et al. 2007), and adds new batches on (Hornung et al. 2017). It stops where a new
    batch seems to hold one class.
    """

    name = "combat"

    def correct_training(self, training: TrainingRows, batches: np.ndarray) -> BatchCorrection:
        from gridsearch.data.preprocessing._empirical_bayes import correct_training

        centres, deviations, factors, offsets = correct_training(training.matrix, training.rows, batches)
        return ComBatAddOn(centres=centres, deviations=deviations, factors=factors, offsets=offsets)
