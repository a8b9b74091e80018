"""The SVM solver: SMO for every C, and an interior-point solve where that crawls. The data alone decide which."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gridsearch.classification._predictions import class_pairs
from gridsearch.classification._rows import add_rows, squared_distances
from gridsearch.classification._svm.interior_point import interior_point
from gridsearch.classification._svm.shrinking import solve_in_rounds
from gridsearch.classification._svm.smo import NOTHING, row_cache, smo
from gridsearch.classification._weights import ClassWeight, class_weights
from gridsearch.classification.base import TrainingSet
from gridsearch.core.compiled import kernel
from gridsearch.core.errors import InputError

_MAX_NEWTON_SYSTEM = 600  # samples in a Gaussian SVM's interior-point solve
ALWAYS_A_MATRIX = 200  # samples; with more, most rows of a Gaussian kernel matrix tend to go unused

# Beyond that, one BLAS call for the Gram matrix still beats computing the rows that SMO visits, up to:
_SAMPLES_PER_GENE = 4
_SAMPLES_PER_GENE_IF_SMALL = 20
_SMALL = 1000  # samples

LINEAR = 0.0  # the gamma that stands for a linear kernel


class ClassPair(NamedTuple):
    """One pair of classes: the ``n_first`` rows of the first and then those of the second, and their two weights."""

    rows: np.ndarray
    n_first: int
    weights: tuple[float, float]


def solve_linear(
    training: TrainingSet, costs: Sequence[float], class_weight: ClassWeight
) -> tuple[np.ndarray, np.ndarray]:
    """Weights (values of C × pairs of classes × genes) and intercepts (values of C × pairs)."""
    X = training.X
    pairs = weighted_class_pairs(training, class_weight)
    K = training.gram if _is_worth_a_gram_matrix(X) else NOTHING
    weights = np.zeros((len(costs), len(pairs), X.shape[1]))
    intercepts = np.empty((len(costs), len(pairs)))
    for index, pair in enumerate(pairs):
        beta, b, stalled = _run_smo(X, K, LINEAR, pair, costs, max_linear_steps(len(pair.rows), X.shape[1]))
        add_rows(X, pair.rows, beta, weights, index)
        intercepts[:, index] = b
        if stalled:
            weights[stalled, index], intercepts[stalled, index] = finish_linear(X, pair, costs, stalled)
    return weights, intercepts


def finish_linear(
    X: np.ndarray, pair: ClassPair, costs: Sequence[float], stalled: list[int]
) -> tuple[list[np.ndarray], list[float]]:
    """The weights and intercepts of the settings that SMO gave up on.

    The weights themselves are solved for: summed from coefficients near a large C, they would cancel.
    """
    A, centre, axes = _coordinates(X[pair.rows])
    weights = []
    intercepts = []
    for _, solution, intercept in _run_interior_point(A, True, pair, costs, stalled):
        w = solution[:-1] if axes is None else axes @ solution[:-1]
        weights.append(w)
        intercepts.append(intercept + solution[-1] - w @ centre)
    return weights, intercepts


def solve_gene_pairs(training: TrainingSet, gene_pairs: np.ndarray, C: float) -> tuple[np.ndarray, np.ndarray]:
    """``solve_linear`` for two classes on each pair of columns: weights (pairs × 2) and intercepts."""
    X = training.X
    if len(X) > ALWAYS_A_MATRIX:  # one compiled call for all would save little
        solved = [solve_linear(training.with_genes(X.take(pair, axis=1)), [C], None) for pair in gene_pairs]
        return np.array([w[0, 0] for w, _ in solved]), np.array([b[0, 0] for _, b in solved])
    ((rows, n_first, _),) = weighted_class_pairs(training, None)
    values = X[rows].T[gene_pairs].copy()  # pairs × 2 × samples
    weights = np.zeros((len(gene_pairs), 2))
    intercepts = np.empty(len(gene_pairs))
    _smo_on_each(values, n_first, C, max_linear_steps(len(X), 2), row_cache(len(X)), weights, intercepts)

    stalled = np.isnan(intercepts).nonzero()[0]
    if len(stalled):  # as in ``finish_linear``, but prepared for all pairs at once
        centres = values[stalled].mean(axis=2)
        coordinates = np.ones((len(stalled), 3, len(X)))
        coordinates[:, :2] = values[stalled] - centres[:, :, None]
        y = np.where(np.arange(len(X)) >= n_first, 1.0, -1.0)
        costs = np.full(len(X), float(C))
        solutions = np.empty((len(stalled), 3))
        b = np.array([interior_point(A, True, y, costs, out) for A, out in zip(coordinates, solutions, strict=True)])
        _check_solved(b.sum(), C)
        weights[stalled] = solutions[:, :2]
        intercepts[stalled] = b + solutions[:, 2] - (solutions[:, :2] * centres).sum(axis=1)
    return weights, intercepts


@kernel
def _smo_on_each(
    values: np.ndarray,
    n_first: int,
    C: float,
    max_steps: int,
    cache: np.ndarray,
    weights: np.ndarray,
    intercepts: np.ndarray,
) -> None:
    """One linear SVM for each of ``values``, genes × samples. An intercept is NaN where SMO gave up."""
    _, n_genes, n = values.shape
    nothing = np.empty((0, 0))
    rows = np.empty(n, np.int64)
    for t in range(n):
        rows[t] = t
    costs = np.empty(1)
    costs[0] = C
    K = np.empty((n, n))
    beta = np.empty((1, n))
    b = np.empty(1)
    for index in range(len(values)):
        np.dot(values[index].T, values[index], K)
        smo(nothing, K, LINEAR, rows, n_first, (1.0, 1.0), costs, max_steps, nothing, cache, beta, b)
        intercepts[index] = b[0]
        for gene in range(n_genes):
            for t in range(n):
                weights[index, gene] += beta[0, t] * values[index, gene, t]


def solve_gaussian(
    training: TrainingSet, gamma: float, costs: Sequence[float], class_weight: ClassWeight
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each pair of classes: its rows, coefficients (values of C × rows) and intercepts."""
    X = training.X
    K = NOTHING
    if len(X) <= ALWAYS_A_MATRIX:
        K = np.exp(-gamma * training.shared("squared distances", lambda: squared_distances(X, X)))
    for pair in weighted_class_pairs(training, class_weight):
        beta, b, stalled = _run_smo(X, K, gamma, pair, costs, _max_gaussian_steps(len(pair.rows)))
        if len(pair.rows) > _MAX_NEWTON_SYSTEM:
            for setting in stalled:
                C = costs[setting]
                b[setting] = solve_in_rounds(X[pair.rows], gamma, pair.n_first, pair.weights, C, beta[setting])
                _check_solved(b[setting], C)
        elif stalled:
            pair_kernel = np.exp(-gamma * squared_distances(X[pair.rows], X[pair.rows]))
            for setting, solution, intercept in _run_interior_point(pair_kernel, False, pair, costs, stalled):
                beta[setting] = solution
                b[setting] = intercept
        yield pair.rows, beta, b


