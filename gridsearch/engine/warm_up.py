"""On a new installation, compile kernels in a second process while the first imports, loads and compiles others.

Both fill numba's cache. This one starts with what a sweep needs last, so neither waits for the other.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from gridsearch.classification._svm.interior_point import interior_point
from gridsearch.core.compiled import awaits_caching
from gridsearch.engine.quotas import available_cores

_NICENESS = 10  # a sweep that needs none of these kernels keeps its cores


@contextmanager
def compiling_ahead(cores: int | None) -> Iterator[None]:
    """Have the second process run during this block, if there is a core for it and the cache is empty."""
    if (cores or available_cores()) < 2 or not awaits_caching(interior_point):
        yield
        return
    command = [sys.executable, "-P", "-m", __name__]  # -P: no module is imported from the user's folder
    silent = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=silent, stdout=silent, stderr=silent) as process:
        try:
            yield
        finally:
            process.terminate()


def compile_common_kernels() -> None:
    """Call the kernels of the starter's methods on a few numbers. The slowest to compile needs no further import."""
    y = np.arange(4) % 2
    X = np.eye(4)
    interior_point(X, False, 2.0 * y - 1, np.ones(4), np.empty(4))

    from gridsearch.classification import KNN
    from gridsearch.metrics import metric_named
    from gridsearch.metrics.base import Predictions
    from gridsearch.selection import MRMR

    KNN(k=1).fit(X, y).predict(X)
    MRMR(n_genes=2).fit(X, y)
    bounds = np.array([0, len(y)])
    metric_named("auc").compute(Predictions(X, y, bounds, bounds, 2, 1), X)


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    compile_common_kernels()
