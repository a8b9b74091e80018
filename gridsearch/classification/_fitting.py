"""Fitting a scikit-learn estimator in a sweep."""

import threading
import warnings
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast

from sklearn.exceptions import ConvergenceWarning

from gridsearch.classification._model import Model, check_fit, stored
from gridsearch.classification.base import TrainingSet

_IGNORE_CONVERGENCE = ("ignore", None, ConvergenceWarning, None, 0)


@dataclass(eq=False)
class EstimatorModel(Model):
    """A fitted scikit-learn classifier, which checks the shape of its input itself."""

    estimator: Any = stored("estimator")
    n_classes: int = stored("n_classes")

    def validate(self, n_genes: int, n_classes: int) -> None:
        check_fit(self.n_classes == n_classes)


def fit_estimator(estimator: Any, training: TrainingSet) -> EstimatorModel:
    """Fit an estimator that nothing else holds, on copies: some work in place, and the training set is shared."""
    with _silencing_convergence:
        estimator.fit(training.X.copy(), training.y.copy())
    return EstimatorModel(estimator, training.n_classes)


class _ConvergenceSilencer:
    """Keeps an iterative fit's warning from repeating in every fold.

    ``catch_warnings`` swaps the whole list of filters, so threads would undo each other's. Here the first fit to
    start adds one entry and the last to end removes it, so that every copy that scikit-learn makes meanwhile has it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._n_fitting = 0

    def __enter__(self) -> None:
        with self._lock:
            self._n_fitting += 1
            if self._n_fitting == 1:
                cast(list, warnings.filters).insert(0, _IGNORE_CONVERGENCE)

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._n_fitting -= 1
            if self._n_fitting == 0:
                with suppress(ValueError):  # the estimator has reset the filters
                    cast(list, warnings.filters).remove(_IGNORE_CONVERGENCE)


_silencing_convergence = _ConvergenceSilencer()
