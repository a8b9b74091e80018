"""The leaderboard as the page's script reads it: columns of small numbers."""

import json
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from gridsearch.analysis.estimate import metric_name
from gridsearch.metrics import METRICS, metric_named
from gridsearch.outputs.summary import ALL_GENES

MAX_ROWS = 200_000  # at about 30 bytes each
_DIGITS = 3
_ALWAYS_SHOWN = ("selector", "classifier")


def shown_rows(board: pd.DataFrame, recommended: Collection[str]) -> pd.DataFrame:
    """All rows or, of too many, the best of each dataset and scheme."""
    if len(board) <= MAX_ROWS:
        return board
    ranks = board.groupby(["dataset", "validation"]).cumcount().mask(board["run"].isin(recommended), -1)
    return board.loc[ranks.sort_values(kind="stable").index[:MAX_ROWS].sort_values()]


def as_json(board: pd.DataFrame, metric: str, recommended: Collection[str], on_test_set: Collection[str]) -> bytes:
    """The experiment's metric comes first, so that the narrowest window shows it."""
    board = board.assign(selector=board["selector"].mask(board["gene_count"] == "all", ALL_GENES))
    scores = [_scores(board[name]) for name in dict.fromkeys([metric, *METRICS]) if board[name].notna().any()]
    columns = [
        *scores[:1],
        *_texts(board, ["dataset", "validation", "preprocess", "selector"]),
        {"title": "genes", "values": board["n_genes"].tolist(), "digits": 0, "descending": True},
        *_texts(board, ["classifier", "parameters"]),
        *scores[1:],
    ]
    content = {
        "columns": columns,
        "runs": board["run"].tolist(),
        "optimistic": (board["select_on"] == "all_samples").astype(int).tolist(),
        "onTestSet": board["run"].isin(on_test_set).astype(int).tolist(),
        "recommended": list(recommended),
    }
    return json.dumps(content, separators=(",", ":")).encode()


def _texts(board: pd.DataFrame, names: list[str]) -> list[dict[str, Any]]:
    columns = []
    for name in names:
        codes, texts = pd.factorize(board[name])
        if name in _ALWAYS_SHOWN or len(texts) > 1:
            columns.append({"title": name, "values": codes.tolist(), "names": texts.tolist()})
    return columns


def _scores(column: pd.Series) -> dict[str, Any]:
    """In thousandths, rounded as text is, so that a score reads the same here as elsewhere on the page."""
    codes, scores = pd.factorize(column)
    steps = [round(round(float(score), _DIGITS) * 10**_DIGITS) for score in scores]
    return {
        "title": metric_name(str(column.name)),
        "values": np.array([*steps, None], object)[codes].tolist(),  # a missing score has the code −1
        "digits": _DIGITS,
        "descending": metric_named(str(column.name)).greater_is_better,
    }
