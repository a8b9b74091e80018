"""Reading the files and tables of ``expression``, each to a table of its own."""

import re
from collections.abc import Collection, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gridsearch.core.errors import InputError
from gridsearch.core.schema import located
from gridsearch.core.text import listing
from gridsearch.data import column_names
from gridsearch.data.loading import file_names, sample_matching
from gridsearch.data.loading.sample_files import read_sample_files
from gridsearch.data.readers import Hints, measurement_names, read
from gridsearch.data.source import DataSource, Pattern
from gridsearch.data.table import Table

MAX_ID_COLUMNS = 8
MAX_COLUMNS_OF_A_SAMPLE = 12
MIN_NAMELESS_FILES = 4  # fewer files without a header are likelier to be cohorts or classes than samples


def read_tables(
    parts: Sequence[Any], sheet_of_each: Sequence[pd.DataFrame | None], source: DataSource, known_genes: Collection[str]
) -> list[Table]:
    """Read each part, with its sample sheet as evidence of its layout."""
    are_files = all(isinstance(part, Path) for part in parts)
    names_repeat = are_files and len({part.name for part in parts}) < len(parts)

    def read_part(part: Any, hints: Hints) -> Table:
        with located(part.parent.name) if names_repeat else nullcontext():
            return _read(part, replace(hints, is_one_of_several=len(parts) > 1))

    first_hints = _hints(source, sheet_of_each[0], known_genes)
    first = read_part(parts[0], first_hints)
    share_a_sheet = all(sheet is sheet_of_each[0] for sheet in sheet_of_each)
    if len(parts) > 1 and len(first.samples) == 1 and are_files and share_a_sheet:
        tables = read_sample_files(parts, first, lambda path: read_part(path, first_hints))
    else:
        tables = [first]
        for part, sheet in zip(parts[1:], sheet_of_each[1:], strict=True):
            tables.append(read_part(part, first_hints if share_a_sheet else _hints(source, sheet, known_genes)))
            _check_columns_are_samples(tables, len(parts), source)
    if source.values not in (None, measurement_names.EVERY_COLUMN) and not known_genes:  # a panel's may not apply
        _check_values_were_chosen(tables, source)
    if are_files and are_sample_files(tables):
        _check_one_measurement(tables, parts)
    _name_after_files(tables, parts)
    return tables


def are_sample_files(tables: Sequence[Table]) -> bool:
    """Whether each table is one sample."""
    return all(len(table.samples) == 1 for table in tables)


def _hints(source: DataSource, sheet: pd.DataFrame | None, known_genes: Collection[str]) -> Hints:
    about_samples = source.columns_in_use()
    sheet_ids = []
    if sheet is not None:
        about_samples = [name for name in about_samples if column_names.find(name, sheet.columns) is None]
        id_columns = sample_matching.id_columns(sheet, source.sample_id)[:MAX_ID_COLUMNS]
        sheet_ids = [set(map(column_names.loose_id, sheet[name])) - {""} for name in id_columns]
    cuts_sample_names = isinstance(source.label, Pattern) and not source.label.column
    return Hints(
        orientation=source.orientation,
        sample_id=source.sample_id,
        header=source.header,
        decimal=source.decimal,
        worksheet=source.worksheet,
        layer=source.layer,
        values=source.values,
        about_samples=[*about_samples, *source.not_genes],
        are_genes=source.are_genes,
        dropped_samples=source.drop_samples,
        sheet_ids=sheet_ids,
        n_samples=None if sheet is None else len(sheet),
        pattern=source.label.pattern if isinstance(source.label, Pattern) and cuts_sample_names else None,
        known_genes=known_genes,
    )


def _read(part: Any, hints: Hints) -> Table:
    table = read(part, hints)
    if len(table.samples) == 1:  # a counter's summary rows say nothing that a study could use
        is_summary = column_names.named(table.sheet.columns.tolist(), column_names.UNASSIGNED_READS)
        table.sheet = table.sheet.loc[:, ~is_summary]
    if (infinite := np.isinf(table.X)).any():
        row, column = np.unravel_index(infinite.argmax(), infinite.shape)
        where = f" of {part.name}" if isinstance(part, Path) and len(table.X) == 1 else ""
        raise InputError(
            f"Gene {table.genes[column]} is infinite in sample {table.samples[row]}{where} ({infinite.sum():,} such "
            "values in all), as a log of zero is. Give the values before the log, or leave those cells empty."
        )
    return table


def _check_columns_are_samples(tables: Sequence[Table], n_files: int, source: DataSource) -> None:
    """A few columns whose names recur from file to file are measurements of one sample, whatever they are called."""
    first = tables[0]
    is_bare = all(table.sheet.columns.empty and "values" not in table.defaults for table in tables)
    if source.values is not None or not is_bare or not 1 < len(first.samples) <= MAX_COLUMNS_OF_A_SAMPLE:
        return
    if len(tables) < min(n_files, MIN_NAMELESS_FILES):
        return
    if not all(np.array_equal(table.samples, first.samples) for table in tables):
        return
    if not first.has_ids:
        if n_files >= MIN_NAMELESS_FILES:
            raise measurement_names.which_one([f"column_{number + 2}" for number in range(len(first.samples))])
    elif len({re.sub(r"\d+", "", name) for name in first.samples}) > 1:  # not rep1, rep2, rep3
        raise measurement_names.which_one(first.samples.tolist())


def _check_values_were_chosen(tables: Sequence[Table], source: DataSource) -> None:
    """``values`` must not go unheeded. Where cohorts are pooled, it may concern only some of them."""
    if not any("values" in table.defaults for table in tables):
        raise InputError(
            f"values = '{source.values}', but no columns of that measurement were found: the samples are "
            f"{listing(tables[0].samples, 5)}. Correct `values`, or remove it."
        )


def _check_one_measurement(tables: Sequence[Table], paths: Sequence[Path]) -> None:
    measurements = {table.defaults.get("values", "").lower(): path for table, path in zip(tables, paths, strict=True)}
    if len(measurements) > 1:
        found = [f"{path.parent.name}/{path.name} has {name or 'one column'}" for name, path in measurements.items()]
        raise InputError(
            f"The files hold different measurements: {listing(found)}. "
            "Give files of one pipeline, or set `values` to a column that all have."
        )


def _name_after_files(tables: Sequence[Table], parts: Sequence[Any]) -> None:
    """A pipeline's file does not name its sample, but its path does."""
    nameless = [
        number
        for number, table in enumerate(tables)
        if "values" in table.defaults and len(table.X) == 1 and not table.has_ids and isinstance(parts[number], Path)
    ]
    names = file_names.sample_names([parts[number] for number in nameless])
    for number, name in zip(nameless, names, strict=True):
        tables[number].samples = np.array([name], object)
        tables[number].has_ids = True
