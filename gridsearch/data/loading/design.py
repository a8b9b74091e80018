"""The design of a study: which samples belong together, and which were processed together."""

from typing import Any, NamedTuple

import numpy as np

from gridsearch.core.errors import listing
from gridsearch.data import column_names
from gridsearch.data.audit.batches import batch_columns, crossed, determines
from gridsearch.data.audit.duplicates import duplicate_pairs, linked
from gridsearch.data.loading import labels
from gridsearch.data.source import DataSource, Pattern
from gridsearch.data.table import Table


class Design(NamedTuple):
    """The fields of a ``Dataset`` that describe its design."""

    groups: np.ndarray | None
    batches: np.ndarray | None
    batches_inferred: bool


def find_design(
    table: Table, source: DataSource, label: str | Pattern, y: np.ndarray, groups: np.ndarray | None
) -> Design:
    """Groups and batches, from the entry's keys or else from the data. ``groups`` come from ``named_groups``."""
    groups = _group_duplicates(table, source, y, groups)
    rule = table.defaults.get("batch") if source.batch is None else source.batch
    if rule is not None:
        return Design(groups, labels.values_of(table, _rule(rule), "batch") if rule else None, False)
    batches = _inferred_batches(table, label, y, groups)
    return Design(groups, batches, batches is not None)


def _inferred_batches(
    table: Table, label: str | Pattern, y: np.ndarray, groups: np.ndarray | None
) -> np.ndarray | None:
    label_column = label if isinstance(label, str) else label.column
    columns = {}
    for name in batch_columns(table.sheet):
        values = labels.values_of(table, name, "batch")
        is_label = name == column_names.find(label_column or "", table.sheet.columns) and determines(values, y)
        is_group = groups is not None and determines(values, groups)
        is_split = name == "file" and "split" in table.sheet and _same(values, table.sheet["split"].to_numpy(object))
        if len(set(values)) > 1 and not (is_label or is_group or is_split):
            columns[name] = values
    if not columns:
        return None
    names, batches = crossed(columns, y)
    origins = ["the files" if name == "file" else f"the column '{name}'" for name in names]
    table.note(
        f"The samples come in {len(set(batches)):,} batches, going by {' and '.join(origins)}, so a score must beat "
        "what the batch alone gives. To change that, set `batch` to a column, or batch = false.",
        "batches_inferred",
    )
    return batches


def _same(first: np.ndarray, second: np.ndarray) -> bool:
    return determines(first, second) and determines(second, first)


def _rule(given: Any) -> str | Pattern:
    return Pattern.parse(given) if isinstance(given, dict) else given


def named_groups(table: Table, source: DataSource) -> np.ndarray | None:
    rule = table.defaults.get("group") if source.group is None else source.group
    if rule is None and (rule := labels.default_group(table)) is not None:
        origin = f"the column '{rule}'" if isinstance(rule, str) else "their TCGA barcodes"
        table.note(f"A patient's samples are kept together, going by {origin}. To undo that, set group = false.")
    if not rule:
        return None
    groups = labels.values_of(table, _rule(rule), "group")
    if (alone := groups == "").any():
        table.note(f"Samples without a group each form their own: {listing(table.samples[alone], 5)}.")
        groups[alone] = [f"sample {sample}" for sample in column_names.unique(table.samples)[alone]]
    return groups


def _group_duplicates(table: Table, source: DataSource, y: np.ndarray, groups: np.ndarray | None) -> np.ndarray | None:
    if source.duplicates == "distinct":
        return groups
    pairs = duplicate_pairs(table.X)
    ids = column_names.unique(table.samples)
    if ids is not table.samples and len(set(table.samples)) > max(len(set(y)), len(y) / 20):  # not class names
        files = table.sheet["file"] if "file" in table.sheet else np.zeros(len(y))
        first: dict[tuple[str, Any], int] = {}
        named = [(first.setdefault(key, row), row) for row, key in enumerate(zip(table.samples, files, strict=True))]
        pairs = list(dict.fromkeys(pairs + [(earlier, later) for earlier, later in named if earlier != later]))
    if not pairs:
        return groups
    table.warn(
        f"Duplicate samples are kept on one side of every split: {listing(f'{ids[a]} = {ids[b]}' for a, b in pairs)}. "
        'Remove them with `drop_samples`, or set duplicates = "distinct" if they are different samples.'
    )
    if clashes := [f"{ids[a]} ({y[a]}) and {ids[b]} ({y[b]})" for a, b in pairs if y[a] != y[b]]:
        table.warn(f"Duplicate samples have different labels: {listing(clashes)}. Check them.")
    return linked(ids if groups is None else groups, pairs)
