"""From a dataset entry to a dataset."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gridsearch.core.errors import InputError, listing, unknown
from gridsearch.core.text import counted
from gridsearch.data import column_names, gene_ids
from gridsearch.data.audit import non_gene_columns
from gridsearch.data.dataset import Dataset, Finding
from gridsearch.data.loading import classes, design, labels, sheets
from gridsearch.data.readers import Hints, read, read_sheet
from gridsearch.data.source import DataSource, Pattern, as_list, path_in
from gridsearch.data.table import Table


def load(source: DataSource, folder: Path, name: str | None = None) -> Dataset:
    """Read and label a dataset. Paths are relative to ``folder``; without ``expression`` it is a public set."""
    table = assemble(source, folder, name)
    label = source.label or table.defaults.get("label") or labels.default_label(table)
    if label is None:
        raise labels.no_label(table)
    y = classes.choose_classes(table, source, _rule(label))
    positive = classes.choose_positive(table, source, y)
    groups = design.named_groups(table, source)
    non_gene_columns.set_aside(table, y, groups, source.are_genes)
    found = design.find_design(table, source, _rule(label), y, groups)
    return _finished(table, source, y, positive=positive, **found._asdict())


def load_unlabelled(source: DataSource, folder: Path, known_genes: Iterable[str] = ()) -> Dataset:
    """Read samples to predict. ``y`` is "" wherever the class is not given, and no sample is left out for that."""
    table = assemble(source, folder, None, frozenset(map(str, known_genes)))
    label = source.label or table.defaults.get("label") or labels.default_label(table)
    y = np.full(len(table.samples), "", object)
    if label is not None:
        try:
            y = labels.values_of(table, _rule(label), "label")
        except InputError as error:
            table.note(f"The samples have no labels. {error}")
    if (y != "").any():
        y, kept = labels.rearranged(y, source)
        table.keep_samples(kept)
        y = y[kept]
    return _finished(table, source, y)


def assemble(source: DataSource, folder: Path, name: str | None, known_genes: frozenset[str] | None = None) -> Table:
    """Everything that an entry's files hold, joined, before labels are chosen."""
    listed = [read_sheet(_resolved(part, folder)) for part in as_list(source.samples)]
    parts = [_resolved(part, folder) for part in as_list(source.expression)]
    if parts and source.use:
        raise InputError("`use` names a public set and `expression` a file. Keep one of them.")

    def joined(table: Table, sheet: pd.DataFrame) -> Table:
        in_sheet = sheets.join(table, sheet, source.sample_id)
        if not in_sheet.all() and known_genes is None:
            absent = table.samples[~in_sheet]
            table.warn(f"Left out, as the sheet lacks them: {counted(len(absent), 'sample')} ({listing(absent)}).")
            table.keep_samples(in_sheet)
        return table

    paired = len(parts) == len(listed) > 1
    sheet = sheets.stack_sheets(listed) if listed and not paired else None
    tables = []
    for number, part in enumerate(parts):
        own = listed[number] if paired else sheet
        table = read(part, _hints(source, own, known_genes))
        _check_finite(table)
        _set_aside_row_numbers(table, source, known_genes)
        tables.append(joined(table, listed[number]) if paired else table)
    table = _public(source.use or name) if not parts else tables[0]
    if len(tables) > 1:
        table = sheets.stack(tables, _file_names(parts))
    table = table if sheet is None else joined(table, sheet)
    table.findings += [Finding("warning", part.attrs["warning"]) for part in listed if "warning" in part.attrs]
    _drop_by_name(table, source, strict=known_genes is None)
    for part in as_list(source.annotations):
        gene_ids.annotate(table, read_sheet(_resolved(part, folder)))
    return table


def _public(name: str | None) -> Table:
    from gridsearch.data.public import fetch

    if not name:
        raise InputError("Say where the data is: give a file as `expression`, or a public set as `use`.")
    table = fetch(name)
    return replace(table, sheet=table.sheet.reset_index(drop=True), findings=list(table.findings))


def _resolved(part: Any, folder: Path) -> Any:
    return path_in(folder, part) if isinstance(part, str | os.PathLike) else part


