"""Arrays laid out for compiled kernels."""

from math import prod
from typing import Any

import numpy as np

_CACHE_LINE = 64  # bytes


def aligned_zeros(shape: tuple[int, ...], dtype: Any = np.float64) -> np.ndarray:
    """An array that starts on a cache line, so that no SIMD load straddles two."""
    n_bytes = prod(shape) * np.dtype(dtype).itemsize
    spare = np.zeros(n_bytes + _CACHE_LINE, np.uint8)
    start = -spare.ctypes.data % _CACHE_LINE
    return spare[start : start + n_bytes].view(dtype).reshape(shape)
