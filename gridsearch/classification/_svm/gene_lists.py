"""Linear SVMs on several gene lists in one compiled call, where one solve is quicker than calling it from Python."""

from collections.abc import Sequence

import numpy as np

from gridsearch.classification._blocks import Blocks, block
from gridsearch.classification._rows import add_rows, fill_products
from gridsearch.classification._svm.smo import NOTHING, row_cache, smo
from gridsearch.classification._svm.solver import LINEAR, finish_linear, max_linear_steps, weighted_class_pairs
from gridsearch.classification._weights import ClassWeight
from gridsearch.classification.base import GeneLists
from gridsearch.core.compiled import kernel


def margins_on_lists(lists: GeneLists, costs: Sequence[float], class_weight: ClassWeight) -> np.ndarray:
    """The margins of ``solve_linear``'s models, as values of C × pairs of classes × the test samples of each list."""
    matrices = lists.training.matrices()
    values, bounds, n = lists.training
    grams = np.empty((len(matrices), n, n))
    for X, gram in zip(matrices, grams, strict=True):
        np.matmul(X, X.T, out=gram)

    pairs = weighted_class_pairs(lists.labels, class_weight)
    weights = Blocks.zeros(len(pairs) * len(costs), bounds)
    intercepts = np.empty((len(pairs), len(matrices), len(costs)))
    for index, pair in enumerate(pairs):
        size = len(pair.rows)
        max_steps = np.array([max_linear_steps(size, X.shape[1]) for X in matrices])
        room = (NOTHING, row_cache(size), np.empty((len(costs), size)))
        problem = (grams, *pair, np.array(costs, float), max_steps)
        _smo_on_lists(values, bounds, n, *problem, *room, weights.values, weights.n_rows, index, intercepts[index])

    is_stalled = np.isnan(intercepts)
    for index, number in np.argwhere(is_stalled.any(axis=2)).tolist():
        stalled = is_stalled[index, number].nonzero()[0].tolist()
        w, b = finish_linear(matrices[number], pairs[index], costs, stalled)
        weights.matrix(number)[index :: len(pairs)][stalled] = w
        intercepts[index, number, stalled] = b

    margins = np.empty((len(matrices), weights.n_rows, lists.test.n_rows))
    _products_on_lists(*weights, lists.test.values, lists.test.n_rows, margins)
    by_setting = margins.reshape(len(matrices), len(costs), len(pairs), -1).transpose(1, 2, 0, 3)
    return (by_setting + intercepts.transpose(2, 0, 1)[..., None]).reshape(len(costs), len(pairs), -1)


@kernel
def _smo_on_lists(
    values: np.ndarray,
    bounds: np.ndarray,
    n_rows: int,
    grams: np.ndarray,
    rows: np.ndarray,
    n_first: int,
    class_weights: tuple[float, float],
    costs: np.ndarray,
    max_steps: np.ndarray,
    nothing: np.ndarray,
    cache: np.ndarray,
    beta: np.ndarray,
    weights: np.ndarray,
    n_models: int,
    pair: int,
    intercepts: np.ndarray,
) -> None:
    """Solve one pair of classes on every list. The blocks of ``weights`` have a row for each value of C and pair."""
    for index in range(len(grams)):
        K = grams[index]
        b = intercepts[index]
        smo(nothing, K, LINEAR, rows, n_first, class_weights, costs, max_steps[index], nothing, cache, beta, b)
        sums = block(weights, bounds, n_models, index).reshape((len(costs), n_models // len(costs), -1))
        add_rows(block(values, bounds, n_rows, index), rows, beta, sums, pair)


@kernel
def _products_on_lists(
    weights: np.ndarray, bounds: np.ndarray, n_models: int, test: np.ndarray, n_test: int, products: np.ndarray
) -> None:
    for index in range(len(products)):
        fill_products(block(weights, bounds, n_models, index), block(test, bounds, n_test, index), products[index])
