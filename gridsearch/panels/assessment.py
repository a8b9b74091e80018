"""A panel's metrics on labelled samples."""

import numpy as np
import pandas as pd

from gridsearch.analysis.intervals import Interval, fixed_model_interval
from gridsearch.core.errors import InputError
from gridsearch.metrics import METRICS, PREDICTIVE_VALUES, Metric, metric_named
from gridsearch.metrics.scoring import PredictionTable, Scoring

_SEED = 0  # of the bootstrap
_MIN_GROUPS_FOR_PROBABILITIES = 10  # fewer seldom hold one of the confident errors that make up a mean loss


def scoring_of(predictions: pd.DataFrame, classes: np.ndarray, positive: str | None) -> Scoring:
    """The scoring of rows that all have a prediction, and one of the classes as their label."""
    codes = pd.Index(classes)
    rows = np.arange(len(predictions))
    is_reversed = positive == classes[0]  # a table's two-class scores stand for the second class
    scores = _columns(predictions, "score", classes)
    probabilities = _columns(predictions, "probability", classes)
    if scores is None:
        raise InputError("These predictions have no scores. Give the table as `predict` returned it.")
    if is_reversed:
        scores = -scores
        probabilities = None if probabilities is None else 1 - probabilities
    table = PredictionTable(
        labels=codes.get_indexer(predictions["predicted"]).astype(np.int16)[None],
        scores=scores,
        gives_shares=np.zeros(1, bool),
        rows=rows,
        y=codes.get_indexer(predictions["label"]),
        groups=pd.factorize(predictions["group"], use_na_sentinel=False)[0] if "group" in predictions else rows,
        n_classes=len(classes),
        positive=None if positive is None else codes.get_loc(positive),
        probabilities=probabilities,
    )
    return Scoring(table, [rows], [0])


def metrics(scoring: Scoring) -> pd.Series:
    """Every metric that the table can give, by name."""
    return pd.Series({name: scoring.score(metric)[0] for name, metric in _available(scoring).items()})


def intervals(scoring: Scoring) -> pd.DataFrame:
    """The same, as ``score``, with the ``low`` and ``high`` ends of their 95% intervals."""
    ends = {name: _interval(scoring, name) for name in _available(scoring)}
    table = pd.DataFrame.from_dict(ends, orient="index", columns=["low", "high"])
    table.insert(0, "score", metrics(scoring))
    return table


def _interval(scoring: Scoring, name: str) -> Interval:
    table = scoring.table
    metric = metric_named(name)
    if metric.needs == "probabilities" and len(np.unique(table.groups)) < _MIN_GROUPS_FOR_PROBABILITIES:
        return np.nan, np.nan
    return fixed_model_interval(scoring, metric, _SEED)


def _available(scoring: Scoring) -> dict[str, Metric]:
    has_probabilities = scoring.table.probabilities is not None
    known = {name: metric_named(name) for name in (*METRICS, *PREDICTIVE_VALUES)}
    return {name: metric for name, metric in known.items() if has_probabilities or metric.needs != "probabilities"}


def _columns(predictions: pd.DataFrame, kind: str, classes: np.ndarray) -> np.ndarray | None:
    """The scores or the probabilities as a table of one run, or None where there are none."""
    names = [kind] if len(classes) == 2 else [f"{kind}_{name}" for name in classes]
    if names[0] not in predictions:
        return None
    values = predictions[names].to_numpy(float)
    return values.T if len(classes) == 2 else values[None]
