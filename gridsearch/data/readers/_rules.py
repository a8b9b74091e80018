"""What the rules that guess a table's layout share: how they are applied, and the evidence that they weigh."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from gridsearch.data import column_names
from gridsearch.data.probing import spread
from gridsearch.data.readers._hints import Hints
from gridsearch.data.readers._numbers import NUMBER, TEXT, has_fraction
from gridsearch.data.readers._raw_table import RawTable

Evidence = TypeVar("Evidence")
Answer = TypeVar("Answer")

PROBED = 400  # cells that stand for a whole row or column
_LEADING_COLUMNS = 3
_LEADING_TEXT_COLUMNS = 6
_MAX_CLASSES = 40
_MAX_CLASSES_PER_SAMPLE = 2 / 3
_MAX_CLASS_CODE = 99


def first_answer(rules: Iterable[Callable[[Evidence], Answer | None]], evidence: Evidence) -> Answer | None:
    """The answer of the first rule that has one."""
    for rule in rules:
        answer = rule(evidence)
        if answer is not None:
            return answer
    return None


@dataclass(frozen=True)
class Columns:
    """A table with what is known of its columns. ``is_text`` marks those that hold more text than numbers."""

    table: RawTable
    is_text: np.ndarray
    hints: Hints

    @cached_property
    def id_candidates(self) -> np.ndarray:
        """The columns that could name the rows: the first few, and the first few of text."""
        leading = np.arange(min(_LEADING_COLUMNS, len(self.is_text)))
        return np.union1d(leading, np.flatnonzero(self.is_text)[:_LEADING_TEXT_COLUMNS])

    @cached_property
    def _texts(self) -> dict[int, np.ndarray]:
        return {}

    def text(self, position: int) -> np.ndarray:
        """The text of a whole column, which is fetched once."""
        if position not in self._texts:
            self._texts[position] = self.table.column(position)
        return self._texts[position]

    def probe(self, position: int) -> np.ndarray:
        return self.table.column(position, PROBED)

    def is_named(self, position: int, pattern: str) -> bool:
        return bool(column_names.named(self.table.names[[position]], pattern)[0])

    def share_in_sheet(self, names: np.ndarray, out_of: int | None = None) -> float:
        """The share of names that one column of the sample sheet holds."""
        keys = [column_names.loose_id(name) for name in names[spread(len(names), PROBED)] if name]
        n_listed = max(sum(key in ids for key in keys) for ids in self.hints.sheet_ids)
        return n_listed / max(min(out_of or len(names), PROBED), 1)


def count_among(names: np.ndarray, known: Collection[str]) -> int:
    return len(set(names.tolist()).intersection(known))


def has_classes(values: np.ndarray) -> bool:
    """Whether values repeat as class labels do."""
    return 2 <= len(set(values.tolist())) <= min(len(values) * _MAX_CLASSES_PER_SAMPLE, _MAX_CLASSES)


def label_column(table: RawTable) -> int | None:
    """In a table without a header, the last or first column, or words after the ids, if it holds classes."""
    last = len(table.columns) - 1
    for position in last, 0, min(1, last):
        kinds = table.cells.kinds[table.rows, table.columns[position]]
        values = table.cells.values[table.rows, table.columns[position]]
        is_whole = (kinds == NUMBER).all() and not has_fraction(values).any()
        has_codes = is_whole and position in (0, last) and np.abs(values).max() <= _MAX_CLASS_CODE
        if (has_codes or (kinds == TEXT).any()) and has_classes(table.column(position)):
            return position
    return None
