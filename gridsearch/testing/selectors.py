"""The contract that a sweep relies on in every selector. It needs no test runner."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import cloudpickle
import numpy as np

from gridsearch.selection.base import GeneCount, Selector

_N_SAMPLES = 48
_N_GENES = 60
_PLANTED = [7, 23, 41]


def check_selector(selector: Any, *, finds_signal: bool = True, unit_free: bool = True) -> None:
    """Check that a selector keeps the contract that a sweep relies on.

    Parameters
    ----------
    selector : name, table, class, estimator or scoring function
        Whatever an experiment accepts as a selector.
    finds_signal : bool, default=True
        Whether it must find genes that plainly differ between the classes. A baseline need not.
    unit_free : bool, default=True
        Whether it must choose the same genes when all values are multiplied by 0.001.

    Raises
    ------
    AssertionError
        If it does not, with the reason.

    Examples
    --------
    >>> check_selector(lambda X, y: np.ptp([X[y == code].mean(axis=0) for code in set(y)], axis=0))
    """
    built = Selector.build(selector)
    identity = json.dumps(built.identity())
    seeded = built.seeded(1)
    _require(not seeded.needs_seed, "it still has no seed after seeded()")
    for n_classes in (2, 3):
        X, y = _data(n_classes)
        lists = _check_repeats(seeded, X, y)
        _check_counts(seeded, X, y, lists)
        _check_constant_genes(seeded, X, y)
        if finds_signal:
            _require(set(lists[-1].tolist()) & set(_PLANTED), f"it misses all genes that mark {n_classes} classes")
        if unit_free:
            scaled = _choose(seeded, X * 0.001, y, _counts(seeded))
            _require(_same(scaled, lists), "its genes depend on the unit of X (if they should, pass unit_free=False)")
    _require(
        json.dumps(Selector.build(selector).identity()) == identity == json.dumps(built.identity()),
        "its identity changes with use, so stored results would never be found again",
    )


def _check_repeats(selector: Selector, X: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    """The same call gives the same lists: again, on another machine and beside other calls."""
    counts = _counts(selector)
    attributes = dict(vars(selector))
    lists = _choose(selector, X, y, counts)
    changed = [
        name for name, value in vars(selector).items() if name not in attributes or value is not attributes[name]
    ]
    _require(not changed, f"it sets attributes while choosing ({', '.join(changed)}), but threads share one instance")
    again = _choose(selector, X, y, counts)
    _require(_same(again, lists), "two equal calls differ: draw random numbers from a parameter random_state")
    try:
        sent = pickle.loads(cloudpickle.dumps(selector))
    except (TypeError, pickle.PicklingError) as error:
        raise AssertionError(f"The selector breaks the contract: it cannot be sent to a worker ({error}).") from error
    with ThreadPoolExecutor(2) as threads:
        same, _ = threads.map(lambda values: _choose(sent, values, y, counts), [X, X[:, ::-1]])
    _require(_same(same, lists), "a copy that serves two threads at once gives other genes")
    return lists


def _check_counts(selector: Selector, X: np.ndarray, y: np.ndarray, lists: list[np.ndarray]) -> None:
    for count, genes in zip(_counts(selector), lists, strict=True):
        alone = _choose(selector, X, y, [count])
        _require(_same(alone, [genes]), f"its list for the count {count} depends on the other counts asked")
    if selector.takes_count:
        _choose(selector, X[:, _PLANTED], y, [1, len(_PLANTED), 100])


def _check_constant_genes(selector: Selector, X: np.ndarray, y: np.ndarray) -> None:
    X = X.copy()
    X[:, 0] = 0.1
    X[:, -1] = 1000.0
    for genes in _choose(selector, X, y, _counts(selector)[-1:]):
        _require(not {0, _N_GENES - 1} & set(genes.tolist()), "it prefers a constant gene to one that varies")


def _choose(selector: Selector, X: np.ndarray, y: np.ndarray, counts: list[GeneCount]) -> list[np.ndarray]:
    values = X.copy()
    codes = y.copy()
    lists = selector.choose(values, codes, counts)
    _require(np.array_equal(values, X) and np.array_equal(codes, y), "it changes X or y, which others go on to use")
    _require(len(lists) == len(counts), "it does not give one list for each count")
    for count, genes in zip(counts, lists, strict=True):
        columns = set(genes.tolist()) & set(range(X.shape[1]))
        are_distinct = len(genes) > 0 and len(columns) == len(genes)
        _require(genes.dtype.kind == "i" and are_distinct, "it does not give distinct column numbers")
        _require(count == "auto" or len(genes) <= count, f"it gives {len(genes)} genes where {count} were asked")
    return lists


def _counts(selector: Selector) -> list[GeneCount]:
    auto: list[GeneCount] = ["auto"] if selector.has_own_count else []
    return [*auto, 2, 5] if selector.takes_count else auto


def _data(n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Positive, as expression is, with three genes that rise with the class."""
    random = np.random.default_rng(n_classes)
    y = random.permutation(_N_SAMPLES) % n_classes
    X = random.normal(10, 1, (_N_SAMPLES, _N_GENES))
    X[:, _PLANTED] += 3 * y[:, None]
    return X, y


def _same(lists: list[np.ndarray], others: list[np.ndarray]) -> bool:
    return all(np.array_equal(genes, other) for genes, other in zip(lists, others, strict=True))


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise AssertionError(f"The selector breaks the contract: {fault}.")
