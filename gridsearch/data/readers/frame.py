"""pandas DataFrames and plain arrays."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from gridsearch.core.errors import InputError
from gridsearch.data.limits import check_values
from gridsearch.data.readers._cells import Cells
from gridsearch.data.readers._numbers import ABSENT, NUMBER, parse
from gridsearch.data.readers._raw_table import RawTable


def raw_table(frame: Any) -> RawTable:
    """The table of a DataFrame. An index that only numbers the rows is not a column."""
    if hasattr(frame, "to_pandas"):
        frame = frame.to_pandas()
    if not isinstance(frame, pd.DataFrame | pd.Series) and np.ndim(frame) not in (1, 2):
        raise InputError(f"A {type(frame).__name__} is not a table. Give a DataFrame, AnnData or the path of a file.")
    frame = pd.DataFrame(frame)
    if frame.empty:
        raise InputError("The table is empty. Check how it was made.")
    check_values(frame.size)
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    if frame.index.name is None and frame.index.equals(pd.RangeIndex(len(frame))):
        levels = []
    labels = ["" if level.name is None else level.name for level in levels] + frame.columns.tolist()
    names = np.array([label.strip() if isinstance(label, str) else spelt(label) for label in labels], object)
    dtypes = frame.dtypes.tolist()
    numeric = {dtype: getattr(dtype, "kind", "O") in "iuf" for dtype in set(dtypes)}
    is_numeric = np.array([numeric[dtype] for dtype in dtypes])
    values = np.empty((len(frame), len(names)))
    numbers = frame if is_numeric.all() else frame.iloc[:, is_numeric]
    values[:, len(levels) + np.flatnonzero(is_numeric)] = numbers.to_numpy(float, na_value=np.nan)
    others = [*range(len(levels)), *(len(levels) + np.flatnonzero(~is_numeric))]
    kinds = np.where(np.isnan(values), np.uint8(ABSENT), np.uint8(NUMBER))
    originals = np.column_stack(
        [*(level.to_numpy(object) for level in levels), frame.iloc[:, ~is_numeric].to_numpy(object)]
    )
    texts = np.array([spelt(item) for item in originals.ravel()], object).reshape(originals.shape)
    parsed = parse(pa.array(texts.ravel(), pa.string()))
    values[:, others], kinds[:, others] = (part.reshape(texts.shape) for part in parsed)
    place = np.full(len(names), -1)
    place[others] = np.arange(len(others))

    def text_at(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        result, as_text = np.empty(len(rows), object), place[columns] >= 0
        result[as_text] = texts[rows[as_text], place[columns[as_text]]]
        result[~as_text] = [spelt(value) for value in values[rows[~as_text], columns[~as_text]].tolist()]
        return result

    cells = Cells(values, kinds, text_at, np.full(len(frame), len(names)))
    has_header = not frame.columns.equals(pd.RangeIndex(frame.shape[1]))
    return RawTable(cells, np.arange(len(frame)), np.arange(len(names)), names, has_header, n_index=len(levels))


def spelt(value: Any) -> str:
    """A value as a person would write it: nothing for a missing one, and 1 for 1.0."""
    if isinstance(value, str):
        return str(value).strip()
    if isinstance(value, bytes):
        return value.decode(errors="replace").strip()
    if isinstance(value, tuple):
        return "_".join(filter(None, map(spelt, value)))
    if isinstance(value, float | np.floating):
        number = float(value)
        return (
            "" if number != number else str(int(number)) if number.is_integer() and abs(number) < 1e16 else str(value)
        )
    return "" if value is None or value is pd.NA or value is pd.NaT else str(value)


def as_text(frame: pd.DataFrame) -> pd.DataFrame:
    columns = {str(name): [spelt(value) for value in column.tolist()] for name, column in frame.items()}
    return pd.DataFrame(columns, dtype=object)
