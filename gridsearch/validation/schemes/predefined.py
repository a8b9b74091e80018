"""A split that a column of the sample metadata gives."""

from typing import TYPE_CHECKING

import numpy as np

from gridsearch.core.errors import InputError
from gridsearch.core.text import listing
from gridsearch.data.source import Name
from gridsearch.validation.given import LEFT_OUT, TEST, TRAIN, GivenScheme, column_of

if TYPE_CHECKING:
    from gridsearch.data.dataset import Dataset

_SIDES = {"train": TRAIN, "training": TRAIN, "test": TEST, "testing": TEST}
_VALIDATED_PAIRS = [{name, "validation"} for name in ("train", "training", "discovery")]


class Predefined(GivenScheme):
    """A column holds `train` and `test` (or `discovery` and `validation`), or else names of folds, each tested once.

    An empty cell leaves a sample out.
    """

    name = "predefined"
    column: Name = "split"

    def describe(self) -> str:
        return f"the split given in the column '{self.column}'"

    def has_test_set(self, data: "Dataset") -> bool:
        return not _SIDES.keys().isdisjoint(self._part_names(data))

    def parts(self, data: "Dataset") -> np.ndarray:
        names = self._part_names(data)
        distinct = sorted(set(names) - {""}, key=lambda name: (len(name), name))  # 2 before 10
        numbers = {name: number for number, name in enumerate(distinct)}
        if self.has_test_set(data):
            others = [name for name in distinct if name not in _SIDES]
            if others:
                raise InputError(
                    f"The column '{self.column}' mixes train or test with {listing(others)}. "
                    "Use train and test alone (an empty cell leaves a sample out), or names of folds alone."
                )
            numbers = _SIDES
        return np.array([numbers.get(name, LEFT_OUT) for name in names])

    def _part_names(self, data: "Dataset") -> list[str]:
        names = [name.strip().casefold() for name in column_of(data, self.column)]
        if set(names) - {""} in _VALIDATED_PAIRS:
            return [{"": "", "validation": "test"}.get(name, "train") for name in names]
        return names
