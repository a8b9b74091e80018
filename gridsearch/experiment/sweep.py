"""A sweep: one dataset, in all its preprocessing variants, under one validation scheme."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gridsearch.core.keys import digest, number_from
from gridsearch.data.dataset import Dataset, Finding
from gridsearch.data.preprocessing import Preprocessing
from gridsearch.experiment.grid import Grid
from gridsearch.validation.schemes import Nested, Scheme
from gridsearch.validation.splits import Fold

_EVALUATION_VERSION = 1  # raise it when the same fold and pipeline would give other predictions


class PreparedData(NamedTuple):
    """All that a worker needs of a dataset. ``X`` has been through the steps that treat each sample alone."""

    X: np.ndarray
    y: np.ndarray
    classes: list[str]
    samples: np.ndarray
    preprocessing: Preprocessing
    fits: bool  # whether each fold has something to fit, be it only the medians that fill gaps
    scale: bool
    seed: int


@dataclass(frozen=True, eq=False)
class PreprocessedDataset:
    """A dataset under one preprocessing. ``key`` covers everything in ``prepared`` but the seed of methods."""

    name: str
    key: str
    prepared: PreparedData

    @classmethod
    def of(
        cls, name: str, data: Dataset, steps: Preprocessing, X: np.ndarray, scale: bool, seed: int
    ) -> "PreprocessedDataset":
        fits = steps.learns or bool(np.isnan(X.min()))
        key = digest(_EVALUATION_VERSION, data.key, data.y, steps.identity(), seed if steps.needs_seed else None, scale)
        prepared = PreparedData(X, data.codes, data.classes.tolist(), data.samples, steps, fits, scale, seed)
        return cls(name or steps.describe() or "none", key, prepared)


class Splits:
    """Folds with their keys. Their test rows, end to end, are the columns of every table of calls."""

    def __init__(self, folds: list[Fold]) -> None:
        self.folds = folds
        self.bounds = np.cumsum([0, *(len(fold.test) for fold in folds)])
        self.rows = np.concatenate([fold.test for fold in folds])
        trained = [number_from(fold.train) for fold in folds]
        # A gene list depends on the rows that the selector saw, so folds that share those share it.
        self.selection_rows_key = np.array(
            [0 if f.select_on_all else key for f, key in zip(folds, trained, strict=True)], np.uint64
        )
        keys = [number_from(key, fold.test, fold.select_on_all) for fold, key in zip(folds, trained, strict=True)]
        self.keys = np.array(keys, np.uint64)

    def having(self, role: str) -> np.ndarray:
        return np.array([number for number, fold in enumerate(self.folds) if fold.role == role], np.intp)

    def columns(self, folds: Iterable[int]) -> np.ndarray:
        return np.concatenate([np.arange(self.bounds[fold], self.bounds[fold + 1]) for fold in folds])


@dataclass(frozen=True, eq=False)
class Sweep:
    """Its runs are the grid's pipelines on the first variant, then on the second, and so on."""

    dataset: str
    validation: str
    scheme: Scheme
    data: Dataset
    preprocessings: list[PreprocessedDataset]
    grid: Grid
    splits: Splits
    findings: tuple[Finding, ...] = ()

    @property
    def is_nested(self) -> bool:
        return isinstance(self.scheme, Nested)

    @property
    def tests_single_groups(self) -> bool:
        """Whether each fold tests one group, so that folds are patients rather than sites."""
        return all(np.ptp(self.data.group_codes[fold.test]) == 0 for fold in self.splits.folds)

    @property
    def n_runs(self) -> int:
        return len(self.preprocessings) * len(self.grid)

    @property
    def n_cells(self) -> int:
        return self.n_runs * len(self.splits.folds)

    @cached_property
    def design_key(self) -> str:
        """A digest of what turns the same cells into other scores."""
        positions = [(fold.repeat, fold.number) for fold in self.splits.folds]
        return digest(self.scheme.name, self.splits.keys.view(np.int64), positions, self.data.positive)
