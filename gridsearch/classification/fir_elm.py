"""The extreme learning machine whose hidden layer is a finite impulse response filter."""

from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from gridsearch.classification._linear import LinearModel
from gridsearch.classification.base import Calls, Classifier, TrainingSet
from gridsearch.core.errors import InputError
from gridsearch.core.method import Count, Positive

_RANK_TOLERANCE = 1e-14  # of the largest variance; smaller ones are rounding error


class FIRELM(Classifier):
    """After Lee et al. (2013): the genes, in their order, pass through a filter; ridge regression reads the result.

    There is one linear hidden node per gene. Its input weights are the taps of a Hamming-windowed sinc, centred on
    that gene. The output weights are fitted to targets of ±1 for each class, with an unpenalised intercept.

    Parameters
    ----------
    C : float, default=1.0
        One over the ridge penalty.
    taps : int, default=5
        The filter's length, an odd number. With 1 there is no filter.
    cutoff : float, default=0.4
        Where the pass band ends, as a share of the Nyquist frequency.
    band : {"low", "high"}, default="low"
        Which side of the cutoff passes.

    Notes
    -----
    The genes are in the order of the dataset's columns, with zeros past the ends. It draws no random numbers and does
    not search for the filter: put ``cutoff`` and ``band`` in the grid.
    """

    citation: ClassVar[str] = "Lee et al. 2013, Neural Computing and Applications"
    cost: ClassVar[float] = 0.15
    model_type = LinearModel

    C: Positive = 1.0
    taps: Count = 5
    cutoff: Annotated[float, Field(gt=0, lt=1)] = 0.4
    band: Literal["low", "high"] = "low"

    def checked(self) -> Self:
        twin = super().checked()
        if twin.taps % 2 == 0:
            raise InputError(f"taps = {twin.taps} is not valid: it should be odd, so that the filter has a centre.")
        return twin

    def learn(self, training: TrainingSet) -> LinearModel:
        taps = self._taps()
        name = f"filtered {self.taps} {self.cutoff} {self.band}"
        centre, axes, variances, loadings = training.shared(name, lambda: _decompose(training, taps))
        outputs = (loadings / (variances + 1 / self.C)) @ axes
        # The hidden nodes are linear and the taps symmetric, so both layers fold into one weight per gene.
        weights = _filtered(outputs, taps)
        mean_targets = 2 * training.sizes / len(training.y) - 1
        return LinearModel(weights, mean_targets - weights @ centre)

    def decide(self, model: LinearModel, X: np.ndarray) -> Calls:
        outputs = model.margins(X)
        if outputs.shape[1] == 2:
            return Calls((outputs[:, 1] > 0).astype(np.int64), outputs[:, 1])
        return Calls(outputs.argmax(axis=1), outputs)

    def _taps(self) -> np.ndarray:
        offsets = np.arange(self.taps) - self.taps // 2
        taps = self.cutoff * np.sinc(self.cutoff * offsets)
        if self.band == "high":
            taps = (offsets == 0) - taps
        taps *= np.hamming(self.taps)
        pass_band_gain = taps.sum() if self.band == "low" else taps @ (-1.0) ** offsets
        return taps / pass_band_gain


def _filtered(X: np.ndarray, taps: np.ndarray) -> np.ndarray:
    from scipy.ndimage import correlate1d

    return correlate1d(X, taps, axis=1, mode="constant")


def _decompose(training: TrainingSet, taps: np.ndarray) -> tuple[np.ndarray, ...]:
    """The genes' means, and the ridge solution for any penalty λ as ``loadings / (variances + λ) @ axes``."""
    centre = training.X.mean(axis=0)
    hidden = _filtered(training.X - centre, taps)
    targets = 2 * (np.eye(training.n_classes)[training.y] - training.sizes / len(training.y)).T
    by_genes = hidden.shape[1] <= len(hidden)
    variances, vectors = np.linalg.eigh(hidden.T @ hidden if by_genes else hidden @ hidden.T)
    spanned = variances > _RANK_TOLERANCE * max(variances[-1], 0)
    variances = variances[spanned]
    vectors = vectors[:, spanned]
    if by_genes:
        return centre, vectors.T, variances, targets @ hidden @ vectors
    return centre, vectors.T @ hidden, variances, targets @ vectors
