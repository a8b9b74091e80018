"""From a table with a header to samples × genes, with what it says about each kept apart from the values."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gridsearch.core.errors import InputError, listing
from gridsearch.data import column_names
from gridsearch.data.gene_ids import annotations_from
from gridsearch.data.limits import check_axes
from gridsearch.data.readers._cells import block
from gridsearch.data.readers._header import RawTable, text_frame
from gridsearch.data.readers._hints import Hints
from gridsearch.data.readers._non_numeric_cells import refuse_spoilt_numbers, refuse_stray_text
from gridsearch.data.readers._numbers import NUMBER, TEXT
from gridsearch.data.readers._orientation import id_column, label_column, samples_in_rows
from gridsearch.data.table import Table


@dataclass
class _Axis:
    """The rows or the columns of the body: where they are, their names, and which hold text or nothing."""

    positions: np.ndarray
    names: np.ndarray
    is_text: np.ndarray
    has_numbers: np.ndarray
    set_apart: np.ndarray

    @property
    def is_blank(self) -> np.ndarray:
        return ~(self.is_text | self.has_numbers)


def to_table(
    table: RawTable, hints: Hints, ids: int | None = None, about: np.ndarray | None = None, about_rows: int = 0
) -> Table:
    """Lay a table out. A format may know the column of ids, and the columns and first rows that hold no values."""
    cells = table.cells
    kinds = block(cells.kinds, table.rows, table.columns)
    texts, numbers = kinds == TEXT, kinds == NUMBER
    text_columns = _count(texts[about_rows:], 0) > _count(numbers[about_rows:], 0)
    about = np.zeros(len(text_columns), bool) if about is None else about.copy()
    text_columns[: table.n_index] = True
    if (text_columns | about).all() or not numbers.any():
        raise InputError(
            "It holds no columns of numbers. Check that this is the expression table, that commas, semicolons or "
            "tabs separate its cells, and that `decimal` is right."
        )
    _refuse_long_form(table, text_columns)
    by_sample = samples_in_rows(table, text_columns, hints)
    by_format = ids is not None
    ids = id_column(table, text_columns, by_sample, hints) if ids is None else ids
    if not table.has_header and not column_names.among(table.names, hints.about_samples).any():
        labels = label_column(table) if by_sample and not hints.sheet_ids and not hints.n_samples else None
        table.names = _made_up_names(text_columns, ids, labels, "gene" if by_sample else "sample")
    if ids is not None:
        about[ids] = True
    inner = np.flatnonzero(~text_columns & ~about)
    every = np.arange(len(table.rows))
    row_texts, row_numbers = (_count(block(mask, every, inner), 1) for mask in (texts, numbers))
    row_names, nameless = _row_names(table, ids, text_columns, by_sample)
    rows = _Axis(table.rows, row_names, row_texts > row_numbers, row_numbers > 0, (every < about_rows) | nameless)
    columns = _Axis(table.columns, table.names, text_columns, numbers.any(axis=0), about)
    samples, genes = (rows, columns) if by_sample else (columns, rows)

    def text(at_samples: np.ndarray, at_genes: np.ndarray) -> np.ndarray:
        down, across = samples.positions[at_samples], genes.positions[at_genes]
        return cells.text(down, across) if by_sample else cells.text(across, down).T

    result = Table(np.empty((0, 0)), genes.names, samples.names, findings=table.findings)
    result.has_ids = ids is not None if by_sample else table.has_header
    is_gene = _choose_genes(genes, hints, by_sample, result)
    is_sample = _choose_samples(samples, hints, by_sample, by_format, result)
    if not is_gene.any() or not is_sample.any():
        raise InputError("It holds no expression values. Check that this is the right file, and its `orientation`.")
    check_axes(int(is_sample.sum()), int(is_gene.sum()))
    down, across = (np.flatnonzero(kept) for kept in ((is_sample, is_gene) if by_sample else (is_gene, is_sample)))
    checked = is_sample & ~column_names.among(samples.names, hints.dropped_samples)
    checked_rows, checked_columns = (checked, is_gene) if by_sample else (is_gene, checked)
    refuse_stray_text(table, texts, checked_rows, checked_columns, row_names)
    for axis, other, is_row in (columns, down, False), (rows, across, True):
        refuse_spoilt_numbers(table, np.flatnonzero(axis.is_text & ~axis.set_apart), other, is_row, row_names, hints)
    values = block(cells.values, table.rows[down], table.columns[across])
    result.X = np.array(values if by_sample else values.T, order="C")
    result.samples, result.genes = _short_paths(samples.names[is_sample]), genes.names[is_gene]
    facts = ~is_gene
    if by_sample and ids is not None and not column_names.among(table.names[[ids]], hints.about_samples)[0]:
        facts[ids] = False
    facts &= genes.is_text | (genes.names != "")
    names = np.array([name or "unnamed" for name in genes.names[facts]], object)
    result.sheet = text_frame(text(is_sample, facts), names)
    others = ~is_sample & ~samples.is_blank
    if not by_sample and ids is not None:
        others[ids] = False
    result.annotations = _annotations(samples.names, np.flatnonzero(others), lambda at: text(at, is_gene))
    if not result.has_ids:
        result.samples = column_names.numbered("sample", len(result.samples))
    return result


def _refuse_long_form(table: RawTable, is_text: np.ndarray) -> None:
    if (~is_text).sum() <= 4 and len(table.names) >= 3 and is_text.sum() >= 2:
        ids = [
            column_names.first_named(table.names, kind)
            for kind in (column_names.SAMPLE_ID, f"{column_names.GENE_ID}|{column_names.SYMBOL}")
        ]
        if all(at is not None and len(set(table.column(at))) <= len(table.rows) / 2 for at in ids):
            raise InputError(
                "It has a row for each pair of sample and gene. Pivot it, so that each sample or each gene is one row."
            )


def _count(mask: np.ndarray, axis: int) -> np.ndarray:
    return mask.view(np.uint8).sum(axis=axis, dtype=np.uint16 if mask.shape[axis] < 2**16 else np.uint32).astype(int)


def _made_up_names(is_text: np.ndarray, ids: int | None, labels: int | None, kind: str) -> np.ndarray:
    names = column_names.numbered("column", len(is_text))
    inner = ~is_text & ~np.isin(np.arange(len(names)), [at for at in (ids, labels) if at is not None])
    names[inner] = column_names.numbered(kind, int(inner.sum()))
    if labels is not None:
        names[labels] = "label"
    return names


def _row_names(table: RawTable, ids: int | None, is_text: np.ndarray, by_sample: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each row's name, and which rows are facts about samples: above the first gene, named in another column."""
    facts = np.zeros(len(table.rows), bool)
    if ids is None:
        return column_names.numbered("sample" if by_sample else "gene", len(table.rows)), facts
    names = table.column(ids)
    if not by_sample:
        facts[: int((names != "").argmax())] = True
        beside = table.cells.text(table.rows[facts], table.columns[: max(int(is_text.argmin()), 1)])
        names[facts] = [next((text for text in row[::-1] if text), "") for row in beside]
    for position in np.flatnonzero((names == "") & ~facts):
        names[position] = f"{'sample' if by_sample else 'gene'}_{position + 1}"
    return names, facts


