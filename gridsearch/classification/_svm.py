"""The SVM solver: SMO for every cost, and an interior-point solve where that crawls. The data alone decide which."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gridsearch.classification._calls import class_pairs
from gridsearch.classification._interior import interior_point
from gridsearch.classification._rows import add_rows, squared_distances
from gridsearch.classification._shrinking import solve_in_rounds
from gridsearch.classification._smo import NOTHING, descend, row_cache
from gridsearch.classification._weights import ClassWeight, class_weights
from gridsearch.classification.base import TrainingSet
from gridsearch.core.errors import InputError

_LARGEST_SYSTEM = 600  # samples in a Gaussian SVM's interior-point solve


class ClassPair(NamedTuple):
    """One pair of classes: the ``n_first`` rows of the first and then those of the second, and their two weights."""

    rows: np.ndarray
    n_first: int
    weights: tuple[float, float]


def solve_linear(
    genes: TrainingSet, costs: Sequence[float], class_weight: ClassWeight
) -> tuple[np.ndarray, np.ndarray]:
    """Weights (costs × pairs of classes × genes) and intercepts (costs × pairs)."""
    X, n_pairs = genes.X, len(class_pairs(genes.n_classes))
    gram = genes.gram if _worth_a_matrix(X) else NOTHING
    weights, intercepts = np.zeros((len(costs), n_pairs, X.shape[1])), np.empty((len(costs), n_pairs))
    for pair, contest in enumerate(_contests(genes, class_weight)):
        size = min(X.shape[1], len(contest.rows))
        # SMO gets about the time that the interior-point solve would take.
        patience = (100 + size * (size + 20)) * (1 + len(contest.rows) // 1500)
        coefficients, found, stalled = _descend(X, gram, 0.0, contest, costs, patience)
        if stalled:
            # The weights themselves are solved for: summed from coefficients near a large C, they would cancel.
            A, centre, axes = _coordinates(X[contest.rows])
            for setting, solution, intercept in _finish(A, True, contest, costs, stalled):
                coefficients[setting] = 0
                weights[setting, pair] = own = solution[:-1] if axes is None else axes @ solution[:-1]
                found[setting] = intercept + solution[-1] - own @ centre
        add_rows(X, contest.rows, coefficients, weights, pair)
        intercepts[:, pair] = found
    return weights, intercepts


def solve_gaussian(
    genes: TrainingSet, gamma: float, costs: Sequence[float], class_weight: ClassWeight
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each pair of classes: its rows, coefficients (costs × rows) and intercepts."""
    X, matrix = genes.X, NOTHING
    if len(X) <= 200:  # with more, most rows of the matrix tend to go unused
        matrix = np.exp(-gamma * genes.shared("squared distances", lambda: squared_distances(X, X)))
    for contest in _contests(genes, class_weight):
        n = len(contest.rows)
        patience = 300 + n * n // 3 if n <= _LARGEST_SYSTEM else 4 * n + 2000
        coefficients, intercepts, stalled = _descend(X, matrix, gamma, contest, costs, patience)
        if n > _LARGEST_SYSTEM:
            for setting in stalled:
                cost, beta = costs[setting], coefficients[setting]
                intercepts[setting] = _solved(solve_in_rounds(X[contest.rows], gamma, *contest[1:], cost, beta), cost)
        elif stalled:
            own = np.exp(-gamma * squared_distances(X[contest.rows], X[contest.rows]))
            for setting, solution, intercept in _finish(own, False, contest, costs, stalled):
                coefficients[setting], intercepts[setting] = solution, intercept
        yield contest.rows, coefficients, intercepts


def _worth_a_matrix(X: np.ndarray) -> bool:
    """Whether one BLAS call for the whole Gram matrix beats computing just the rows that SMO visits."""
    return len(X) <= max(min(20 * X.shape[1], 1000), 4 * X.shape[1], 200)


def _contests(genes: TrainingSet, class_weight: ClassWeight) -> list[ClassPair]:
    if (name := f"contests under {class_weight}") not in genes.of_labels:
        members = [(genes.y == code).nonzero()[0] for code in range(genes.n_classes)]
        weights = class_weights(class_weight, genes).tolist()
        genes.of_labels[name] = [
            ClassPair(np.concatenate((members[a], members[b])), len(members[a]), (weights[a], weights[b]))
            for a, b in class_pairs(genes.n_classes)
        ]
    return genes.of_labels[name]


def _descend(
    X: np.ndarray, matrix: np.ndarray, gamma: float, contest: ClassPair, costs: Sequence[float], patience: int
) -> tuple[np.ndarray, np.ndarray, list[int]]:
    """SMO's coefficients and intercepts, and the settings that it gave up on after ``patience`` steps."""
    n = len(contest.rows)
    columns = NOTHING if len(matrix) else np.ascontiguousarray(X[contest.rows].T)
    coefficients, intercepts = np.empty((len(costs), n)), np.empty(len(costs))
    descend(
        columns,
        matrix,
        gamma,
        *contest,
        np.array(costs, float),
        patience,
        NOTHING,
        row_cache(n),
        coefficients,
        intercepts,
    )
    return coefficients, intercepts, np.isnan(intercepts).nonzero()[0].tolist()


def _coordinates(X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Centred genes × samples with a row of ones, and the centre. Genes that outnumber the samples get fewer axes."""
    centre = X.mean(axis=0)
    axes, values = np.linalg.qr((X - centre).T) if X.shape[1] > len(X) else (None, (X - centre).T)
    A = np.ones((len(values) + 1, len(X)))
    A[:-1] = values
    return A, centre, axes


def _finish(
    A: np.ndarray, in_genes: bool, contest: ClassPair, costs: Sequence[float], stalled: list[int]
) -> Iterator[tuple[int, np.ndarray, float]]:
    second = np.arange(len(contest.rows)) >= contest.n_first
    signs, weights = np.where(second, 1.0, -1.0), np.where(second, contest.weights[1], contest.weights[0])
    for setting in stalled:
        solution = np.empty(len(A))
        intercept = interior_point(A, in_genes, signs, costs[setting] * weights, solution)
        yield setting, solution, _solved(intercept, costs[setting])


def _solved(intercept: float, cost: float) -> float:
    if np.isnan(intercept):
        raise InputError(
            f"The SVM with C = {cost:g} cannot be solved to working precision on these values. "
            "Standardise the genes, take logarithms or lower C."
        )
    return intercept
