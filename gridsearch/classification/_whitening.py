"""Coordinates in which the Euclidean distance is Mahalanobis's, with no genes × genes matrix."""

import numpy as np

from gridsearch.classification._rows import products
from gridsearch.classification.base import Model, TrainingSet


def whitening(genes: TrainingSet) -> Model:
    """The inverse square root of the covariance within classes, shrunk as Ledoit and Wolf (2004) do.

    It is ``scale`` in every direction, plus ``stretch`` along each of the ``axes`` that the training rows span.
    """
    residuals = genes.X - genes.moments.means[genes.y]
    n, n_genes = residuals.shape
    by_genes = n_genes <= n
    variances, vectors = np.linalg.eigh((residuals.T @ residuals if by_genes else residuals @ residuals.T) / n)
    spanned = variances > 1e-12 * max(variances[-1], 0)
    variances, vectors = variances[spanned], vectors[:, spanned]
    if not spanned.any():
        return {"scale": 1.0, "axes": np.zeros((1, n_genes)), "stretch": np.zeros(1)}
    axes = vectors.T if by_genes else vectors.T @ residuals / np.sqrt(n * variances)[:, None]
    mean, squares = variances.sum() / n_genes, variances @ variances
    spread = squares - n_genes * mean**2
    noise = (np.mean((residuals**2).sum(axis=1) ** 2) - squares) / n
    shrinkage = max(noise / spread, 1e-9) if noise < spread and spread > 0 else 1.0
    scale = float(shrinkage * mean) ** -0.5
    stretch = ((1 - shrinkage) * variances + shrinkage * mean) ** -0.5 - scale
    return {"scale": scale, "axes": np.ascontiguousarray(axes), "stretch": stretch}


def whiten(model: Model, X: np.ndarray) -> np.ndarray:
    return model["scale"] * X + products(products(X, model["axes"]) * model["stretch"], model["axes"].T)
