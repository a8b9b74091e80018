"""Calls by sample: one run's predictions, and the samples that good runs get wrong."""

import numpy as np
import pandas as pd

from gridsearch.analysis.sweep_results import SweepResults

_HARD = 0.8  # the share of wrong calls from which a sample counts as nearly always misclassified


def score_columns(scores: np.ndarray, classes: np.ndarray, positive: str | None, probabilities: bool) -> dict:
    """A classifier's scores under their public names, turned so that a higher ``score`` means the positive class."""
    if scores.ndim == 2:
        return {f"score_{name}": own for name, own in zip(classes, scores.T, strict=True)}
    return {"score": scores if positive == classes[1] else float(probabilities) - scores}


def predictions(search: SweepResults, run: int) -> pd.DataFrame:
    sweep, table, data = search.sweep, search.table, search.sweep.data
    folds = [sweep.splits.folds[number] for number in search.folds]
    sizes, columns = [len(fold.test) for fold in folds], np.concatenate(search.scoring.columns)
    scores = []
    for number, own in zip(search.folds.tolist(), search.scoring.columns, strict=True):
        classifier = sweep.grid.pipeline(search.source(run, number)[1])[1].method
        scores.append(
            score_columns(table.scores[run, own], data.classes, data.positive, classifier.gives_probabilities)
        )
    return pd.DataFrame(
        {
            "sample": data.samples[table.rows[columns]],
            "repeat": np.repeat([fold.repeat for fold in folds], sizes),
            "fold": np.repeat([fold.number for fold in folds], sizes),
            "label": data.y[table.rows[columns]],
            "predicted": data.classes[table.labels[run, columns]],
            **{name: np.concatenate([part[name] for part in scores]) for name in scores[0]},
        }
    )


def hard_samples(search: SweepResults) -> pd.DataFrame:
    """Every tested sample by how often the better half of the runs miscall it. The rest would blur it with noise."""
    table, data, runs = search.table, search.sweep.data, search.candidates.runs
    if len(runs):
        scores = search.scoring.score("balanced_accuracy", runs)
        runs = runs[scores >= np.median(scores)]
    columns, rows = np.concatenate(search.scoring.columns), search.scoring.rows
    labels = table.labels[runs].take(columns, axis=1)
    calls = np.zeros((len(table.y), table.n_classes))
    for code in range(table.n_classes):
        np.add.at(calls[:, code], rows, (labels == code).sum(axis=0))
    tested = np.flatnonzero(calls.any(axis=1))
    wrong = 1 - calls[tested, table.y[tested]] / calls[tested].sum(axis=1)
    frame = pd.DataFrame({"sample": data.samples[tested], "label": data.y[tested], "error_rate": wrong})
    frame = frame.assign(usual_call=data.classes[calls[tested].argmax(axis=1)], hard=wrong >= _HARD)
    return frame.sort_values("error_rate", ascending=False, kind="stable", ignore_index=True)
