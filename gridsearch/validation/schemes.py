"""Validation schemes: the keys of a ``[validation]`` entry, and the folds that each makes."""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from gridsearch.core.errors import InputError, listing, unknown
from gridsearch.core.schema import Settings, StrictInt, Word
from gridsearch.data.source import Name
from gridsearch.validation import splits
from gridsearch.validation.splits import Fold, Groups

if TYPE_CHECKING:
    from gridsearch.data.dataset import Dataset

Repeats = Annotated[StrictInt, Field(ge=1, le=10_000)]
_MOST_ROWS = 250_000_000  # row numbers over all folds: 1 GB
_SIDES = {"train": 0, "training": 0, "test": 1, "testing": 1}


class Scheme(Settings):
    name: ClassVar[str]
    has_auc: ClassVar[bool] = True
    is_given: ClassVar[bool] = False  # whether the folds come with the data, and are not drawn

    select_on: Annotated[Literal["train", "all_samples"], Word] = "train"

    @property
    def optimistic(self) -> bool:
        return self.select_on == "all_samples"

    def split(self, data: "Dataset", seed: Any) -> list[Fold]:
        """The folds, checked to be trainable."""
        groups, folds, rows = Groups(data.codes, data.group_codes), [], 0
        for fold in self._draw(data, groups, seed):
            if (rows := rows + len(data.y)) > _MOST_ROWS:
                raise InputError(f"Folds × samples exceed the limit of {_MOST_ROWS:,}: use fewer folds or repeats.")
            if len(trained := np.flatnonzero(np.bincount(data.codes[fold.train]))) < 2:
                raise InputError(
                    f"A fold would train on {listing(data.classes[trained]) or 'no sample'} alone. "
                    "Use a scheme that leaves two classes in every training set."
                )
            folds.append(fold._replace(select_on_all=self.optimistic))
        return folds

    def notes(self, data: "Dataset") -> list[str]:
        """What the scheme changed to keep groups on one side."""
        return []

    def describe(self) -> str:
        """The scheme in words, for a methods paragraph."""
        raise NotImplementedError

    def _draw(self, data: "Dataset", groups: Groups, seed: Any) -> Iterator[Fold]:
        raise NotImplementedError


class KFold(Scheme):
    """Stratified k-fold cross-validation, repeated with new folds."""

    name = "kfold"
    folds: Annotated[StrictInt, Field(ge=2)] = 10
    repeats: Repeats = 1

    def describe(self) -> str:
        return f"stratified {self.folds}-fold cross-validation{_repeated(self.repeats)}"

    def _draw(self, data: "Dataset", groups: Groups, seed: Any) -> Iterator[Fold]:
        if self.folds > groups.count:
            units = "samples" if data.groups is None else "groups"
            raise InputError(f"folds = {self.folds}, but there are {groups.count} {units}: use at most that many.")
        for repeat in range(self.repeats):
            yield from self._of_parts(
                splits.stratified_folds(groups, self.folds, splits.generator(seed, "kfold", repeat)), repeat
            )

    def _of_parts(self, parts: np.ndarray, repeat: int) -> Iterator[Fold]:
        return splits.each_part(parts, repeat)


class Nested(KFold):
    """K-fold in which the other folds pick the run that each fold scores."""

    name = "nested"
    folds: Annotated[StrictInt, Field(ge=3, le=100)] = 10
    select_on: Annotated[Literal["train"], Word] = "train"

    def describe(self) -> str:
        return f"nested {super().describe()}"

    def _of_parts(self, parts: np.ndarray, repeat: int) -> Iterator[Fold]:
        yield from splits.each_part(parts, repeat)
        for number, pair in enumerate(combinations(range(self.folds), 2)):  # one fit serves both outer folds
            yield splits.split_off(np.isin(parts, pair), repeat, number)._replace(role="inner")


class LeaveOneOut(Scheme):
    """Each sample is tested alone, or with the rest of its group."""

    name = "leave_one_out"
    has_auc = False

    def describe(self) -> str:
        return "leave-one-out cross-validation"

    def _draw(self, data: "Dataset", groups: Groups, seed: Any) -> Iterator[Fold]:
        return splits.each_part(groups.codes)


class Holdout(Scheme):
    """A stratified share of the samples is held out, repeated with new draws."""

    name = "holdout"
    test_size: Annotated[float, Field(gt=0, lt=1)] = 0.33
    repeats: Repeats = 1

    def describe(self) -> str:
        return f"a stratified hold-out of {self.test_size:.0%} of the samples{_repeated(self.repeats)}"

    def _draw(self, data: "Dataset", groups: Groups, seed: Any) -> Iterator[Fold]:
        n_tested = math.ceil(round(self.test_size * groups.count, 9))
        for repeat in range(self.repeats):
            yield splits.split_off(splits.hold_out(groups, n_tested, splits.generator(seed, "holdout", repeat)), repeat)


class Bootstrap(Scheme):
    """The .632+ bootstrap, with genes selected anew in each resample."""

    name = "bootstrap"
    repeats: Repeats = 100

    def describe(self) -> str:
        return f"the .632+ bootstrap with {self.repeats} resamples (Efron and Tibshirani 1997)"

    def _draw(self, data: "Dataset", groups: Groups, seed: Any) -> Iterator[Fold]:
        rows = np.arange(len(data.y), dtype=np.int32)
        for repeat in range(self.repeats):
            times = splits.resample(groups, splits.generator(seed, "bootstrap", repeat))
            yield Fold(repeat, 0, np.repeat(rows, times), splits.rows_of(times == 0))
        yield Fold(0, 0, rows, rows, "apparent")