def _file_names(parts: list[Any]) -> list[str]:
    names = [part.name if isinstance(part, Path) else f"table_{number + 1}" for number, part in enumerate(parts)]
    if len(set(names)) < len(names):
        names = [f"{part.parent.name}/{part.name}" if isinstance(part, Path) else "table" for part in parts]
    return column_names.unique(np.array(names, object)).tolist()


def _rule(given: Any) -> str | Pattern:
    return Pattern.parse(given) if isinstance(given, dict) else given


def _columns_named(source: DataSource) -> list[str]:
    names = [rule.column if isinstance(rule, Pattern) else rule for rule in (source.label, source.group, source.batch)]
    return [name for name in names if name]


def _hints(source: DataSource, sheet: pd.DataFrame | None, known_genes: frozenset[str] | None) -> Hints:
    columns = [] if sheet is None else sheets.id_columns(sheet, source.sample_id)
    wanted = [
        name for name in _columns_named(source) if sheet is None or column_names.find(name, sheet.columns) is None
    ]
    return Hints(
        orientation=source.orientation,
        sample_id=source.sample_id,
        header=source.header,
        decimal=source.decimal,
        worksheet=source.worksheet,
        layer=source.layer,
        about_samples=[*wanted, *source.not_genes],
        are_genes=source.are_genes,
        dropped_samples=source.drop_samples,
        sheet_ids=[]
        if sheet is None
        else [set(map(column_names.loose_id, sheet[name])) - {""} for name in columns[:8]],
        n_samples=len(sheet) if sheet is not None else None,
        pattern=source.label.pattern if isinstance(source.label, Pattern) and not source.label.column else None,
        known_genes=known_genes or (),
    )


def _check_finite(table: Table) -> None:
    if (infinite := np.isinf(table.X)).any():
        row, column = np.unravel_index(infinite.argmax(), infinite.shape)
        raise InputError(
            f"Gene {table.genes[column]} is infinite in sample {table.samples[row]} ({infinite.sum():,} such values in "
            "all), as a log of zero is. Give the values before the log, or leave those cells empty."
        )


def _set_aside_row_numbers(table: Table, source: DataSource, known_genes: frozenset[str] | None) -> None:
    if (found := non_gene_columns.counts_rows(table.X)).any():
        found &= ~column_names.among(table.genes, [*source.are_genes, *(known_genes or ())])
    if found.any():
        names = listing(table.genes[found])
        table.warn(f"These columns number the rows, so they are left out: {names}. List any true gene in `are_genes`.")
        non_gene_columns.move_to_sheet(table, found)


def _drop_by_name(table: Table, source: DataSource, strict: bool) -> None:
    if source.not_genes:
        non_gene_columns.move_to_sheet(table, column_names.among(table.genes, source.not_genes))
    for name in source.not_genes:
        if strict and column_names.find(name, table.sheet.columns) is None:
            raise unknown("column in `not_genes`:", name, [*table.sheet.columns, *table.genes[:5000]])
    for name in source.drop_samples:
        if strict and not column_names.among(table.samples, [name]).any():
            raise unknown("sample in `drop_samples`:", name, table.samples)
    table.keep_samples(~column_names.among(table.samples, source.drop_samples))


def _finished(table: Table, source: DataSource, y: np.ndarray, **facts: Any) -> Dataset:
    if 0 in table.X.shape:
        raise InputError("No sample or no gene is left. Check `keep`, `drop`, `drop_samples` and `not_genes`.")
    if source.collapse:
        gene_ids.collapse(table, source.collapse)
    renamed_genes = gene_ids.settle_ids(table)
    samples = column_names.unique(table.samples)
    if samples is not table.samples:
        table.note(f"Repeated sample ids are kept apart by a number: {listing(samples[samples != table.samples], 5)}.")
    return Dataset(
        np.ascontiguousarray(table.X, dtype=np.float64),
        y,
        table.genes,
        samples,
        sheet=_indexed(table.sheet, samples),
        annotations=_indexed(table.annotations, table.genes),
        findings=tuple(table.findings),
        renamed_genes=renamed_genes,
        **facts,
    )


def _indexed(frame: pd.DataFrame, ids: np.ndarray) -> pd.DataFrame:
    index = pd.Index(ids, dtype=object)
    return frame.set_axis(index) if len(frame.columns) else pd.DataFrame(np.empty((len(ids), 0), object), index)
