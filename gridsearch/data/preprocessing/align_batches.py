"""Class-aware alignment: each gene is standardised in each batch as if the batch's classes were equal in size.

In batch b, a gene's value in class k is modelled as  location_b + deviation_b × (effect_k + noise),  with noise of
variance 1 and effects that sum to 0. A batch with the class shares π therefore has

    mean     = location_b + deviation_b × Σ π_k effect_k
    variance = deviation_b² × (1 + the variance of the effects under π)

which is solved for its location and deviation. A training batch's shares are known; a new batch's are estimated.
"""

import numpy as np

from gridsearch.data.preprocessing.base import BatchError, TrainingRows
from gridsearch.data.preprocessing.batches import BatchCorrection, BatchStep, Rescaling, replication

# Taking a batch of one class for the wrong one would misclassify all of it. Above each probability that it holds
# one class, this is the probability with which that class must be known.
_CERTAINTY_NEEDED = {0.7: 0.95, 0.9: 0.99}


class Aligned(BatchCorrection):
    """Fitted ``align_batches``."""

    name = "aligned"

    def correct_new(self, X: np.ndarray, batch: str) -> Rescaling:
        from gridsearch.data.preprocessing._signature import Signature

        signature = Signature(**(self.signature or {}))
        composition = signature.composition(X)
        needed = [certainty for likely, certainty in _CERTAINTY_NEEDED.items() if composition.one_class > likely]
        if composition.majority < max(needed, default=0.0):
            raise BatchError(
                f"{batch} seems to hold one class, and its values do not tell which: aligning it would split it "
                'into classes that are not there. Add samples of another class to it, or train with "ranks".'
            )
        return Rescaling(*signature.alignment(composition))


class AlignBatches(BatchStep):
    """Put each batch on the training scale, gene by gene, whatever its shares of the classes.

    Class effects are estimated within training batches, and only those that pass a false discovery rate of 5% are kept,
    so that a classifier cannot learn the batch from chance effects. A new batch's class shares come from the mixture of
    its scores on the 50 best genes, and from the way its mean profile leans. A batch that seems to hold one class is
    aligned as that class, or stops the run if its values do not tell which.
    """

    name = "align_batches"

    def correct_training(self, training: TrainingRows, batches: np.ndarray) -> BatchCorrection:
        from gridsearch.data.preprocessing._alignment import align_training

        centres, factors, offsets = align_training(
            training.matrix, training.rows, training.y, batches, replication(training)
        )
        return Aligned(centres=centres, factors=factors, offsets=offsets)
