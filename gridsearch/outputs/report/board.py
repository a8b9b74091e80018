"""The leaderboard as the page's script reads it: columns of small numbers, compressed."""

import base64
import gzip
import json
from collections.abc import Collection
from typing import Any

import pandas as pd

from gridsearch.analysis.bbc_cv import metric_name
from gridsearch.analysis.leaderboard import AXES
from gridsearch.metrics import METRICS

MOST_ROWS = 200_000  # at about 30 bytes each


def shown_rows(board: pd.DataFrame, recommended: Collection[str]) -> pd.DataFrame:
    """All rows or, of too many, the best of each dataset and scheme."""
    if len(board) <= MOST_ROWS:
        return board
    places = board.groupby(["dataset", "validation"]).cumcount().mask(board["run"].isin(recommended), -1)
    return board.loc[places.sort_values(kind="stable").index[:MOST_ROWS].sort_values()]


def packed(board: pd.DataFrame, metric: str, recommended: Collection[str]) -> str:
    texts = [name for name in AXES if name not in ("gene_count", "select_on")]
    columns = [_coded(board[name]) for name in texts if name in ("selector", "classifier") or board[name].nunique() > 1]
    after_selector = [column["title"] for column in columns].index("selector") + 1
    columns.insert(after_selector, {"title": "genes", "values": board["n_genes"].tolist(), "digits": 0})
    for name in dict.fromkeys([metric, *METRICS]):
        if board[name].notna().any():
            # Rounded as text is, so that a score reads the same here as elsewhere on the page.
            codes, scores = pd.factorize(board[name], use_na_sentinel=False)
            steps = pd.array([None if pd.isna(s) else round(round(float(s), 3) * 1000) for s in scores], object)
            columns.append({"title": metric_name(name), "values": steps[codes].tolist(), "digits": 3})
    content = {
        "columns": columns,
        "runs": board["run"].tolist(),
        "optimistic": (board["select_on"] == "all_samples").astype(int).tolist(),
        "recommended": list(recommended),
    }
    return base64.b64encode(gzip.compress(json.dumps(content, separators=(",", ":")).encode(), 2, mtime=0)).decode()


def _coded(column: pd.Series) -> dict[str, Any]:
    codes, names = pd.factorize(column)
    return {"title": column.name, "values": codes.tolist(), "names": names.tolist()}
