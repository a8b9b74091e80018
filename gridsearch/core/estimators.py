"""Tell built-in methods from other estimators, which get copies of the data, and seeds."""

import copy
import inspect
from collections.abc import Collection
from functools import partial
from typing import Any, TypeVar

Data = TypeVar("Data")


def is_built_in(method: Any) -> bool:
    """Whether a method, or its class, ships with gridsearch.

    A user's subclass does not count, nor does an adapter of a third-party estimator: adapters live in private modules.
    """
    module = _class_of(method).__module__
    return module.startswith("gridsearch.") and "._" not in module


def is_wholly_built_in(method: Any) -> bool:
    """Whether a method is built in, and so are all the methods that it is made of, such as a vote's members."""
    if not is_built_in(method):
        return False
    values = [value if isinstance(value, list | tuple) else [value] for value in method.parameters().values()]
    return all(is_wholly_built_in(part) for parts in values for part in parts if is_estimator(part))


def isolated(method: Any, data: Data) -> Data:
    """The data as this method may have it: shared if it is built in, and otherwise a copy that it is free to change."""
    return data if is_built_in(method) else data.copy()  # type: ignore[attr-defined]


def is_from_sklearn(estimator: Any) -> bool:
    """Whether an estimator, or its class, is scikit-learn's and not a subclass made elsewhere."""
    return _class_of(estimator).__module__.startswith("sklearn.")


def is_estimator(value: Any) -> bool:
    """Whether this is an estimator object, as opposed to its class."""
    return hasattr(value, "get_params") and not isinstance(value, type)


def seed_estimator(estimator: Any, seed: int) -> Any:
    """Fix all randomness that an estimator or a scoring function leaves open, at any depth.

    That is each ``random_state`` of None: in nested estimators, in splitters that shuffle, in functions such as
    ``mutual_info_classif``, and in lists and tables of these. The argument is not changed, but the result shares
    parts with it, so clone the result before fitting it.
    """
    return _Seeder(seed).visit(estimator)


def random_sources(estimator: Any) -> set[str]:
    """The kinds of randomness that ``seed_estimator`` would fix; empty where no seed is needed.

    They are ``parameter``, ``function``, ``shuffled_folds``, ``random_splits``, and ``listed`` for any of those
    that only a list or a table holds, as in a parameter grid.
    """
    seeder = _Seeder(0)
    seeder.visit(estimator)
    parts = estimator.get_params(deep=True).values() if seeder.found and is_estimator(estimator) else ()
    named = {id(part) for part in (estimator, *parts)}
    return {kind if id(holder) in named else "listed" for kind, holder in seeder.found}


def seeding_key(estimator: Any, implied: Collection[str] = ("parameter",)) -> list[str]:
    """What a content key adds, so that results of a partly unseeded estimator are not taken for seeded ones.

    ``implied`` are the kinds of randomness that were seeded in every result stored under the plain key.
    """
    return sorted(random_sources(estimator).difference(implied))


class _Seeder:
    """Rebuilds a value with its randomness fixed. What has none is returned itself."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self.found: list[tuple[str, Any]] = []

    def visit(self, value: Any) -> Any:
        if value is None or isinstance(value, int | float | str | type):
            return value
        if is_estimator(value):
            return self._estimator(value)
        if type(value) in (list, tuple):
            changes = self._changes(dict(enumerate(value)))
            return type(value)(changes.get(index, item) for index, item in enumerate(value)) if changes else value
        if isinstance(value, dict):
            changes = self._changes(value)
            return value | changes if changes else value
        if _is_unseeded_splitter(value):
            self.found.append(("shuffled_folds" if hasattr(value, "shuffle") else "random_splits", value))
            splitter = copy.copy(value)
            splitter.random_state = self._seed
            return splitter
        if _is_unseeded_function(value):
            self.found.append(("function", value))
            return partial(value, random_state=self._seed)
        return value

    def _estimator(self, estimator: Any) -> Any:
        parameters = estimator.get_params(deep=False)
        changes = self._changes(parameters)
        if parameters.get("random_state", 0) is None:
            self.found.append(("parameter", estimator))
            changes["random_state"] = self._seed
        if not changes:
            return estimator
        # Another library's set_params may write to a table that a shallow copy would share.
        twin = copy.copy(estimator) if is_from_sklearn(estimator) else copy.deepcopy(estimator)
        twin.set_params(**changes)
        return twin

    def _changes(self, parts: dict[Any, Any]) -> dict[Any, Any]:
        seeded = {name: self.visit(part) for name, part in parts.items()}
        return {name: part for name, part in seeded.items() if part is not parts[name]}


def _is_unseeded_splitter(value: Any) -> bool:
    shuffles = getattr(value, "shuffle", True)  # ShuffleSplit and RepeatedKFold always do, and have no switch
    return hasattr(value, "split") and bool(shuffles) and getattr(value, "random_state", 0) is None


def _is_unseeded_function(value: Any) -> bool:
    try:
        parameter = inspect.signature(value).parameters.get("random_state")
    except (TypeError, ValueError):  # not callable, or compiled without a signature
        return False
    return parameter is not None and parameter.default is None


def _class_of(value: Any) -> type:
    return value if isinstance(value, type) else type(value)
