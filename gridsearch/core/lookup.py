"""From what a user writes under ``use`` to a class or an estimator.

A built-in is a public module of its package, and its class has the module's name without the underscores:
``kmeans_snr.py`` holds ``KMeansSNR``. So names are known without importing anything, and a new file is found.
"""

import importlib
import inspect
import pkgutil
from collections.abc import Mapping
from functools import cache, partial
from typing import Any

from gridsearch.core.errors import InputError, unknown
from gridsearch.core.estimators import is_estimator
from gridsearch.core.schema import as_word, respelled


@cache
def built_in_names(package: str) -> tuple[str, ...]:
    """The short names of a package's built-in methods."""
    modules = pkgutil.iter_modules(importlib.import_module(package).__path__)
    return tuple(module.name for module in modules if not module.name.startswith("_") and module.name != "base")


def built_in_name(role: str, package: str, typed: str) -> str:
    """The name of the built-in that the user means, or an error with the nearest."""
    if as_word(typed) not in built_in_names(package):
        raise unknown(role, typed, built_in_names(package))
    return as_word(typed)


def built_in(package: str, name: str) -> Any:
    """The class of the built-in method called ``name``."""
    members = vars(importlib.import_module(f"{package}.{name}"))
    return next(item for key, item in members.items() if inspect.isclass(item) and _same(key, name))


def exported(package: str, attribute: str) -> Any:
    """Serve ``package.ClassName``, importing only that method."""
    if attribute == "__all__":
        return exported_names(package)
    if attribute[:1].isupper():
        for name in built_in_names(package):
            if _same(attribute, name):
                return built_in(package, name)
        base = importlib.import_module(f"{package}.base")
        if hasattr(base, attribute):
            return getattr(base, attribute)
    raise AttributeError(f"module {package!r} has no attribute {attribute!r}")


def exported_names(package: str) -> list[str]:
    """The names of a package's built-in methods and of their base classes, for ``dir``."""
    base = importlib.import_module(f"{package}.base")
    bases = [kind for _, kind in inspect.getmembers(base, inspect.isclass) if kind.__module__ == base.__name__]
    methods = [built_in(package, name) for name in built_in_names(package)]
    return sorted(kind.__name__ for kind in (*bases, *methods))


def instantiate(use: Any, parameters: Mapping[str, Any]) -> Any:
    """An estimator from a dotted class name, a class or an estimator; a function gets its parameters bound."""
    from sklearn.base import clone

    if isinstance(use, str):
        use = _estimator_class(use)
    if inspect.isclass(use) and not hasattr(use, "get_params"):
        raise InputError(f"{use.__name__} is not an estimator class: derive it from a gridsearch or scikit-learn base.")
    if not callable(use) and not hasattr(use, "get_params"):
        raise InputError(f"use = {use!r:.60} names no method. Give a name, an estimator or a scoring function.")
    parameters = _accepted_parameters(use, parameters)
    if not hasattr(use, "get_params"):
        return partial(use, **parameters) if parameters else use
    if not hasattr(use, "identity"):  # a Method builds its parts itself
        parameters = {name: _as_object(use, name, value) for name, value in parameters.items()}
    if is_estimator(use):
        return clone(use).set_params(**parameters)
    try:
        return use(**parameters)
    except TypeError as error:
        raise InputError(f"{error}. Add it to the entry.") from None


def _accepted_parameters(use: Any, parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters in the method's spelling. Raises ``InputError`` for one that it does not take."""
    if not parameters:
        return {}
    if is_estimator(use):
        accepted = use.get_params()
        takes_any = False
    else:
        accepted = inspect.signature(use).parameters
        takes_any = any(item.kind == item.VAR_KEYWORD for item in accepted.values())
    spelled = respelled(parameters, accepted)
    for name in spelled:
        if name not in accepted and not takes_any:
            raise unknown("parameter", name, (key for key in accepted if key != "n_genes"))
    return spelled


def _as_object(owner: Any, name: str, value: Any) -> Any:
    """Let a file name what scikit-learn takes as an object: None, a nested estimator, or a scoring function."""
    if isinstance(value, str) and value.lower() == "none":  # TOML has no null
        allowed = getattr(owner, "_parameter_constraints", {}).get(name, [])
        return None if any(constraint is None for constraint in allowed) else value
    if isinstance(value, Mapping) and "use" in value:
        return instantiate(value["use"], {key: item for key, item in value.items() if key != "use"})
    if name == "score_func" and isinstance(value, str):
        functions = dict(inspect.getmembers(importlib.import_module("sklearn.feature_selection"), inspect.isfunction))
        short_name = value.removeprefix("sklearn.feature_selection.")
        if short_name not in functions:
            raise unknown("score_func", value, functions)
        return functions[short_name]
    return value


def _estimator_class(path: str) -> type:
    module_name, _, name = path.rpartition(".")
    if "__main__" in path.split(".") or not all(part.isidentifier() for part in path.split(".")) or not module_name:
        raise InputError(f"'{path}' is not a class name like sklearn.svm.SVC, nor a file's like methods.py:MyMethod.")
    try:
        module = importlib.import_module(module_name)
    except ImportError as error:
        raise InputError(f"Cannot import '{path}' ({error}). Check the spelling, or install its package.") from None
    classes = {key: item for key, item in inspect.getmembers(module, inspect.isclass) if hasattr(item, "get_params")}
    if name in classes:
        return classes[name]
    if hasattr(module, name):
        raise InputError(f"'{path}' is not an estimator class. Name one such as sklearn.svm.SVC.")
    raise unknown(f"estimator class in {module_name}", name, classes)


def _same(class_name: str, module_name: str) -> bool:
    return class_name.lower() == module_name.replace("_", "")
