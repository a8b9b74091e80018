"""The contracts that every method must keep, as checks to run on your own. They need no test framework."""

from importlib import import_module
from typing import Any

__all__ = ["check_classifier", "check_selector"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{name.removeprefix('check_')}s"), name)
