"""Metrics of many runs at once, under any weights of the samples.

Each metric is a module of its own name that holds ``METRIC``. They are imported when first used, so that a mistake in
the experiment file shows at once.
"""

from importlib import import_module

from gridsearch.metrics.base import Metric

__all__ = ["METRICS", "PREDICTIVE_VALUES", "Metric", "metric_named"]

METRICS = (  # the leaderboard's columns, in order
    "accuracy",
    "balanced_accuracy",
    "sensitivity",
    "specificity",
    "mcc",
    "auc",
    "f1",
    "pr_auc",
    "brier",
    "log_loss",
)
PREDICTIVE_VALUES = ("ppv", "npv")  # estimated for the recommended run, but never a way to rank


def metric_named(name: str) -> Metric:
    """The metric of this name."""
    return import_module(f"gridsearch.metrics.{name}").METRIC
