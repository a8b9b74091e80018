"""Classes, groups and batches, from columns or from sample names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Literal

import numpy as np
import pandas as pd

from gridsearch.core.errors import InputError, unknown
from gridsearch.core.text import listing
from gridsearch.data import column_names
from gridsearch.data.audit.batches import batch_columns, plain_names
from gridsearch.data.placeholders import is_placeholder
from gridsearch.data.source import DataSource, Pattern
from gridsearch.data.table import Table

TCGA_PATIENT = r"^TCGA[-.]\w\w[-.]\w{4}"

_MAX_COLUMNS = 1000
_MAX_CLASSES = 20


def values_of(table: Table, rule: str | Pattern, key: str) -> np.ndarray:
    """What a column or a pattern gives for each sample, with one spelling for each value and "" for none."""
    return tidied(as_written(table, rule, key), numbers=key == "label")


def labels_of(table: Table, rule: str | Pattern, source: DataSource) -> np.ndarray:
    """Each sample's class. A placeholder such as ``unknown`` is no class, unless the entry's keys name it."""
    merged = [old for olds in source.merge.values() for old in olds]
    named = [*(source.keep or ()), *source.drop, *merged, source.positive or ""]
    return tidied(as_written(table, rule, "label"), classes=named)


def as_written(table: Table, rule: str | Pattern, key: str) -> np.ndarray:
    """The text that a column or a pattern gives for each sample. ``key`` names the rule in messages."""
    name = rule if isinstance(rule, str) else rule.column
    if name is None:
        texts = table.samples
    elif (column := column_names.find(name, table.sheet.columns)) is not None:
        texts = table.sheet[column].to_numpy(object)
    elif unjoined := [finding.text for finding in table.findings if finding.code == "object_not_joined"]:
        raise InputError(f"There is no {key} column '{name}'. {unjoined[0]} Give both the same ids.")
    elif table.sheet.columns.empty:
        raise InputError(f"There is no {key} column '{name}': the file has only ids and values. {_where_labels(table)}")
    else:
        raise unknown(f"{key} column", name, table.sheet.columns)
    if isinstance(rule, Pattern):
        matches = [re.search(rule.pattern, text) for text in texts]
        if not any(matches):
            raise InputError(f"The {key} pattern '{rule.pattern}' matches none of {listing(texts, 5)}. Correct it.")
        texts = np.array([_captured(match) if match else "" for match in matches], object)
    return texts


def _captured(match: re.Match[str]) -> str:
    return next((group for group in match.groups() if group is not None), match[0])


def tidied(texts: np.ndarray, numbers: bool = True, classes: Iterable[str] = ()) -> np.ndarray:
    """Spellings that differ only in letter case or spacing become the commonest of them.

    Placeholders become "", except those among ``classes``.
    """
    spared = {_key(_clean(name)) for name in classes}
    spellings: dict[str, str] = {}
    meaning = {}
    for text, _ in Counter(texts.tolist()).most_common():
        clean = _clean(str(text), numbers)
        is_missing = not clean or (is_placeholder(clean) and _key(clean) not in spared)
        meaning[text] = "" if is_missing else spellings.setdefault(_key(clean), clean)
    return np.array([meaning[text] for text in texts], object)


def _key(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().removesuffix(".")


def _clean(text: str, numbers: bool = True) -> str:
    text = re.sub(r"^b'(.*)'$", r"\1", " ".join(text.split()))  # bytes, as Python prints them
    if numbers and re.fullmatch(r"[-+]?\d{1,9}([.,]\d+([eE][-+]?0*\d)?)?", text):
        number = float(text.replace(",", "."))
        is_padded = text.startswith("0") and text.isdigit()
        if number.is_integer() and not is_padded:
            return str(int(number))
    return text


def class_named(name: str, classes: Iterable[str], key: str) -> str:
    """The class that a user means by ``name``, in any letter case."""
    choices = sorted(set(classes) - {""})
    found = name if name in choices else next((c for c in choices if _key(c) == _key(_clean(name))), None)
    if found is None:
        raise unknown(f"class in `{key}`:", name, choices)
    return found


def default_label(table: Table) -> str | None:
    """The column called label or class, if there is one."""
    position = column_names.first_named(plain_names(table.sheet), "label", column_names.LABEL)
    return None if position is None else str(table.sheet.columns[position])


def no_label(table: Table) -> InputError:
    """The error for an entry without a label, with the columns that could serve."""
    if columns := [f"{name} ({sizes(values)})" for name, values in candidates(table.sheet).items()]:
        return InputError(f"Say which column holds the classes, with `label`. It could be: {listing(columns, 8)}.")
    return InputError(f"No column is called label or class. {_where_labels(table)}")


def _where_labels(table: Table) -> str:
    columns = f"set `label` to one of {listing(table.sheet.columns)}, " if len(table.sheet.columns) else ""
    return (
        f"Give a sheet of labels as `samples`, {columns}or cut them from the sample names "
        f"({listing(table.samples, 3)}) with label = {{ pattern = '^[A-Za-z]+' }}."
    )


def candidates(sheet: pd.DataFrame) -> dict[str, np.ndarray]:
    """The columns that could be classes, with their values. Batches are not among them."""
    sheet = sheet.iloc[:, :_MAX_COLUMNS]
    found = {}
    for name, column in sheet.drop(columns=batch_columns(sheet)).items():
        values = tidied(column.to_numpy(object))
        counts = Counter(values[values != ""].tolist())
        if 2 <= len(counts) <= min(_MAX_CLASSES, counts.total() / 2) and sorted(counts.values())[-2] >= 2:
            found[str(name)] = values
    return found


def sizes(values: np.ndarray, most: int = 5) -> str:
    """The commonest values and their counts, in words."""
    return listing((f"{name} {size}" for name, size in Counter(values[values != ""].tolist()).most_common()), most)


def rearranged(y: np.ndarray, source: DataSource) -> tuple[np.ndarray, np.ndarray]:
    """The classes after ``merge``, and which samples ``keep`` and ``drop`` leave. Both take old and new names."""
    merged = y.copy()
    moved = np.zeros(len(y), bool)
    for new, olds in source.merge.items():
        members = np.isin(y, [class_named(old, y, "merge") for old in olds])
        if (twice := members & moved).any():
            raise InputError(f"`merge` puts '{y[twice][0]}' into two classes. Keep it in one.")
        merged[members] = new
        moved |= members
    merged = tidied(merged, classes=set(merged)) if source.merge else merged

    def chosen(names: list[str], key: str) -> np.ndarray:
        found = [class_named(name, [*merged, *y], key) for name in names]
        return np.isin(merged, found) | np.isin(y, found)

    kept = np.ones(len(y), bool) if source.keep is None else chosen(source.keep, "keep")
    if source.drop:
        kept &= ~chosen(source.drop, "drop")
    return merged, kept


def rule_for(key: Literal["group", "batch"], table: Table, source: DataSource) -> str | Pattern | Literal[False] | None:
    """What the entry says of ``key``, or else what the file's format or the public set suggests."""
    rule = getattr(source, key)
    if rule is None:
        rule = table.defaults.get(key)
    return Pattern.parse(rule) if isinstance(rule, dict) else rule
