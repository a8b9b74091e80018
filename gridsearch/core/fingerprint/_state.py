"""Where an object keeps its state."""

import copyreg
import ctypes
import logging
import sys
import threading
from collections import namedtuple
from collections.abc import Iterator
from struct import calcsize
from types import GetSetDescriptorType, MemberDescriptorType, SimpleNamespace
from typing import Any

import numpy as np

_PICKLE_PROTOCOL = 4
_OS_ENTROPY = 2**64  # seeds above this were not typed by anybody
_INERT_TYPES = (
    logging.Logger,
    logging.LoggerAdapter,
    type(threading.Lock()),
    type(threading.RLock()),
    GetSetDescriptorType,
    MemberDescriptorType,
    type(namedtuple("Pair", "first").first),  # type: ignore[attr-defined]
)


class _Plain:
    """Has the size of an object with no state but its ``__dict__``."""


def is_inert(value: Any) -> bool:
    """Whether this is known to have no bearing on results, as a logger or a lock."""
    return isinstance(value, _INERT_TYPES) or any(value is stream for stream in (sys.stdout, sys.stderr))


def attributes(value: Any) -> dict[str, Any]:
    """An object's ``__dict__`` and slots."""
    slots = {name: getattr(value, name) for name in _slot_names(type(value)) if hasattr(value, name)}
    return {**getattr(value, "__dict__", {}), **slots}


def is_transparent(value: Any) -> bool:
    """Whether ``attributes`` shows all of an object's state, which it does not for compiled classes."""
    kind = type(value)
    visible_size = _Plain.__basicsize__ + calcsize("P") * len(list(_slot_names(kind)))
    has_attributes = hasattr(value, "__dict__") or hasattr(kind, "__slots__")
    return kind is SimpleNamespace or (has_attributes and kind.__basicsize__ <= visible_size)


def reduced(value: Any) -> list[Any] | None:
    """The parts that pickle would rebuild an object from, or None if it cannot."""
    reducer = copyreg.dispatch_table.get(type(value))
    try:
        recipe = reducer(value) if reducer else value.__reduce_ex__(_PICKLE_PROTOCOL)
    except Exception:  # each class refuses in its own way
        return None
    if isinstance(recipe, str):
        return [recipe]
    return [*recipe[:3], *(list(items or ()) for items in recipe[3:5])]


def why_unverifiable(value: Any) -> str | None:
    """What to call an object whose visible state does not decide what it does; None for any other."""
    if isinstance(value, ctypes.CDLL):
        return "a compiled library"
    if isinstance(value, np.random.SeedSequence) and isinstance(value.entropy, int) and value.entropy > _OS_ENTROPY:
        return "a random generator without a seed"
    return None


def _slot_names(kind: type) -> Iterator[str]:
    for base in kind.__mro__:
        if "__slots__" in vars(base):
            yield from (name for name, member in vars(base).items() if isinstance(member, MemberDescriptorType))
