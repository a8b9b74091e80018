"""Taking from each gene what the clinical model already says, so that genes are chosen for what they add."""

import numpy as np

from gridsearch.core.compiled import kernel

_RIDGE = 0.02  # share of the clinical score's variance; it tames the slopes where that score all but settles the class
_NO_SPREAD = 1e-12


def contrasts(evidence: np.ndarray) -> np.ndarray:
    """The clinical model's log odds of each later class against the first."""
    return np.ascontiguousarray(evidence[:, 1:] - evidence[:, :1])


def within_class_slopes(X: np.ndarray, rows: np.ndarray, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Scores × genes: the slopes of an analysis of covariance on these ``rows`` of ``X``, which have ``scores``."""
    deviations = scores.copy()
    for code in np.unique(y):
        deviations[y == code] -= scores[y == code].mean(axis=0)
    ridge = _RIDGE * len(y) * scores.var(axis=0).mean() + _NO_SPREAD
    projection = np.linalg.solve(deviations.T @ deviations + ridge * np.eye(scores.shape[1]), deviations.T)
    return _project(np.ascontiguousarray(projection), X, rows.astype(np.intp))


@kernel
def adjusted(X: np.ndarray, scores: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """``X - scores @ slopes``, each sample by itself."""
    result = X.copy()
    for row in range(len(X)):
        for score in range(len(slopes)):
            for gene in range(X.shape[1]):
                result[row, gene] -= scores[row, score] * slopes[score, gene]
    return result


@kernel
def _project(projection: np.ndarray, X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    slopes = np.zeros((len(projection), X.shape[1]))
    first = X[rows[0]]  # measured from it, a constant gene has a slope of exactly 0 and stays constant
    for position in range(len(rows)):
        values = X[rows[position]]
        for score in range(len(projection)):
            for gene in range(X.shape[1]):
                slopes[score, gene] += projection[score, position] * (values[gene] - first[gene])
    return slopes
