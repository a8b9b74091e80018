"""Tables made from runs' calls: ROC curves and the confusion matrix."""

import numpy as np
import pandas as pd

from gridsearch.outputs.figures import scores
from gridsearch.outputs.figures.context import FigureContext

_MOST_SELECTORS = 6
_MOST_STEPS = 400


def roc(subject: FigureContext) -> pd.DataFrame:
    """With two classes, the featured run and the other selectors' best; with more, each class against the rest."""
    results, run, data = subject.results, subject.run, subject.data
    if data.positive is None:
        calls = results.predictions(run["run"])
        wanted = [(name, run["run"], calls, f"score_{name}", name) for name in data.classes]
    else:
        own = "all genes" if run["gene_count"] == "all" else run["selector"]
        runs = dict(scores.leaders(subject)[["selector", "run"]].to_numpy()) | {own: run["run"]}
        names = [own, *(name for name in runs if name != own)][:_MOST_SELECTORS]
        wanted = [(name, runs[name], results.predictions(runs[name]), "score", data.positive) for name in names]
    parts = []
    for name, run_id, calls, column, positive in wanted:
        values, cases = calls[column].to_numpy(), calls["label"].to_numpy() == positive
        folds = [(values[rows], cases[rows]) for rows in calls.groupby(["repeat", "fold"]).indices.values()]
        if curves := [_curve(*fold) for fold in folds if 0 < fold[1].sum() < len(fold[1])]:
            area = np.mean([np.trapezoid(y, x) for x, y in curves])
            rates = dict(zip(["false_positive_rate", "true_positive_rate"], _mean_curve(curves), strict=True))
            parts.append(pd.DataFrame({"curve": name, "run": run_id, "auc": area, **rates}))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def confusion(subject: FigureContext) -> pd.DataFrame:
    """Each tested sample counts once, shared among its calls if it was tested several times."""
    calls, classes = subject.results.predictions(subject.run["run"]), subject.data.classes
    sample = pd.factorize(calls["sample"])[0]
    cells = tuple(pd.Index(classes).get_indexer(calls[column]) for column in ("label", "predicted"))
    counts = np.zeros((len(classes), len(classes)))
    np.add.at(counts, cells, 1 / np.bincount(sample)[sample])
    tested = counts.any(axis=1)
    counts = counts[tested]
    return pd.DataFrame(
        {
            "label": np.repeat(classes[tested], len(classes)),
            "predicted": np.tile(classes, tested.sum()),
            "samples": counts.ravel().round(9),
            "share": (counts / counts.sum(axis=1, keepdims=True)).ravel().round(9),
        }
    )


def _curve(values: np.ndarray, cases: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """scikit-learn's ``roc_curve`` without its checks, which take longer than a fold's few samples."""
    order = np.argsort(-values)
    ends = np.append(values[order][1:] != values[order][:-1], True)  # tied scores make one step
    false, true = (np.append(0, np.cumsum(kind[order])[ends]) for kind in (~cases, cases))
    return false / false[-1], true / true[-1]


def _mean_curve(curves: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """Averaged vertically, at the foot and the top of each step, so that its area is the mean of the folds' areas."""
    steps = np.unique(np.concatenate([x for x, _ in curves]))
    if len(steps) > _MOST_STEPS:
        steps = np.linspace(0, 1, _MOST_STEPS + 1)
    feet = np.mean([np.interp(-steps, -x[::-1], y[::-1]) for x, y in curves], axis=0)
    tops = np.mean([np.interp(steps, x, y) for x, y in curves], axis=0)
    return np.repeat(steps, 2), np.column_stack([feet, tops]).ravel()
