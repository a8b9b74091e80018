"""Preprocessing: steps that treat each sample alone, steps fitted on a fold's training rows, and batch correction.

Steps are found by their ``name`` in this package's public modules. Private modules hold the compiled code, and are
imported only once a step is fitted.
"""

from gridsearch.data.preprocessing.base import BatchError
from gridsearch.data.preprocessing.frozen import Frozen
from gridsearch.data.preprocessing.pipeline import FittedPreprocessing, Preprocessing
from gridsearch.data.preprocessing.registry import StepInfo, list_steps

__all__ = ["BatchError", "FittedPreprocessing", "Frozen", "Preprocessing", "StepInfo", "list_steps"]
