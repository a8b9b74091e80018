"""Preprocessing: steps that treat each sample alone, and steps that are fitted on a fold's training rows."""

from gridsearch.data.preprocessing.frozen import Frozen
from gridsearch.data.preprocessing.names import StepInfo, list_steps
from gridsearch.data.preprocessing.pipeline import Fitted, Preprocessing

__all__ = ["Fitted", "Frozen", "Preprocessing", "StepInfo", "list_steps"]
