"""What the entropies of chi-square's cuts and of mRMR share."""

import numpy as np


def count_logs(most: int) -> np.ndarray:
    """n·log₂ n for n from 0 to ``most``: with it, an entropy is a few look-ups."""
    counts = np.arange(most + 1, dtype=np.float64)
    return counts * np.log2(np.maximum(counts, 1))
