"""One row per run: what it is and how it scored."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gridsearch.analysis.sweep_results import SweepResults
from gridsearch.core.keys import combined, number_from
from gridsearch.experiment.methods import Setting, as_text
from gridsearch.experiment.schema import METRICS
from gridsearch.experiment.sweep import Sweep

AXES = ("dataset", "preprocess", "validation", "select_on", "selector", "gene_count", "classifier", "parameters")
TIMES = ("selection_seconds", "classification_seconds")
COLUMNS = ("run", *AXES[:6], "n_genes", *AXES[6:], *METRICS, *TIMES)
UNRANKED = ("run", *AXES, "failed", "missing", "reason")
PICKED = "picked"  # on the axes of a nested run, where each outer fold had its own


def run_ids(sweeps: Sequence[Sweep], rule: Any) -> list[np.ndarray]:
    """For each sweep, a hash of the content of each of its runs, and last that of its nested run."""
    keys = []
    for sweep in sweeps:
        preprocessings = [combined(number_from(v.key, sweep.design_key), sweep.grid.keys) for v in sweep.preprocessings]
        nested = number_from(sorted(v.key for v in sweep.preprocessings), sweep.design_key, sweep.grid.key, rule)
        keys.append(np.concatenate([*preprocessings, np.array([nested], np.uint64)]))
    every = np.concatenate(keys)
    while len(repeated := np.setdiff1d(np.arange(len(every)), np.unique(every, return_index=True)[1], True)):
        every[repeated] = combined(every[repeated], 1)  # entries that differ only in their labels
    texts = np.frombuffer(every.astype(">u8").tobytes().hex().encode(), "S16").astype(str)
    return np.split(texts, np.cumsum([len(part) for part in keys])[:-1])


def label_of(sweep: Sweep) -> str:
    """The ``validation`` of a sweep's plain runs. A nested scheme keeps its own label for its one honest score."""
    return f"{sweep.validation}_outer" if sweep.is_nested else sweep.validation


def describe(sweep: Sweep, ids: np.ndarray, runs: np.ndarray) -> dict[str, Any]:
    """The axes and parameters of some runs of the grid, as columns."""
    grid = sweep.grid
    preprocessed, pipeline = np.divmod(runs, len(grid))
    selection, classifier = grid.selection_of[pipeline], grid.classifier_of[pipeline]
    selectors = [selector for selector, _ in grid.selections]
    of_selector = _objects([_text(selector, "selector_") for selector in selectors])[selection]
    of_classifier = _objects([_text(setting, "") for setting in grid.classifiers])[classifier]
    joint = np.where((of_selector != "") & (of_classifier != ""), ", ", "").astype(object)
    scheme = sweep.scheme.model_dump(exclude={"select_on"})
    return {
        "run": ids[runs].astype(object),
        "dataset": sweep.dataset,
        "preprocess": _objects([one.name for one in sweep.preprocessings])[preprocessed],
        "validation": label_of(sweep),
        "select_on": sweep.scheme.select_on,
        "selector": _objects([selector.label for selector in selectors])[selection],
        "gene_count": _objects([count for _, count in grid.selections])[selection],
        "classifier": _objects([setting.label for setting in grid.classifiers])[classifier],
        "parameters": of_classifier + joint + of_selector,
        **_parameter_columns(grid.classifiers, classifier, ""),
        **_parameter_columns(selectors, selection, "selector_"),
        **{f"validation_{name}": value for name, value in scheme.items() if value != ""},
    }


def board_of(search: SweepResults, ids: np.ndarray) -> pd.DataFrame:
    """A sweep's complete runs, best first, with ties in the pick's order. A nested run leads."""
    runs, ranking = search.candidates.runs, search.rule.metric if search.can_pick else "balanced_accuracy"
    figures = _figures(search, runs)
    order = np.argsort(-figures[ranking], kind="stable")
    times = [search.per_run(name, search.folds) for name in ("select_seconds", "seconds")]
    columns = describe(search.sweep, ids, runs[order]) | {name: values[order] for name, values in figures.items()}
    board = pd.DataFrame(columns | {name: values[runs[order]] for name, values in zip(TIMES, times, strict=True)})
    if search.nested_run is None:
        return board
    shared = {name: value for name, value in columns.items() if not isinstance(value, np.ndarray)}
    nested = shared | dict.fromkeys(("selector", "gene_count", "classifier"), PICKED)
    nested |= {"run": str(ids[-1]), "validation": search.sweep.validation, "parameters": f"pick={search.rule.pick}"}
    nested["preprocess"] = search.sweep.preprocessings[0].name if len(search.sweep.preprocessings) == 1 else PICKED
    nested |= {name: values[list(search.picks.values())].mean() for name, values in zip(TIMES, times, strict=True)}
    return pd.concat([pd.DataFrame(nested | _figures(search, np.array([search.nested_run]))), board])


def unranked(search: SweepResults, ids: np.ndarray) -> list[tuple]:
    """A row for each run that lacks folds, with the first reason that was recorded."""
    runs = np.flatnonzero(~search.complete)
    if not len(runs):
        return []
    rows = []
    axes = pd.DataFrame(describe(search.sweep, ids, runs))[["run", *AXES]].itertuples(index=False)
    for run, described in zip(runs.tolist(), axes, strict=True):
        cell_results, pipeline = search.source(run, 0)
        errors = cell_results.error[pipeline][cell_results.error[pipeline] >= 0]
        missing = np.count_nonzero(~cell_results.done[pipeline]) - len(errors)
        rows.append(
            (*described, len(errors), missing, cell_results.reasons[errors[0]] if len(errors) else "not computed")
        )
    return rows


def joined(boards: Sequence[pd.DataFrame]) -> pd.DataFrame:
    filled = [board for board in boards if len(board)]
    if not filled:
        return pd.DataFrame(columns=list(COLUMNS))
    board = pd.concat(filled, ignore_index=True)
    parameters = [name for name in board.columns if name not in COLUMNS]
    parameters.sort(key=lambda name: (name.startswith("validation_"), name.startswith("selector_")))
    return board[[*COLUMNS, *parameters]].infer_objects()


def _figures(search: SweepResults, runs: np.ndarray) -> dict[str, np.ndarray]:
    known = [metric for metric in METRICS if metric != "auc" or search.has_auc]
    blank = {"auc": np.full(len(runs), np.nan), "n_genes": search.n_genes[runs]}
    return blank | {metric: search.scoring.score(metric, runs) for metric in known}


def _objects(values: Sequence[Any]) -> np.ndarray:
    return np.fromiter(values, object, len(values))


def _text(setting: Setting, prefix: str) -> str:
    return ", ".join(f"{prefix}{name}={as_text(value)}" for name, value in setting.given.items())


def _parameter_columns(settings: Sequence[Setting], chosen: np.ndarray, prefix: str) -> dict[str, np.ndarray]:
    names = dict.fromkeys(name for number in np.unique(chosen) for name in settings[number].parameters)
    columns = {}
    for name in names:
        values = _objects([setting.parameters.get(name, np.nan) for setting in settings])[chosen]
        columns[f"classifier_{name}" if prefix + name in COLUMNS else prefix + name] = values
    return columns
