"""The experiment file that ``gridsearch init`` writes."""

from gridsearch.cli.starter.study import starter_experiment

__all__ = ["starter_experiment"]