def _is_worth_a_gram_matrix(X: np.ndarray) -> bool:
    n, n_genes = X.shape
    return n <= max(ALWAYS_A_MATRIX, _SAMPLES_PER_GENE * n_genes, min(_SAMPLES_PER_GENE_IF_SMALL * n_genes, _SMALL))


def max_linear_steps(n: int, n_genes: int) -> int:
    """The steps of SMO that take about as long as the interior-point solve, by a formula fitted to timings."""
    size = min(n_genes, n)
    return (100 + size * (size + 20)) * (1 + n // 1500)


def _max_gaussian_steps(n: int) -> int:
    """The same for a Gaussian kernel; with many samples, the steps after which most coefficients rest at a bound."""
    return 300 + n * n // 3 if n <= _MAX_NEWTON_SYSTEM else 4 * n + 2000


def weighted_class_pairs(training: TrainingSet, class_weight: ClassWeight) -> list[ClassPair]:
    name = f"class pairs under {class_weight}"
    if name not in training.label_cache:
        members = [(training.y == code).nonzero()[0] for code in range(training.n_classes)]
        weights = class_weights(class_weight, training).tolist()
        training.label_cache[name] = [
            ClassPair(np.concatenate((members[a], members[b])), len(members[a]), (weights[a], weights[b]))
            for a, b in class_pairs(training.n_classes)
        ]
    return training.label_cache[name]


def _run_smo(
    X: np.ndarray, K: np.ndarray, gamma: float, pair: ClassPair, costs: Sequence[float], max_steps: int
) -> tuple[np.ndarray, np.ndarray, list[int]]:
    """SMO's coefficients and intercepts, and the settings that it gave up on after ``max_steps``."""
    n = len(pair.rows)
    columns = NOTHING if len(K) else np.ascontiguousarray(X[pair.rows].T)
    beta = np.empty((len(costs), n))
    b = np.empty(len(costs))
    smo(columns, K, gamma, *pair, np.array(costs, float), max_steps, NOTHING, row_cache(n), beta, b)
    return beta, b, np.isnan(b).nonzero()[0].tolist()


def _coordinates(X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Centred genes × samples with a row of ones, and the centre. Genes that outnumber the samples get fewer axes."""
    centre = X.mean(axis=0)
    values = (X - centre).T
    axes = None
    if X.shape[1] > len(X):
        axes, values = np.linalg.qr(values)
    A = np.ones((len(values) + 1, len(X)))
    A[:-1] = values
    return A, centre, axes


def _run_interior_point(
    A: np.ndarray, in_genes: bool, pair: ClassPair, costs: Sequence[float], stalled: list[int]
) -> Iterator[tuple[int, np.ndarray, float]]:
    """Each stalled setting with its solution and intercept."""
    is_second = np.arange(len(pair.rows)) >= pair.n_first
    y = np.where(is_second, 1.0, -1.0)
    weights = np.where(is_second, pair.weights[1], pair.weights[0])
    for setting in stalled:
        solution = np.empty(len(A))
        intercept = interior_point(A, in_genes, y, costs[setting] * weights, solution)
        _check_solved(intercept, costs[setting])
        yield setting, solution, intercept


def _check_solved(intercept: float, C: float) -> None:
    if np.isnan(intercept):
        raise InputError(
            f"The SVM with C = {C:g} cannot be solved to working precision on these values. "
            "Standardise the genes, take logarithms or lower C."
        )
