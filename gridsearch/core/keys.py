"""Content keys and seeds: the same for the same content in every folder and on every machine."""

import hashlib
import json
from typing import Any

import numpy as np


def digest(*parts: Any) -> str:
    """Sixteen hex digits for any mix of JSON values and arrays."""
    return hashlib.sha256(_ENCODER.encode(parts).encode()).hexdigest()[:16]


def seed_from(*parts: Any) -> int:
    """A 31-bit seed for the same kinds of values."""
    return int(digest(*parts), 16) >> 33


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
