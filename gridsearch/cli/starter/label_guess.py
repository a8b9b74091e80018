"""Where ``gridsearch init`` looks for the classes and the pairs of a table's samples."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from gridsearch.core.errors import InputError
from gridsearch.data import column_names
from gridsearch.data.audit.batches import batch_columns, is_batch
from gridsearch.data.loading import labels
from gridsearch.data.source import Pattern
from gridsearch.data.table import Table

SMALLEST_CLASS = 3
MAX_CLASSES = 10
_TELLING = ".*(diagnos|disease|tissue|sample type|subtype|histolog|phenotype|condition|status|outcome|respon|cancer).*"
_PLAIN = "sample type|tissue( type)?|diagnosis|disease state"
_INCIDENTAL = f"{column_names.BATCH}|{column_names.PATIENT}|.*(sex|gender|race|age|split|fold|date|replicate|unit)"
_DOUBT_BY_NAME = {_INCIDENTAL: 2.0, _TELLING: -0.5, _PLAIN: -0.5}
_DOUBT_OF_A_PATTERN = 0.05
_DOUBT_OF_LOSING_ALL = 2.0
_MAX_LOST = 0.25  # share of the samples
_MIN_PAIRS = 5
_MOSTLY_PAIRED = 0.75  # distinct numbers per sample
_PATTERNS = (
    labels.TCGA_PATIENT + r"[-.](\d\d)",  # the sample type
    r"^[A-Za-z]+",
    r"([A-Za-z]+)[^A-Za-z]*$",
    r"^(.*?)[\s_.,-]*(?:[Rr]ep(?:licate)?)?[\s_.-]*\d+$",
    r"^[^\s_.-]+",
    r"^[^\s_.-]+[\s_.-]+([A-Za-z]+)",
)


def label_choices(table: Table) -> dict[str | Pattern, np.ndarray]:
    """The columns and patterns that give classes, the likeliest first. None of them gives batches."""
    choices: dict[str | Pattern, np.ndarray] = {}
    doubts: dict[str | Pattern, float] = {}
    columns = labels.candidates(table.sheet.drop(columns=batch_columns(table.sheet)))
    for name, values in columns.items():
        choices[name] = values
        doubts[name] = sum(doubt for names, doubt in _DOUBT_BY_NAME.items() if column_names.named([name], names)[0])
    for column in _name_columns(table):
        for rule, values in _cut(table, column, _PATTERNS):
            are_classes = 2 <= len(set(values)) <= MAX_CLASSES and "" not in values
            if are_classes and _share_lost(values) < _MAX_LOST and not _are_batches(values):
                choices[rule] = values
                doubts[rule] = _DOUBT_OF_A_PATTERN
                break
    ranked = sorted(choices, key=lambda rule: doubts[rule] + _DOUBT_OF_LOSING_ALL * _share_lost(choices[rule]))
    return {rule: choices[rule] for rule in ranked}


def pair_pattern(table: Table, y: np.ndarray) -> Pattern | None:
    """The last number in names like ``Tumor 27`` and ``Normal 27``, where most recur, and never within a class."""
    for column in _name_columns(table):
        for rule, numbers in _cut(table, column, (r"(\d+)\D*$",)):
            given = [(number, name) for number, name in zip(numbers, y, strict=True) if number and name]
            n_numbers = len(dict(given))
            if len(set(given)) == len(given) and _MIN_PAIRS <= n_numbers <= _MOSTLY_PAIRED * len(given):
                return rule
    return None


def _cut(table: Table, column: str | None, patterns: tuple[str, ...]) -> Iterator[tuple[Pattern, np.ndarray]]:
    """What each pattern that fits cuts from the samples' names."""
    for pattern in patterns:
        rule = Pattern(pattern=pattern, column=column)
        try:
            yield rule, labels.values_of(table, rule, "label")
        except InputError:
            continue


def _are_batches(values: np.ndarray) -> bool:
    """Whether parts of names read like ``plate1`` or ``batchA``."""
    return is_batch("", values) or bool(column_names.named(values, "(batch|plate|run|lane|site) [a-z]").all())


def _name_columns(table: Table) -> list[str | None]:
    """Where samples have names; None stands for their ids."""
    columns: list[str | None] = [name for name in ("title", "source_name") if name in table.sheet]
    return [None, *columns] if table.has_ids else columns


def _share_lost(values: np.ndarray) -> float:
    """The share of samples that have no class, or one too small to use."""
    sizes = Counter(values.tolist())
    return sum(size for name, size in sizes.items() if size < SMALLEST_CLASS or not name) / len(values)
