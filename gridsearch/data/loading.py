"""From a dataset entry to a dataset."""

from pathlib import Path

import numpy as np
import pandas as pd

from gridsearch.data.dataset import Dataset
from gridsearch.data.source import DataSource


def load(source: DataSource, folder: Path, name: str | None = None) -> Dataset:
    """Read and label a dataset. Paths are relative to ``folder``."""
    keys = {key: getattr(source, key) for key in source.model_fields_set}
    if source.expression is None:
        from gridsearch.data.public import fetch

        table = fetch(source.use or name or "")
        X, genes, samples, sheet = table.X, table.genes, table.samples, table.sheet.set_axis(table.samples)
        keys = table.defaults | keys
    else:
        frame = source.expression
        if not isinstance(frame, pd.DataFrame):
            frame = pd.read_csv(folder / frame, sep="\t" if ".tsv" in str(frame) else ",", index_col=0)
        numbers = frame.select_dtypes("number").drop(columns=[source.label or "label"], errors="ignore")
        X, genes, samples = (
            numbers.to_numpy(float),
            numbers.columns.to_numpy(object),
            frame.index.astype(str).to_numpy(object),
        )
        sheet = frame.drop(columns=numbers.columns).astype(str).set_axis(samples)
    if source.samples is not None:
        sheet = sheet.join(pd.read_csv(folder / source.samples, dtype=str).pipe(lambda s: s.set_index(s.columns[0])))
    y = sheet[keys.get("label") or "label"].to_numpy(object)
    classes = np.unique(y)
    groups = sheet[keys["group"]].to_numpy(object) if keys.get("group") else None
    positive = (keys.get("positive") or classes[1]) if len(classes) == 2 else None
    return Dataset(np.ascontiguousarray(X), y, genes, samples, positive, groups, sheet=sheet)
