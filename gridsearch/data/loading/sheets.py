"""Joining a sample sheet to the expression values, and stacking several tables."""

import re

import numpy as np
import pandas as pd

from gridsearch.core.errors import InputError, listing
from gridsearch.core.text import counted
from gridsearch.data import column_names, gene_matching
from gridsearch.data.limits import check_shape
from gridsearch.data.table import Table


def id_columns(sheet: pd.DataFrame, sample_id: str | None) -> list[str]:
    """The columns of a sheet that could hold sample ids, the likeliest first."""
    if sample_id is not None and (name := column_names.find(sample_id, sheet.columns)) is not None:
        return [name]
    names = sheet.columns.to_numpy(object)
    is_named = column_names.named(names, column_names.SAMPLE_ID)
    ordered = [*names[is_named], *names[~is_named & ~column_names.named(names, column_names.LABEL)]]
    distinct = {name: len(set(sheet[name].tolist())) for name in ordered}
    return [name for name in ordered if distinct[name] > len(sheet) / 2 or (name in names[is_named])]


def join(table: Table, sheet: pd.DataFrame, sample_id: str | None) -> np.ndarray:
    """Add the sheet's columns, by id where both have ids, and return which samples the sheet lists."""
    candidates = id_columns(sheet, sample_id)
    matches = {name: _rows(table.samples, sheet[name].to_numpy(object)) for name in candidates if table.has_ids}
    key = max(matches, key=lambda name: len(set(matches[name].tolist()) - {-1}), default=None)
    if key is None:
        if len(sheet) != len(table.samples):
            raise InputError(
                f"`samples` has {len(sheet):,} rows for {len(table.samples):,} samples, and there are no ids to join "
                "them by. Give one row for each sample, in order, or add sample ids to both files."
            )
        rows = np.arange(len(sheet))
        (table.warn if candidates else table.note)("`samples` is joined by position, as only one file or none has ids.")
        if candidates and column_names.named(candidates[:1], column_names.SAMPLE_ID)[0]:
            table.samples, table.has_ids = sheet[candidates[0]].to_numpy(object), True
    else:
        rows = matches[key]
        _check_match(table, sheet, key, rows)
    joined = pd.DataFrame(np.where(rows[:, None] >= 0, sheet.to_numpy(object)[rows], ""), None, sheet.columns, object)
    replaced = {own: name for own in table.sheet.columns if (name := column_names.find(own, sheet.columns)) is not None}
    for own, name in replaced.items():
        pairs = zip(table.sheet[own], joined[name], strict=True)
        if any(differ := [bool(a and b) and a.casefold() != b.casefold() for a, b in pairs]):
            table.warn(f"Both files give '{name}', and differ on {listing(table.samples[differ])}. The sheet wins.")
    table.sheet = pd.concat([table.sheet.drop(columns=list(replaced)), joined], axis=1)
    if sheet.columns.tolist() == ["label"]:
        table.defaults.pop("label", None)
    return rows >= 0


