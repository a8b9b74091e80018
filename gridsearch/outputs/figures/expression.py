"""Tables made from the expression values. They describe all samples together, and are no part of any score."""

import numpy as np
import pandas as pd
from scipy.linalg import eigh

from gridsearch.core.moments import class_moments
from gridsearch.outputs.figures.context import FigureContext

MOST_VARIED = 1000  # genes in the PCA
MOST_ROWS = 50  # genes in the heat map


def components(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The samples on the first two principal components of the most varied genes, and those components' shares."""
    spread = class_moments(X, np.zeros(len(X), np.int64)).squares[0]
    X = X[:, np.argsort(-spread, kind="stable")[:MOST_VARIED]]
    X = X - X.mean(axis=0)
    X = np.pad(X, ((0, 0), (0, max(2 - X.shape[1], 0))))
    wide = len(X) <= X.shape[1]
    products = X @ X.T if wide else X.T @ X
    squares, vectors = eigh(products, subset_by_index=[len(products) - 2, len(products) - 1])
    squares, vectors = np.maximum(squares[::-1], 0), vectors[:, ::-1]
    points = vectors * np.sqrt(squares) if wide else X @ vectors
    signs = np.sign(points[np.abs(points).argmax(axis=0), [0, 1]])  # else up to the linear algebra library
    return points * signs, squares / (np.trace(products) or 1)


def pca(subject: FigureContext) -> tuple[pd.DataFrame, np.ndarray]:
    assert subject.expression
    data, (points, shares) = subject.data, components(subject.expression[0])
    batches = {} if data.batches is None else {"batch": data.batches}
    about = {"sample": data.samples, "label": data.y, **batches}
    return pd.DataFrame({**about, "PC1": points[:, 0], "PC2": points[:, 1]}), shares


def panel_values(subject: FigureContext) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The panel's genes by direction, and their z-scores: a row for each sample, by class, and a column for each."""
    assert subject.expression and subject.panel is not None
    data, (X, kept) = subject.data, subject.expression
    panel = subject.panel[subject.panel["higher_in"] != ""].head(MOST_ROWS).sort_values("higher_in", kind="stable")
    order = np.argsort(data.codes, kind="stable")
    values = X[np.ix_(order, pd.Index(data.gene_ids(kept)).get_indexer(panel["gene"]))]
    z = (values - values.mean(axis=0)) / np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), np.inf)
    about = pd.DataFrame({"sample": data.samples[order], "label": data.y[order]})
    return panel, pd.concat([about, pd.DataFrame(z.round(4), columns=panel["gene"].to_numpy())], axis=1)
