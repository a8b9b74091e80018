"""Joining sample sheets to the expression values, and to each other."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from gridsearch.core.errors import InputError, listing
from gridsearch.core.text import counted
from gridsearch.data import column_names
from gridsearch.data.loading import labels
from gridsearch.data.source import DataSource
from gridsearch.data.table import Table

TCGA_ID_LENGTHS = (16, 15, 12)  # the starts of a barcode that name the vial, the sample and the patient
FEWEST_IDS = 12  # a column with so many different words may hold ids, however often each repeats

_NAMES_AN_ID = f"{column_names.SAMPLE_ID}|{column_names.PATIENT}"
_NUMBER = re.compile(r"[-+]?[\d.,]*")


def id_columns(sheet: pd.DataFrame, sample_id: str | None) -> list[str]:
    """The columns of a sheet that could hold sample ids, the likeliest first."""
    asked = None if sample_id is None else column_names.find(sample_id, sheet.columns)
    if asked is not None:
        return [asked]
    names = sheet.columns.to_numpy(object)
    is_named = column_names.named(names, column_names.SAMPLE_ID)
    others = names[~is_named & ~column_names.named(names, column_names.LABEL)]
    distinct = [name for name in others if sheet[name].nunique() > len(sheet) / 2]
    repeating = [name for name in others if name not in distinct and _holds_repeated_ids(sheet[name], name)]
    return [*names[is_named], *distinct, *repeating]


def _holds_repeated_ids(column: pd.Series, name: str) -> bool:
    if column_names.named([name], f"{column_names.PATIENT}|.*[ _.](id|barcode)")[0]:
        return True
    return column.nunique() >= FEWEST_IDS and not _holds_numbers(column)


def _holds_numbers(column: pd.Series) -> bool:
    return all(map(_NUMBER.fullmatch, column))


def join(table: Table, sheet: pd.DataFrame, source: DataSource, aliases: Sequence[np.ndarray] = ()) -> np.ndarray:
    """Add the sheet's columns to the table, and return which samples the sheet lists.

    ``aliases`` are other names of the samples, such as those of their files and folders.
    """
    candidates = id_columns(sheet, source.sample_id)
    names = [table.samples, *aliases] if table.has_ids else list(aliases)
    if sheet.attrs.get("in_order") or not names:
        rows = _rows_by_position(table, sheet, candidates)
    else:
        key, rows = _rows_by_id(names, sheet, candidates)
        sheet = _with_agreeing_rows(table, sheet, key, rows, source)
        _report_unpaired(table, sheet[key], rows)
    joined = np.where(rows[:, None] >= 0, sheet.to_numpy(object)[rows], "")
    _add_columns(table, pd.DataFrame(joined, columns=sheet.columns, dtype=object))
    return rows >= 0


def _rows_by_position(table: Table, sheet: pd.DataFrame, candidates: list[str]) -> np.ndarray:
    """Order is trusted only where there is nothing else: a sheet that was sorted would mislabel samples unseen."""
    for name in candidates:
        if column_names.named([name], _NAMES_AN_ID)[0] or not _holds_numbers(sheet[name]):
            raise InputError(
                f"The sample sheet has ids ('{name}': {listing(sheet[name], 3)}) and the expression table has none. "
                "Add the ids to the table, or set `sample_id` to its column of ids. If the rows of both are surely in "
                "one order, remove the ids from the sheet."
            )
    if len(sheet) != len(table.samples):
        raise InputError(
            f"`samples` has {len(sheet):,} rows for {len(table.samples):,} samples, and there are no ids to join "
            "them by. Give one row for each sample, in order, or add sample ids to both files."
        )
    table.note("`samples` has no ids, so it is joined by position.", "joined_by_position")
    return np.arange(len(sheet))


def _rows_by_id(names: Sequence[np.ndarray], sheet: pd.DataFrame, candidates: list[str]) -> tuple[str, np.ndarray]:
    """The column that tells most samples apart, and each sample's first row by it, or −1."""
    if not candidates:
        raise InputError(
            f"The expression table names its samples ({listing(names[0], 3)}), but no column of the sample sheet "
            f"({listing(sheet.columns, 6)}) holds ids, and its order is not trusted. Add a column of those ids."
        )
    best_key, best_rows, most_found = candidates[0], np.empty(0, int), 0
    for number, samples in enumerate(names):
        for key in candidates:
            if number > 0 and _holds_numbers(sheet[key]) and not column_names.named([key], _NAMES_AN_ID)[0]:
                continue  # an age or a row's number could equal a piece of a file's name
            rows = _rows_of(samples, sheet[key].to_numpy(object))
            n_found = len(set(rows.tolist()) - {-1})
            if n_found == len(samples):
                return key, rows
            if n_found > most_found:
                best_key, best_rows, most_found = key, rows, n_found
    if not most_found:
        raise InputError(
            f"No sample of the expression table ({listing(names[0], 3)}) is in the sample sheet, whose column "
            f"'{best_key}' has {listing(sheet[best_key], 3)}. Use the same ids in both, or set `sample_id` or "
            "`orientation`."
        )
    return best_key, best_rows


