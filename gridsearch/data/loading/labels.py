"""Classes, groups and batches, from columns or from sample names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

from gridsearch.core.errors import InputError, listing, unknown
from gridsearch.data import column_names
from gridsearch.data.source import DataSource, Pattern
from gridsearch.data.table import Table

TCGA_PATIENT = r"^TCGA[-.]\w\w[-.]\w{4}"

_CASE = (
    r"tumou?r|cancer|\bcarcinoma|malignant|disease|\bcase|positive|relapse|recurr|metasta|^(yes|true|pos|0?1|t)$|\+$"
)
_CONTROL = (
    r"normal|healthy|control|benign|negative|adjacent|vehicle|untreated|\bnon|\bno(t|\b)|\bfree\b|\bwithout\b|"
    r"^(false|neg|ctrl|wt|wild.?type|0|-1|n)$|-$"
)


def values_of(table: Table, rule: str | Pattern, key: str) -> np.ndarray:
    """What a column or a pattern gives for each sample, with one spelling for each value and "" for none."""
    name = rule if isinstance(rule, str) else rule.column
    if name is None:
        texts = table.samples
    elif (column := column_names.find(name, table.sheet.columns)) is not None:
        texts = table.sheet[column].to_numpy(object)
    elif table.sheet.columns.empty:
        raise InputError(f"There is no {key} column '{name}': the file has only ids and values. {_where_labels(table)}")
    else:
        raise unknown(f"{key} column", name, table.sheet.columns)
    if isinstance(rule, Pattern):
        matches = [re.search(rule.pattern, text) for text in texts]
        if not any(matches):
            raise InputError(f"The {key} pattern '{rule.pattern}' matches none of {listing(texts, 5)}. Correct it.")
        texts = np.array([_captured(match) if match else "" for match in matches], object)
    return tidied(texts, numbers=key == "label")


def _captured(match: re.Match[str]) -> str:
    return next((group for group in match.groups() if group is not None), match[0])


def tidied(texts: np.ndarray, numbers: bool = True) -> np.ndarray:
    """Spellings that differ only in letter case or spacing become the commonest of them."""
    spellings: dict[str, str] = {}
    meaning = {}
    for text, _ in Counter(texts.tolist()).most_common():
        clean = _clean(str(text), numbers)
        meaning[text] = "" if clean.casefold() in column_names.MISSING else spellings.setdefault(_key(clean), clean)
    return np.array([meaning[text] for text in texts], object)


def _key(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().removesuffix(".")


def _clean(text: str, numbers: bool = True) -> str:
    text = re.sub(r"^b'(.*)'$", r"\1", " ".join(text.split()))  # bytes, as Python prints them
    if numbers and re.fullmatch(r"[-+]?\d{1,9}([.,]\d+([eE][-+]?0*\d)?)?", text):
        number = float(text.replace(",", "."))
        return str(int(number)) if number.is_integer() and (text[0] != "0" or not text.isdigit()) else text
    return text


def class_named(name: str, classes: Iterable[str], key: str) -> str:
    choices = sorted(set(classes) - {""})
    found = name if name in choices else next((c for c in choices if _key(c) == _key(_clean(name))), None)
    if found is None:
        raise unknown(f"class in `{key}`:", name, choices)
    return found


def default_label(table: Table) -> str | None:
    position = column_names.first_named(table.sheet.columns.tolist(), "label", column_names.LABEL)
    return None if position is None else str(table.sheet.columns[position])


def no_label(table: Table) -> InputError:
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
    """The columns that could be classes, with their values."""
    found = {}
    for name, column in sheet.iloc[:, :1000].items():
        values = tidied(column.to_numpy(object))
        counts = Counter(values[values != ""].tolist())
        if 2 <= len(counts) <= min(20, counts.total() / 2) and sorted(counts.values())[-2] >= 2:
            found[str(name)] = values
    return found


def sizes(values: np.ndarray, most: int = 5) -> str:
    return listing((f"{name} {size}" for name, size in Counter(values[values != ""].tolist()).most_common()), most)


def rearranged(y: np.ndarray, source: DataSource) -> tuple[np.ndarray, np.ndarray]:
    """The classes after ``merge``, and which samples ``keep`` and ``drop`` leave. Both take old and new names."""
    merged = y.copy()
    moved = np.zeros(len(y), bool)
    for new, olds in source.merge.items():
        members = np.isin(y, [class_named(old, y, "merge") for old in olds])
        if (twice := members & moved).any():
            raise InputError(f"`merge` puts '{y[twice][0]}' into two classes. Keep it in one.")
        merged[members], moved = new, moved | members
    merged = tidied(merged) if source.merge else merged

    def chosen(names: list[str], key: str) -> np.ndarray:
        found = [class_named(name, [*merged, *y], key) for name in names]
        return np.isin(merged, found) | np.isin(y, found)

    kept = np.ones(len(y), bool) if source.keep is None else chosen(source.keep, "keep")
    return merged, kept & ~chosen(source.drop, "drop") if source.drop else kept


def positive_class(y: np.ndarray) -> tuple[str, str]:
    """Of two classes, the one that a high score should stand for, and why."""
    counts = Counter(y.tolist())
    words = {name: name.casefold().replace("_", " ") for name in counts}
    ranks = {name: -1 if re.search(_CONTROL, text) else bool(re.search(_CASE, text)) for name, text in words.items()}
    if len(set(ranks.values())) == 2 and set(counts) != {"1", "2"}:
        return max(ranks, key=ranks.__getitem__), "going by the names"
    rarer = min(sorted(counts, reverse=True), key=counts.__getitem__)
    return rarer, "the rarer" if len(set(counts.values())) == 2 else "the later in the alphabet"


def default_group(table: Table) -> str | Pattern | None:
    """A column of patients, or TCGA's barcodes, where some patient has several samples."""
    names = table.sheet.columns.to_numpy(object)
    rules: list[str | Pattern] = (
        list(names[column_names.named(names, f" ({column_names.PATIENT})")]) if len(names) else []
    )
    if all(re.match(TCGA_PATIENT, sample) for sample in table.samples):
        rules.append(Pattern(pattern=TCGA_PATIENT))
    for rule in rules:
        values = values_of(table, rule, "group")
        given = values[values != ""].tolist()
        if max(3, len(given) / 20) <= len(set(given)) < len(given):
            return rule
    return None
