"""From what a user writes under ``use`` to a class or an estimator.

A built-in is a public module of its package, and its class has the module's name without the underscores:
``kmeans_snr.py`` holds ``KMeansSNR``. So names are known without importing anything, and a new file is found.
"""

import importlib
import inspect
import pkgutil
from collections.abc import Mapping
from functools import cache, partial
from typing import TYPE_CHECKING, Any, TypeVar

from gridsearch.core.errors import InputError, unknown
from gridsearch.core.schema import as_word, respelled

if TYPE_CHECKING:
    from gridsearch.core.method import Method

Role = TypeVar("Role", bound="Method")


@cache
def built_in_names(package: str) -> tuple[str, ...]:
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
    for name in built_in_names(package):
        if _same(attribute, name) and attribute[0].isupper():
            return built_in(package, name)
    if attribute[0].isupper() and hasattr(base := importlib.import_module(f"{package}.base"), attribute):
        return getattr(base, attribute)
    raise AttributeError(f"module {package!r} has no attribute {attribute!r}")


def build(role: type[Role], given: Any) -> Role:
    """A checked method of this role from a name, a table, a class, a function or an estimator."""
    parameters = dict(given) if isinstance(given, Mapping) else {"use": given}
    if "use" not in parameters:
        raise InputError(f'Say which {role.role} this is, as in {{ use = "{built_in_names(role.package)[0]}" }}.')
    use = parameters.pop("use")
    if isinstance(use, str) and "." not in use:
        use = built_in(role.package, built_in_name(role.role, role.package, use))
    made = instantiate(use, parameters)
    root = next(base for base in reversed(role.__mro__) if "package" in vars(base))
    return (made if isinstance(made, root) else role.adapt(made)).checked()  # type: ignore[attr-defined]


def instantiate(use: Any, parameters: Mapping[str, Any]) -> Any:
    """An estimator from a dotted class name, a class or an estimator; a function gets its parameters bound."""
    from sklearn.base import clone

    if isinstance(use, str):
        use = _estimator_class(use)
    if inspect.isclass(use) and not hasattr(use, "get_params"):
        raise InputError(f"{use.__name__} is not an estimator class: derive it from a gridsearch or scikit-learn base.")
    if not callable(use) and not hasattr(use, "get_params"):
        raise InputError(f"use = {use!r:.60} names no method. Give a name, an estimator or a scoring function.")
    is_object = hasattr(use, "get_params") and not inspect.isclass(use)
    accepted = {} if not parameters else use.get_params() if is_object else inspect.signature(use).parameters
    open_ended = not is_object and any(item.kind == item.VAR_KEYWORD for item in accepted.values())
    parameters = respelled(parameters, accepted)
    for name in parameters:
        if name not in accepted and not open_ended:
            raise unknown("parameter", name, (key for key in accepted if key != "n_genes"))
    if not hasattr(use, "get_params"):
        return partial(use, **parameters) if parameters else use
    if not hasattr(use, "identity"):  # our own methods build their parts themselves
        parameters = {name: _outside_part(use, name, value) for name, value in parameters.items()}
    if is_object:
        return clone(use).set_params(**parameters)
    try:
        return use(**parameters)
    except TypeError as error:
        raise InputError(f"{error}. Add it to the entry.") from None


def _outside_part(owner: Any, name: str, value: Any) -> Any:
    """Let a file name what scikit-learn takes as an object: None, a nested estimator, or a scoring function."""
    if isinstance(value, str) and value.lower() == "none":  # TOML has no null
        allowed = getattr(owner, "_parameter_constraints", {}).get(name, [])
        return None if any(constraint is None for constraint in allowed) else value
    if isinstance(value, Mapping) and "use" in value:
        return instantiate(value["use"], {key: item for key, item in value.items() if key != "use"})
    if name == "score_func" and isinstance(value, str):
        functions = dict(inspect.getmembers(importlib.import_module("sklearn.feature_selection"), inspect.isfunction))
        if (short := value.removeprefix("sklearn.feature_selection.")) not in functions:
            raise unknown("score_func", value, functions)
        return functions[short]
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