def _rows_of(samples: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """The first row of each sample among ``ids``, or −1. An id that is only spelt alike counts if no other is."""
    exact = {name: row for row, name in reversed(list(enumerate(ids))) if name}
    rows = np.array([exact.get(sample, -1) for sample in samples])
    if (rows >= 0).all():
        return rows
    alike: dict[str, int] = {}
    for name in exact.keys() - set(samples.tolist()):
        for spelling in set(map(column_names.loose_id, _with_ends_of_path(name))):
            alike[spelling] = -1 if spelling in alike else exact[name]
    rows[rows < 0] = [alike.get(column_names.loose_id(sample), -1) for sample in samples[rows < 0]]
    for position in np.flatnonzero(rows < 0):
        if samples[position].startswith("TCGA"):
            starts = (samples[position].replace(".", "-")[:length] for length in TCGA_ID_LENGTHS)
            rows[position] = next((exact[start] for start in starts if start in exact), -1)
    return rows


def _with_ends_of_path(name: str) -> list[str]:
    """An id and, if it is the path of a file, its name with and without its folder."""
    parts = re.split(r"[/\\]", name)
    return [name, parts[-1], "/".join(parts[-2:])] if "." in parts[-1] else [name]


def _with_agreeing_rows(
    table: Table, sheet: pd.DataFrame, key: str, rows: np.ndarray, source: DataSource
) -> pd.DataFrame:
    """The sheet with what an id's rows agree on in its first row, and without the columns on which they differ."""
    ids = sheet[key]
    repeated = sheet[ids.isin(ids.iloc[rows[rows >= 0]]) & ids.duplicated(keep=False)]
    if repeated.empty:
        return sheet
    given = repeated.apply(lambda column: pd.Series(labels.tidied(column.to_numpy(object)), column.index, object))
    by_id = given.mask(given == "").groupby(repeated[key].to_numpy(), sort=False)
    differs = by_id.nunique() > 1
    differing = [name for name in sheet.columns if differs[name].any()]
    for name in differing:
        if _is_in_use(name, source):
            raise InputError(
                f"The sample sheet has differing rows for {listing(differs.index[differs[name]])}, in the column "
                f"'{name}'. Keep one row for each sample, or make them agree."
            )
    agreed = sheet.copy()
    first_given = repeated.mask(given == "").groupby(repeated[key].to_numpy()).transform("first")
    agreed.loc[repeated.index] = first_given.where(first_given.notna(), repeated)
    text = f"The sheet has several rows for {counted(len(differs), 'id')} in '{key}', which count as one."
    if differing:
        text += f" They differ in these columns, which therefore cannot be used: {listing(differing)}."
    table.note(text, "sheet_rows_merged")
    return agreed.drop(columns=differing)


def _is_in_use(name: str, source: DataSource) -> bool:
    """Whether the entry names a column, or leaves it to be the label or the patient by its name."""
    if column_names.find(name, source.columns_in_use()) is not None:
        return True
    is_label = source.label is None and column_names.named([name], column_names.LABEL)[0]
    return bool(is_label or (source.group is None and column_names.named([name], column_names.PATIENT)[0]))


def _report_unpaired(table: Table, ids: pd.Series, rows: np.ndarray) -> None:
    is_shared = (rows >= 0) & (np.bincount(rows + 1)[rows + 1] > 1)
    if is_shared.any():
        table.warn(
            f"These samples share a row of the sheet, and so all its values: {listing(table.samples[is_shared])}.",
            "samples_share_sheet_row",
        )
    unused = ids[~ids.isin(ids.iloc[rows[rows >= 0]])].unique()
    if len(unused):
        table.note(
            f"The sheet lists {counted(len(unused), 'sample')} without values: {listing(unused, 5)}.",
            "sheet_rows_unused",
        )


def _add_columns(table: Table, joined: pd.DataFrame) -> None:
    replaced = []
    for in_table in table.sheet.columns:
        name = column_names.find(in_table, joined.columns)
        if name is None:
            continue
        replaced.append(in_table)
        pairs = zip(table.sheet[in_table], joined[name], strict=True)
        differ = [bool(old and new) and old.casefold() != new.casefold() for old, new in pairs]
        if any(differ) and in_table != "file":
            table.warn(
                f"Both files give '{name}', and differ on {listing(table.samples[differ])}. The sheet wins.",
                "sheet_contradicts_table",
            )
    table.sheet = pd.concat([table.sheet.drop(columns=replaced), joined], axis=1)
    if joined.columns.tolist() == ["label"]:
        table.defaults.pop("label", None)


def combine(sheets: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Several sheets as one: side by side where one tells more of another's samples or patients, else stacked."""
    combined = sheets[0]
    for sheet in sheets[1:]:
        key = _linking_column(combined, sheet)
        if key is None:
            combined = stack_sheets([combined, sheet], [len(combined), len(sheet)])
        else:
            unnamed = sheet[key] == ""
            combined = combined.merge(sheet[~unnamed], how="outer", on=key).fillna("").astype(object)
    combined.attrs["in_order"] = all(sheet.attrs.get("in_order") for sheet in sheets)
    return combined


def _linking_column(first: pd.DataFrame, second: pd.DataFrame) -> str | None:
    """The only column that two sheets share, if it holds the same ids, as in cBioPortal's samples and patients."""
    shared = [name for name in first.columns if name in second.columns]
    if len(shared) == 1 and shared[0] in id_columns(first, None) and first[shared[0]].isin(second[shared[0]]).any():
        return str(shared[0])
    return None


def stack_sheets(sheets: Sequence[pd.DataFrame], lengths: Sequence[int]) -> pd.DataFrame:
    """The rows of all, with columns matched in any letter case and "" where a sheet lacks one."""
    ends = np.cumsum(lengths)
    columns: dict[str, np.ndarray] = {}
    for sheet, length, end in zip(sheets, lengths, ends, strict=True):
        earlier = list(columns)
        for name, column in sheet.items():
            spelling = name if name in columns else column_names.find(str(name), earlier) or name
            if spelling not in columns:
                columns[spelling] = np.full(ends[-1], "", object)
            columns[spelling][end - length : end] = column.to_numpy(object)
    return pd.DataFrame(columns, index=range(ends[-1]), dtype=object)
