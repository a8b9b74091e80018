"""Looking at part of a large table."""

import numpy as np


def spread(length: int, most: int) -> np.ndarray:
    """At most ``most`` positions, evenly spread."""
    return np.arange(length) if length <= most else np.linspace(0, length - 1, most).astype(np.intp)


def thinned(items: np.ndarray, most: int) -> np.ndarray:
    """At most ``most`` items, at even steps."""
    return items[:: max(-(-len(items) // most), 1)]
