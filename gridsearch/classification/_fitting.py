"""Fitting a scikit-learn estimator in a sweep."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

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
    with _ignoring_convergence():
        estimator.fit(training.X.copy(), training.y.copy())
    return EstimatorModel(estimator, training.n_classes)


@contextmanager
def _ignoring_convergence() -> Iterator[None]:
    """Keep an iterative fit's warning from repeating in every fold.

    ``catch_warnings`` swaps the whole list of filters, so threads would undo each other's. Here each adds one entry
    and removes one, which leaves the list as it was found.
    """
    filters: Any = warnings.filters
    filters.insert(0, _IGNORE_CONVERGENCE)
    try:
        yield
    finally:
        with suppress(ValueError):  # the estimator has reset the filters
            filters.remove(_IGNORE_CONVERGENCE)
