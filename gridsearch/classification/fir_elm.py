"""The extreme learning machine whose hidden layer is a finite impulse response filter."""

from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from gridsearch.classification._calls import class_margins
from gridsearch.classification.base import Calls, Classifier, Model, TrainingSet
from gridsearch.core.errors import InputError
from gridsearch.core.method import Count, Positive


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
    """

    citation: ClassVar[str] = "Lee et al. 2013, Neural Computing and Applications"
    cost: ClassVar[float] = 0.15

    C: Positive = 1.0
    taps: Count = 5
    cutoff: Annotated[float, Field(gt=0, lt=1)] = 0.4
    band: Literal["low", "high"] = "low"

    def checked(self) -> Self:
        twin = super().checked()
        if twin.taps % 2 == 0:
            raise InputError(f"taps = {twin.taps} is not valid: it should be odd, so that the filter has a centre.")
        return twin

    def learn(self, genes: TrainingSet) -> Model:
        taps = self._taps()
        name = f"filtered {self.taps} {self.cutoff} {self.band}"
        centre, axes, variances, loadings = genes.shared(name, lambda: _decompose(genes, taps))
        outputs = (loadings / (variances + 1 / self.C)) @ axes
        # The hidden nodes are linear and the taps symmetric, so both layers fold into one weight per gene.
        weights = _filtered(outputs, taps)
        return {"weights": weights, "intercepts": 2 * genes.sizes / len(genes.y) - 1 - weights @ centre}

    def decide(self, model: Model, X: np.ndarray) -> Calls:
        outputs = class_margins(model["weights"], model["intercepts"], X)
        if outputs.shape[1] == 2:
            return Calls((outputs[:, 1] > 0).astype(np.int64), outputs[:, 1])
        return Calls(outputs.argmax(axis=1), outputs)

    def _taps(self) -> np.ndarray:
        offsets = np.arange(self.taps) - self.taps // 2
        taps = self.cutoff * np.sinc(self.cutoff * offsets)
        if self.band == "high":
            taps = (offsets == 0) - taps
        taps *= np.hamming(self.taps)
        return taps / (taps.sum() if self.band == "low" else taps @ (-1.0) ** offsets)  # a gain of 1 in the pass band


def _filtered(X: np.ndarray, taps: np.ndarray) -> np.ndarray:
    from scipy.ndimage import correlate1d

    return correlate1d(X, taps, axis=1, mode="constant")


def _decompose(genes: TrainingSet, taps: np.ndarray) -> tuple[np.ndarray, ...]:
    """The genes' means, and the ridge solution for any penalty λ as ``loadings / (variances + λ) @ axes``."""
    centre = genes.X.mean(axis=0)
    hidden = _filtered(genes.X - centre, taps)
    targets = 2 * (np.eye(genes.n_classes)[genes.y] - genes.sizes / len(genes.y)).T
    by_genes = hidden.shape[1] <= len(hidden)
    variances, vectors = np.linalg.eigh(hidden.T @ hidden if by_genes else hidden @ hidden.T)
    spanned = variances > 1e-14 * max(variances[-1], 0)
    variances, vectors = variances[spanned], vectors[:, spanned]
    if by_genes:
        return centre, vectors.T, variances, targets @ hidden @ vectors
    return centre, vectors.T @ hidden, variances, targets @ vectors
