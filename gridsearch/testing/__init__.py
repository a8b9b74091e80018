"""The contracts that every method must keep, as checks to run on your own. They need no test framework."""

from gridsearch.testing.classifiers import check_classifier
from gridsearch.testing.selectors import check_selector

__all__ = ["check_classifier", "check_selector"]