def _choose_genes(genes: _Axis, hints: Hints, in_columns: bool, result: Table) -> np.ndarray:
    asked = column_names.among(genes.names, hints.about_samples)
    pattern = f"{column_names.ABOUT_SAMPLES}|{column_names.SUMMARY}|{column_names.UNASSIGNED_READS}"
    suspect = column_names.named(genes.names, pattern) | (genes.names == "")
    suspect[genes.is_blank] |= column_names.named(
        genes.names[genes.is_blank], column_names.GENE_ID
    )  # pandas gives that name a row
    is_gene = ~(genes.is_text | genes.set_apart | asked)
    for position in np.flatnonzero(suspect):
        name = genes.names[position]
        suspect[position] = name not in hints.known_genes and column_names.find(name, hints.are_genes) is None
    told = suspect & is_gene & ~genes.is_blank
    told[told] = ~column_names.named(genes.names[told], column_names.LABEL)
    if told.any():
        what = "columns" if in_columns else "rows"
        result.note(
            f"These {what} hold numbers, but their names are not those of genes, so they are left out: "
            f"{listing(name or '(no name)' for name in genes.names[told])}. List any that is a gene in `are_genes`."
        )
    if (mixed := genes.is_text & genes.has_numbers & ~(genes.set_apart | asked | suspect)).any():
        result.warn(
            f"These hold more text than numbers, so they are not used as genes: {listing(genes.names[mixed])}. "
            "If the text marks missing values, empty those cells."
        )
    return is_gene & ~suspect


def _choose_samples(samples: _Axis, hints: Hints, in_rows: bool, by_format: bool, result: Table) -> np.ndarray:
    suspect = column_names.named(samples.names, column_names.SUMMARY if in_rows else column_names.ABOUT_GENES) & (
        not by_format
    )
    suspect |= samples.names == ""
    for position in np.flatnonzero(suspect):
        suspect[position] = not any(column_names.loose_id(samples.names[position]) in ids for ids in hints.sheet_ids)
    left_out = (suspect | samples.is_blank | (samples.is_text & in_rows)) & ~samples.set_apart
    if (told := left_out & (in_rows | ~samples.is_text)).any():
        names = listing(name or "(no name)" for name in samples.names[told])
        result.note(
            f"These {'rows' if in_rows else 'columns'} are empty or are not samples, and are left out: {names}."
        )
    return ~(left_out | samples.is_text | samples.set_apart)


def _annotations(names: np.ndarray, others: np.ndarray, text: Callable[[np.ndarray], np.ndarray]) -> pd.DataFrame:
    if not len(others):
        return pd.DataFrame()
    useful = others[
        column_names.named(names[others], f"{column_names.SYMBOL}|{column_names.DESCRIPTION}|names?|genes?")
    ]
    return annotations_from(text_frame(text(useful).T, names[useful]))


def _short_paths(samples: np.ndarray) -> np.ndarray:
    """Read counters name samples by the paths of their alignments. The folders that all share say nothing."""
    if not all(name.lower().endswith((".bam", ".sam", ".cram")) for name in samples):
        return samples
    for depth in -1, -2:  # STAR gives all files one name, each in its sample's folder
        short = np.array([re.split(r"[/\\]", name)[depth:][0] for name in samples], object)
        if len(set(short)) == len(set(samples)):
            return short
    return samples
