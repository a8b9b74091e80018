"""Describe parameters and code as JSON, so that a content key changes when they do."""

import dis
import inspect
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path, PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from gridsearch.core.errors import InputError
from gridsearch.core.keys import digest


def describe(value: Any, seen: tuple[int, ...] = ()) -> Any:
    """JSON for a parameter's value, never its ``repr`` or pickle."""
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if id(value) in seen:
        return "cycle"
    inner = partial(describe, seen=(*seen, id(value)))
    if isinstance(value, np.ndarray | np.generic):
        return digest(value) if isinstance(value, np.ndarray) else value.item()
    if isinstance(value, Mapping):
        return {str(key): inner(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [inner(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(digest(inner(item)) for item in value)
    if isinstance(value, bytes | complex | PurePath):
        return str(value)
    if isinstance(value, partial):
        return inner([value.func, value.args, value.keywords])
    if isinstance(value, np.ufunc):
        return f"numpy.{value.__name__}"
    if hasattr(value, "cache_info") and hasattr(value, "__wrapped__"):  # under functools.cache
        return inner(value.__wrapped__)
    if hasattr(value, "py_func"):  # compiled by numba
        return inner(value.py_func)
    if inspect.ismethod(value):
        return inner([value.__func__, value.__self__])
    if inspect.isclass(value) or inspect.isroutine(value) or inspect.ismodule(value):
        return origin(value, seen)
    if hasattr(value, "identity"):
        return value.identity()
    if hasattr(value, "get_params"):
        return [origin(type(value), seen), inner(value.get_params(deep=False))]
    if hasattr(value, "to_numpy"):  # pandas
        return inner([value.to_numpy(), [list(map(str, axis)) for axis in getattr(value, "axes", [])]])
    if isinstance(value, np.random.RandomState | np.random.Generator) or not hasattr(value, "__dict__"):
        raise InputError(
            f"A {type(value).__name__} cannot be a method's parameter, since results are stored by their parameters. "
            "Use numbers, text, lists, functions or estimators (and a whole number for random_state)."
        )
    return [origin(type(value), seen), inner(vars(value))]


def origin(code: Any, seen: tuple[int, ...] = ()) -> str:
    """Name a class, function or module: ours by name, a library's with its release, the user's by its code."""
    module = code if inspect.ismodule(code) else sys.modules.get(getattr(code, "__module__", None) or "builtins")
    name = getattr(code, "__qualname__", "")
    if is_user_code(module):
        return f"{name}@{digest(_own_text(code, (*seen, id(code))))}"
    package = getattr(module, "__name__", "").partition(".")[0]
    if package == "gridsearch":
        return name
    release = str(getattr(sys.modules.get(package), "__version__", "")).split(".")[:2]
    return f"{package}.{name}@{'.'.join(release)}"


def is_user_code(module: ModuleType | None) -> bool:
    """Whether this is the user's code (a script, a notebook, a loose file) and not an installed package."""
    if module is None or module.__name__ == "__main__":
        return True
    file = getattr(module, "__file__", None)
    if file is None or module.__name__.partition(".")[0] == "gridsearch":
        return False
    installed = {"site-packages", "dist-packages"} & set(Path(file).parts)
    return not installed and not Path(file).is_relative_to(sysconfig.get_path("stdlib"))


def _own_text(code: Any, seen: tuple[int, ...]) -> Any:
    if inspect.ismodule(code):
        members = vars(code).items()
    elif inspect.isclass(code):
        members = {**vars(code), "bases": code.__bases__}.items()
    else:
        members = dict(_used_by(code)).items()
    parts: dict[str, Any] = {}
    for name, member in members:
        if name.startswith(("_abc_", "_sklearn_", "set_")) or (name.startswith("__") and not callable(member)):
            continue  # bookkeeping that Python and scikit-learn attach
        member = member.func if isinstance(member, cached_property) else member
        member = getattr(member, "fget", getattr(member, "__func__", member))
        with suppress(InputError, TypeError):  # a logger, a lock and the like do not shape results
            parts[name] = describe(member, seen)
    return parts


def _used_by(function: FunctionType) -> Iterator[tuple[str, Any]]:
    """A function's code, with the defaults, globals and enclosed values that it reads."""
    # Not its source: a line can hold two lambdas, and a file can have changed since it was imported.
    yield "code", [_instructions(code) for code in _nested(function.__code__)]
    yield "defaults", [function.__defaults__, function.__kwdefaults__]
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        yield f"enclosed {name}", cell.cell_contents
    for code in _nested(function.__code__):
        for step in dis.get_instructions(code):
            if step.opname == "LOAD_GLOBAL" and step.argval in function.__globals__:
                yield f"global {step.argval}", function.__globals__[step.argval]


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _instructions(code: CodeType) -> list[Any]:
    constants = [
        sorted(map(repr, value)) if isinstance(value, frozenset) else repr(value)
        for value in code.co_consts
        if not isinstance(value, CodeType)
    ]
    return [code.co_code, code.co_exceptiontable, code.co_names, code.co_varnames, constants]
