"""Leaderboard rows as MLflow runs."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from gridsearch.analysis.leaderboard import AXES, COLUMNS, TIMES
from gridsearch.analysis.wording import run_line
from gridsearch.core.keys import digest
from gridsearch.experiment.methods import as_text
from gridsearch.experiment.sweep import Sweep
from gridsearch.metrics import METRICS
from gridsearch.outputs.tracking.gene_lists import CUT, GeneList, GeneLists
from gridsearch.outputs.tracking.records import BASIS, LONGEST_NAME, LONGEST_PARAM, Rows, now
from gridsearch.results import Results

_MOST_BYTES = 40_000_000  # of gene lists in one batch
_NAMED_BY = ("preprocess", "selector", "gene_count", "n_genes", "classifier", "parameters")


def batches(results: Results, sweep: Sweep, rows: pd.DataFrame, bases: np.ndarray, most: int) -> Iterator[Rows]:
    """These rows of a sweep's leaderboard, with one gene list for all the runs of a selection."""
    ids = results.run_ids[sweep]
    numbers = pd.Index(ids).get_indexer(rows["run"])
    selections = sweep.runs.gene_list_numbers(numbers)
    # MLflow lists the newest first and settles ties that way, so it shows the leaderboard's order.
    rows = rows.assign(**{BASIS: bases, "mlflow.time": now() - rows.index.to_numpy() + rows.index[0] - 1})
    gene_lists = GeneLists(results.search(sweep))
    lists: dict[str, GeneList] = {}
    places: list[int] = []
    folders: list[str] = []
    size = 0
    for members in rows.groupby(selections).indices.values():
        run = int(numbers[members[0]])
        genes = gene_lists.of(run)
        folder = f"genes/{digest(ids[run])}"
        lists[folder] = genes
        places += members.tolist()
        folders += [folder] * len(members)
        size += sum(map(len, genes.files.values())) + len(genes.tag) * len(members)
        if len(places) >= most or size >= _MOST_BYTES:
            yield _batch(sweep, rows.iloc[places], folders, lists)
            lists, places, folders, size = {}, [], [], 0
    if places:
        yield _batch(sweep, rows.iloc[places], folders, lists)


def tuned(sweep: Sweep) -> list[str]:
    """The leaderboard's columns for the parameters that the experiment sets."""
    names = [f"classifier_{n}" if n in COLUMNS else n for setting in sweep.grid.classifiers for n in setting.given]
    names += [f"selector_{name}" for selector, _ in sweep.grid.selections for name in selector.given]
    return list(dict.fromkeys(names))


def as_key(name: str) -> str:
    return re.sub(r"[^\w\- ]", "_", name)[:LONGEST_NAME]


def _batch(sweep: Sweep, rows: pd.DataFrame, folders: list[str], lists: dict[str, GeneList]) -> Rows:
    rows = rows.reset_index(drop=True)
    bases, times = rows.pop(BASIS), rows.pop("mlflow.time")
    filled = [name for name in rows if name in AXES or (name not in COLUMNS and rows[name].notna().any())]
    params = {as_key(name): _texts(rows[name]) for name in filled}
    # Params sort and plot as text, so the numbers among them are metrics too.
    metrics = {name: rows[name].astype(float) for name in (*METRICS, "n_genes", *TIMES)}
    metrics |= {as_key(name): _numbers(rows[name]) for name in ("gene_count", *tuned(sweep)) if name in filled}
    if "C" in metrics:  # MLflow's scatter plots have no logarithmic axis
        metrics["log10_C"] = np.log10(metrics["C"].where(metrics["C"] > 0))
    genes = [lists[folder].tag for folder in folders]
    truncated = ["true" if tag.endswith(CUT) else None for tag in genes]
    tags = {"kind": "run", "run": rows["run"], "genes": genes, "genes_truncated": truncated, BASIS: bases}
    about = pd.DataFrame({"name": _names(sweep, rows), "time": times, "folder": folders})
    files = {folder: one.files for folder, one in lists.items()}
    return Rows(about, pd.DataFrame(params), pd.DataFrame(metrics), pd.DataFrame(tags), files)


def _names(sweep: Sweep, rows: pd.DataFrame) -> list[str]:
    warning = "optimistic: " if sweep.scheme.optimistic else ""
    values = zip(*(rows[name].tolist() for name in _NAMED_BY), strict=True)
    lines = (dict(zip(_NAMED_BY, row, strict=True)) for row in values)
    if len(sweep.preprocessings) == 1:  # the name is for telling runs apart
        lines = (line | {"preprocess": "none"} for line in lines)
    return [
        f"{warning}{run_line(line)} on {sweep.dataset}, {validation}"[:LONGEST_NAME]
        for line, validation in zip(lines, rows["validation"], strict=True)
    ]


def _texts(column: pd.Series) -> np.ndarray:
    if pd.api.types.infer_dtype(column) == "mixed" or pd.api.types.infer_dtype(column) == "mixed-integer":
        return np.array([_text(value) for value in column], object)  # factorising would take True for 1
    codes, values = pd.factorize(column)
    return np.array([*map(_text, values.tolist()), None], object)[codes]


def _text(value: Any) -> str | None:
    if isinstance(value, float) and value != value:
        return None
    whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return as_text(int(value) if whole else value)[:LONGEST_PARAM]


def _numbers(column: pd.Series) -> pd.Series:
    if column.dtype.kind not in "iuf":
        column = column.map(lambda value: np.nan if isinstance(value, bool | str) else value)
    numbers = column.astype(float)
    return numbers.where(np.isfinite(numbers))