def _rows(samples: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """The row of each sample among ``ids``, or -1. An id that is only spelt alike counts if no other is."""
    exact = {name: row for row, name in reversed(list(enumerate(ids))) if name}
    rows = np.array([exact.get(sample, -1) for sample in samples])
    if (rows < 0).any():
        alike: dict[str, int] = {}
        for name in exact.keys() - set(samples.tolist()):
            key = column_names.loose_id(name)
            alike[key] = -1 if key in alike else exact[name]
        rows[rows < 0] = [alike.get(column_names.loose_id(sample), -1) for sample in samples[rows < 0]]
    for row in np.flatnonzero(rows < 0):  # a sheet may hold the start of a TCGA barcode: the sample, or the patient
        if samples[row].startswith("TCGA"):
            starts = (samples[row].replace(".", "-")[:length] for length in (16, 15, 12))
            rows[row] = next((exact[start] for start in starts if start in exact), -1)
    return rows


def _check_match(table: Table, sheet: pd.DataFrame, key: str, rows: np.ndarray) -> None:
    ids = sheet[key].to_numpy(object)
    if (rows < 0).all():
        raise InputError(
            f"No sample of the expression table ({listing(table.samples, 3)}) is in the sample sheet, whose column "
            f"'{key}' has {listing(ids, 3)}. Use the same ids in both, or set `sample_id` or `orientation`."
        )
    used = sheet[key].isin(ids[rows[rows >= 0]])
    repeated = sheet[used & sheet[key].duplicated(keep=False)].drop_duplicates()
    if len(clashes := repeated[key][repeated[key].duplicated()].unique()):
        raise InputError(f"The sample sheet has differing rows for {listing(clashes)}. Keep one row for each sample.")
    if (shared := (rows >= 0) & (np.bincount(rows + 1)[rows + 1] > 1)).any():
        table.warn(f"These samples share a row of the sheet, and so all its values: {listing(table.samples[shared])}.")
    if not used.all():
        extra = ids[~used.to_numpy()]
        table.note(f"The sheet lists {counted(len(extra), 'sample')} without values: {listing(extra, 5)}.")


def stack(tables: list[Table], files: list[str]) -> Table:
    """The samples of several tables, on the genes that all have. The column ``file`` says where each came from."""
    common = gene_matching.shared_genes(tables)
    ambiguous = common.check_ambiguous()
    shared = common.columns[0]
    if not len(shared):
        examples = "; ".join(
            f"{file} has {listing(table.genes[:3])}" for file, table in zip(files, tables, strict=True)
        )
        raise InputError(f"The files of `expression` share no gene id ({examples}). Use the same ids in all.")
    sizes = [len(table.samples) for table in tables]
    check_shape(sum(sizes), len(shared))
    parts = [table.X[:, columns] for table, columns in zip(tables, common.columns, strict=True)]
    samples = np.concatenate([table.samples for table in tables])
    has_ids = any(table.has_ids for table in tables)
    if max(sizes) == 1 and len(set(samples)) == 1:  # a file for each sample, with nothing inside to tell them apart
        samples, has_ids = np.array(files, object), True
    result = Table(np.concatenate(parts), tables[0].genes[shared], samples, has_ids=has_ids)
    result.samples = samples if has_ids else column_names.numbered("sample", len(samples))
    result.sheet = stack_sheets([table.sheet.reindex(range(len(table.samples))) for table in tables])
    result.sheet["file"] = np.repeat(np.array(files, object), sizes)
    if "split" not in result.sheet and (sides := _sides(files)):
        result.sheet["split"] = np.repeat(np.array(sides, object), sizes)
    if len(tables[0].annotations):
        result.annotations = tables[0].annotations.iloc[shared].reset_index(drop=True)
    result.findings = list(dict.fromkeys(finding for table in tables for finding in table.findings))
    result.defaults = tables[0].defaults
    result.findings += ambiguous
    if lost := max(len(table.genes) for table in tables) - len(shared):
        result.warn(
            f"The files share {len(shared):,} genes; {lost:,} more of the largest file are left out.",
            "genes_not_shared",
        )
    return result


def stack_sheets(sheets: list[pd.DataFrame]) -> pd.DataFrame:
    if len(sheets) == 1:
        return sheets[0]
    names: list[str] = []
    aligned = []
    for sheet in sheets:
        spelt = {name: column_names.find(name, names) or name for name in sheet.columns if name not in names}
        columns = {spelt.get(name, name): column.tolist() for name, column in sheet.items()}
        names += [name for name in columns if name not in names]
        aligned.append((columns, len(sheet)))
    stacked = {name: [item for part, size in aligned for item in part.get(name, [""] * size)] for name in names}
    return pd.DataFrame(stacked, index=range(sum(map(len, sheets))), dtype=object)


def _sides(files: list[str]) -> list[str]:
    """Train or test for each file, where the names of all say so."""
    trains = [bool(re.search("(?i)train", file)) for file in files]
    tests = [bool(re.search("(?i)(?<![a-z])test|independent|valid|holdout", file)) for file in files]
    plain = any(trains) and any(tests) and all(train != test for train, test in zip(trains, tests, strict=True))
    return ["train" if train else "test" for train in trains] if plain else []
