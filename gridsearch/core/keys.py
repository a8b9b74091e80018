"""Content keys and seeds: the same for the same content in every folder and on every machine."""

import hashlib
import json
from typing import Any

import numpy as np

_GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)


def digest(*parts: Any) -> str:
    """Sixteen hex digits for any mix of JSON values and arrays."""
    return hashlib.sha256(_ENCODER.encode(parts).encode()).hexdigest()[:16]


def seed_from(*parts: Any) -> int:
    """A 31-bit seed for the same kinds of values."""
    return number_from(*parts) >> 33


def number_from(*parts: Any) -> int:
    """The digest as a 64-bit number."""
    return int(digest(*parts), 16)


def combined(first: Any, second: Any) -> np.ndarray:
    """One 64-bit key for each pair of keys, by SplitMix64's finaliser. For grids too large to digest one by one."""
    mixed = np.atleast_1d(np.asarray(first, np.uint64)) * _GOLDEN_GAMMA + np.asarray(second, np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return mixed ^ (mixed >> np.uint64(31))


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, np.ndarray):
        raise TypeError(f"A {type(value).__name__} cannot be part of a content key.")
    if value.dtype.kind not in "biuf":
        return value.tolist()
    numbers = np.ascontiguousarray(value, dtype="<f8" if value.dtype.kind == "f" else "<i8")
    return [value.shape, hashlib.sha256(numbers.ravel().data).hexdigest()]


_ENCODER = json.JSONEncoder(sort_keys=True, separators=(",", ":"), default=_plain)