class Predefined(Scheme):
    """A column holds `train` and `test`, or else names of folds, each tested once."""

    name = "predefined"
    is_given = True
    column: Name = "split"

    def describe(self) -> str:
        return f"the split given in the column '{self.column}'"

    def notes(self, data: "Dataset") -> list[str]:
        asked, once = self._parts(data)
        moved = data.samples[asked != _one_side(asked, data.group_codes, once)]
        action = "were not tested" if once else "were moved to its fold"
        notes = [
            (moved, f"share a group with, or duplicate, a sample on the other side, and {action}"),
            (data.samples[asked < 0], "have no fold and were left out"),
        ]
        return [f"{len(samples)} samples {text}: {listing(samples)}." for samples, text in notes if len(samples)]

    def _draw(self, data: "Dataset", groups: Groups, seed: Any) -> Iterator[Fold]:
        asked, once = self._parts(data)
        parts = _one_side(asked, groups.codes, once)
        if len(np.unique(parts[parts >= 0])) < 2:
            raise InputError(
                "No sample is left to test with its whole group out of training. "
                "Name a column that holds both train and test, or two folds or more."
            )
        if once:
            yield Fold(0, 0, splits.rows_of(parts == 0), splits.rows_of(parts == 1))
        else:
            yield from splits.each_part(parts)

    def _parts(self, data: "Dataset") -> tuple[np.ndarray, bool]:
        """Each sample's part, and whether the parts are train (0) and test (1)."""
        names = [name.strip().casefold() for name in _column(data, self.column)]
        found = sorted(set(names) - {""}, key=lambda name: (len(name), name))  # 2 before 10
        once = bool(_SIDES.keys() & found)
        if once and (others := [name for name in found if name not in _SIDES]):
            raise InputError(
                f"The column '{self.column}' mixes train or test with {listing(others)}. "
                "Use train and test alone (an empty cell leaves a sample out), or names of folds alone."
            )
        numbers = _SIDES if once else {name: number for number, name in enumerate(found)}
        return np.array([numbers.get(name, -1) for name in names]), once


class LeaveOneGroupOut(Predefined):
    """Each batch or site is tested once: the values of `column`, else the dataset's `batch`, else its `group`."""

    name = "leave_one_group_out"
    column: Name = ""

    def describe(self) -> str:
        return f"leaving out one {self.column or 'batch or group'} at a time"

    def _parts(self, data: "Dataset") -> tuple[np.ndarray, bool]:
        given = data.batches
        if given is None or (data.batches_inferred and data.groups is not None):
            given = data.groups
        if not self.column and given is None:
            raise InputError('Say what to leave out, as in column = "site", or give the dataset a batch.')
        names = _column(data, self.column) if self.column else given
        assert names is not None
        return np.where(names == "", -1, np.unique(names, return_inverse=True)[1]), False


class CrossDataset(Scheme):
    """Train on the dataset `train` and test on the dataset `test`, with genes matched by id."""

    name = "cross_dataset"
    is_given = True
    train: Name
    test: Name

    def describe(self) -> str:
        return f"training on {self.train} and testing on {self.test}"

    def notes(self, data: "Dataset") -> list[str]:
        return Predefined().notes(data)

    def _draw(self, data: "Dataset", groups: Groups, seed: Any) -> Iterator[Fold]:
        return Predefined()._draw(data, groups, seed)


class HalfSamples(Scheme):
    """Complementary halves of the samples, on which the stability of a gene list is measured."""

    name = "half_samples"
    repeats: Repeats = 10

    def _draw(self, data: "Dataset", groups: Groups, seed: Any) -> Iterator[Fold]:
        for repeat in range(self.repeats):
            yield from splits.each_part(
                splits.stratified_folds(groups, 2, splits.generator(seed, "halves", repeat)), repeat
            )


SCHEMES: dict[str, type[Scheme]] = {
    scheme.name: scheme
    for scheme in (KFold, LeaveOneOut, Holdout, Predefined, Nested, Bootstrap, LeaveOneGroupOut, CrossDataset)
}


def _repeated(repeats: int) -> str:
    return f", repeated {repeats} times" if repeats > 1 else ""


def _column(data: "Dataset", name: str) -> np.ndarray:
    columns = {str(column).strip().casefold(): column for column in data.sheet.columns}
    column = name if name in data.sheet.columns else columns.get(name.strip().casefold())
    if column is None:
        raise unknown("column", name, data.sheet.columns)
    return data.sheet[column].fillna("").astype(str).to_numpy(object)


def _one_side(parts: np.ndarray, groups: np.ndarray, once: bool) -> np.ndarray:
    """Parts with every group in one. A single test set loses its straddlers, so that training stays as asked."""
    first = np.full(groups.max() + 1, parts.max())
    np.minimum.at(first, groups[parts >= 0], parts[parts >= 0])
    return np.where((parts < 0) | (parts == first[groups]), parts, -1 if once else first[groups])
