"""Making files from different platforms comparable, each by itself, before they are stacked."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gridsearch.core.errors import InputError
from gridsearch.core.schema import located
from gridsearch.data import gene_matching
from gridsearch.data.loading import annotations
from gridsearch.data.preprocessing.per_sample import Log2, LogCPM
from gridsearch.data.scale import value_scale
from gridsearch.data.source import Collapse
from gridsearch.data.table import Table

MIN_SHARE_OF_IDS = 0.5  # of the smallest file; platforms with fewer ids in common are matched by symbol
MIN_SHARE_OF_AGREEING_SYMBOLS = 0.5  # with fewer, the platforms only happen to number their probes alike
FAR_ABOVE_ANY_LOG = 100


def by_symbol(
    tables: Sequence[Table],
    files: Sequence[str],
    gene_sheets: Sequence[pd.DataFrame],
    collapse: Collapse | list[Collapse] | None,
) -> list[Table] | None:
    """Each table with its own annotation, collapse and scale. None where the files' own ids match them as well."""
    if isinstance(collapse, list) and len(collapse) != len(tables):
        raise InputError(f"`collapse` lists {len(collapse)} ways for {len(tables)} files. Give one, or one for each.")
    annotated = [_annotated(table, number, len(tables), gene_sheets) for number, table in enumerate(tables)]
    if not _need_symbols(annotated, collapse):
        return None
    scales = [value_scale(table.X) for table in annotated]
    to_logs = have_unlike_scales(annotated)
    ways = collapse if isinstance(collapse, list) else [collapse] * len(tables)
    for table, file, scale, asked in zip(annotated, files, scales, ways, strict=True):
        how = asked or ("sum" if scale == "counts" else "mean")
        with located(file):
            if how == "sum":  # sums are of values, not of their logs, and they keep each sample's total
                _to_symbols(table, how, file)
            if to_logs:
                _to_log_scale(table, scale, file)
            if how != "sum":
                _to_symbols(table, how, file)
        table.keep_genes(~annotations.are_bare_numbers(table))
    return annotated


def have_unlike_scales(tables: Sequence[Table]) -> bool:
    """Whether the tables are not all counts, all raw values or all logs."""
    return len({value_scale(table.X) for table in tables}) > 1


def to_one_scale(tables: Sequence[Table], files: Sequence[str]) -> None:
    """Where some files hold logs and others plainly do not, take the logs of those, over all their own genes."""
    if _mix_logs_and_raw_values(tables):
        for table, file in zip(tables, files, strict=True):
            with located(file):
                _to_log_scale(table, value_scale(table.X), file)


def _annotated(table: Table, number: int, n_tables: int, gene_sheets: Sequence[pd.DataFrame]) -> Table:
    """A copy with the symbols of the annotation table in the same position, or else of all that know its ids."""
    copy = replace(table, findings=list(table.findings))
    if len(gene_sheets) == n_tables and annotations.fits(copy, gene_sheets[number]):
        gene_sheets = [gene_sheets[number]]
    for sheet in gene_sheets:
        if annotations.fits(copy, sheet):
            annotations.annotate(copy, sheet)
    return copy


def _need_symbols(tables: Sequence[Table], collapse: Collapse | list[Collapse] | None) -> bool:
    if isinstance(collapse, list):
        return True
    if collapse is None and not any("symbol" in table.annotations for table in tables):
        return False
    shared = gene_matching.shared_genes(tables)
    if collapse is not None and (len(shared.ambiguous) or _mix_logs_and_raw_values(tables)):
        return True
    n_shared = len(shared.columns[0])
    symbols = [annotations.symbols_or_ids(table) for table in tables]
    if n_shared < MIN_SHARE_OF_IDS * min(len(table.genes) for table in tables):
        return len(set.intersection(*({name.upper() for name in names} for names in symbols))) > n_shared
    known = [
        np.char.upper(names[columns].astype(str))
        for table, names, columns in zip(tables, symbols, shared.columns, strict=True)
        if "symbol" in table.annotations
    ]
    return any((names == known[0]).mean() < MIN_SHARE_OF_AGREEING_SYMBOLS for names in known[1:])


def _to_symbols(table: Table, how: Collapse, file: str) -> None:
    if "symbol" in table.annotations or len(set(table.genes)) < len(table.genes):
        annotations.collapse(table, how, file)
    if "symbol" not in table.annotations:  # its ids are symbols already
        table.annotations = table.annotations.assign(symbol=pd.Series(table.genes, dtype=object))


def _mix_logs_and_raw_values(tables: Sequence[Table]) -> bool:
    has_logs = any(value_scale(table.X) == "logged" for table in tables)
    return has_logs and any(
        value_scale(table.X) != "logged" and np.fmax.reduce(table.X, axis=None) > FAR_ABOVE_ANY_LOG for table in tables
    )


def on_log_scale(X: np.ndarray, scale: str) -> tuple[np.ndarray, str]:
    """The logs of counts or raw values, and in words what they were and became."""
    if scale != "counts":
        done = "raw values, which became log2(value + 1), with negative ones raised to 0"
        return Log2(offset=1).apply(np.maximum(X, 0)), done
    step = LogCPM()
    step.check(X, None)
    return step.apply(X), f"read counts, which became log2(counts per million + 1) over its own {X.shape[1]:,} genes"


def _to_log_scale(table: Table, scale: str, file: str) -> None:
    if scale == "logged":
        return
    table.X, done = on_log_scale(table.X, scale)
    table.note(
        f"The files are on unlike scales. {file} holds {done}. Take no more logs in `preprocess`.",
        "file_brought_to_log_scale",
    )
