"""What the user's modules, classes and functions consist of."""

import importlib
import importlib.util
import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from types import FunctionType, ModuleType
from typing import Any

from gridsearch.core import bytecode
from gridsearch.core.estimators import is_from_sklearn
from gridsearch.core.fingerprint._packages import is_user_code, is_user_spec

Members = Iterator[tuple[str, Any]]


def module_of(code: Any) -> ModuleType | None:
    """The module that a class or function says it is from; None where that is gone, as after ``runpy``."""
    return code if inspect.ismodule(code) else sys.modules.get(getattr(code, "__module__", None) or "builtins")


def is_written_by_user(function: Any) -> bool:
    """Whether this is a Python function of the user's, whichever function's name ``functools.wraps`` gave it."""
    if not isinstance(function, FunctionType):
        return False
    name = function.__globals__.get("__name__")
    return is_user_code(sys.modules.get(name) if name else module_of(function))


def namespace_members(owner: ModuleType | type) -> Members:
    """The members of a module or class, without the bookkeeping that Python and scikit-learn attach."""
    for name, member in list(vars(owner).items()):
        is_routing = name.startswith("set_") and name.endswith("_request") and is_from_sklearn(member)
        if is_routing or name.startswith(("_abc_", "_sklearn_")) or _is_python_bookkeeping(name, member):
            continue
        if isinstance(member, property) and member.fset:
            yield f"{name} setter", member.fset
        yield name, _undecorated(member)
    if isinstance(owner, type):
        yield "bases", owner.__bases__
        if is_user_code(module_of(type(owner))):
            yield "metaclass", type(owner)


def function_members(function: FunctionType) -> Members:
    """The defaults, enclosed values, globals, attributes and imported modules that a function reads."""
    yield "defaults", [function.__defaults__, function.__kwdefaults__]
    yield from enclosed(function)
    for name in bytecode.global_names(function.__code__):
        if name in function.__globals__:
            yield f"global {name}", function.__globals__[name]
    for name, value in vars(function).items():
        if not name.startswith("__"):
            yield f"attribute {name}", value
    if is_written_by_user(function):
        yield from _patched_into_libraries(function)
        for statement in bytecode.imports(function.__code__):
            yield from _imported_user_modules(statement, function.__globals__.get("__package__"))


def enclosed(function: FunctionType) -> Members:
    """The values in a function's closure."""
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            yield f"enclosed {name}", cell.cell_contents


def _is_python_bookkeeping(name: str, member: Any) -> bool:
    if not name.startswith("__") or callable(member) or isinstance(member, property):
        return False
    is_users_constant = not name.endswith("__")
    return not is_users_constant and name != "__version__"


def _undecorated(member: Any) -> Any:
    if isinstance(member, cached_property):
        return member.func
    if isinstance(member, property):
        return member.fget
    return member.__func__ if isinstance(member, classmethod | staticmethod) else member


def _patched_into_libraries(function: FunctionType) -> Members:
    """The user's functions that this one reaches as attributes of a library's module."""
    value = None
    for operation, name in bytecode.instructions(function.__code__):
        if operation in bytecode.GLOBAL_LOADS:
            value = function.__globals__.get(name)
        elif operation in bytecode.ATTRIBUTE_LOADS and inspect.ismodule(value) and not is_user_code(value):
            value = vars(value).get(name)
            if is_written_by_user(value):
                yield f"patched {name}", value
        else:
            value = None


def _imported_user_modules(statement: bytecode.Import, package: str | None) -> Members:
    """Import now what a function would import when it is called, if that is the user's."""
    try:
        name = importlib.util.resolve_name(statement.module, package)
        top = name.partition(".")[0]
        if not _is_user_package(top):
            return
        __import__(name, fromlist=statement.members)
    except (Exception, SystemExit):  # then the function fails there too, or does without
        return
    yield f"import {name}", sys.modules[name if statement.members else top]


def _is_user_package(name: str) -> bool:
    if name in sys.modules:
        return is_user_code(sys.modules[name])
    spec = importlib.util.find_spec(name)
    return spec is not None and is_user_spec(spec)
