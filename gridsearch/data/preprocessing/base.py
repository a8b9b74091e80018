"""A step is what the user asks for. Fitting it gives maps, which hold all that was learned and treat each row alone."""

from collections.abc import Iterable
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import BeforeValidator, Field

from gridsearch.core.errors import InputError
from gridsearch.core.schema import Settings
from gridsearch.core.text import counted

Number = Annotated[float, Field(allow_inf_nan=False)]
Array = Annotated[np.ndarray, BeforeValidator(np.asarray)]


class UnsuitableValues(InputError):
    """A step cannot take some values. The remedy is to change the steps, which a panel's user cannot do."""

    def __init__(self, problem: str, remedy: str) -> None:
        super().__init__(problem, remedy)
        self.problem = problem

    def __str__(self) -> str:
        return " ".join(self.args)


class Ids(NamedTuple):
    """The ids of a matrix's columns and rows, for messages."""

    genes: np.ndarray
    samples: np.ndarray


class Step(Settings):
    """One entry of ``preprocess``. Its fields are its parameters."""

    name: ClassVar[str]
    takes_logs: ClassVar[bool] = False

    def fit(self, X: np.ndarray, y: np.ndarray, seed: int) -> list["Map"]:
        raise NotImplementedError

    def identity(self) -> Any:
        return [self.name, dict(self)]

    def describe(self) -> str:
        fields = type(self).model_fields
        return call_text(self.name, {key: value for key, value in self if value != fields[key].default})

    @property
    def needs_seed(self) -> bool:
        return False


class Map(Step):
    """A step with nothing left to learn. It passes missing values on, and never writes to its input."""

    across_genes: ClassVar[bool] = False  # whether a gene's result depends on the sample's other genes

    def fit(self, X: np.ndarray, y: np.ndarray, seed: int) -> list["Map"]:
        return [self]

    def check(self, X: np.ndarray, ids: Ids | None) -> None:
        """Raise ``InputError`` for values that this map cannot take."""

    def apply(self, X: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def sources(self, width: int) -> np.ndarray:
        """For each output column the input column that it stands for, or −1 for a newly made feature."""
        return np.arange(width)

    def narrowed(self, columns: np.ndarray) -> "Map | None":
        """This map for some of its input columns, or None where it needs them all."""
        return None if self.across_genes else self


class Take(Map):
    """What a filter comes to: these columns, in this order."""

    name = "take"
    columns: Array

    def apply(self, X: np.ndarray) -> np.ndarray:
        return X.take(self.columns, axis=1)  # C-ordered, unlike X[:, columns]

    def sources(self, width: int) -> np.ndarray:
        return self.columns


def run(maps: Iterable[Map], X: np.ndarray, ids: Ids | None = None) -> np.ndarray:
    """Apply maps in turn. Rows stay contiguous, so that a row's sums have the same bits in any company."""
    X = np.ascontiguousarray(X, dtype=np.float64)
    for one in maps:
        one.check(X, ids)
        X = one.apply(X)
    return X


def run_named(maps: Iterable[Map], X: np.ndarray, ids: Ids) -> tuple[np.ndarray, Ids]:
    """``run``, following the genes' ids through the filters."""
    X = np.ascontiguousarray(X, dtype=np.float64)
    for one in maps:
        genes = np.append(ids.genes, "a made feature")[one.sources(X.shape[1])]
        X, ids = run([one], X, ids), Ids(genes, ids.samples)
    return X, ids


def culprits(X: np.ndarray, bad: np.ndarray, ids: Ids | None) -> str:
    """The lowest marked value and a few of the others, with their genes and samples."""
    lowest = np.where(bad, X, np.inf)
    if ids is None:
        return f"the lowest is {lowest.min():g}"
    genes = np.flatnonzero(bad.any(axis=0))
    worst = genes[np.argsort(lowest.min(axis=0)[genes], kind="stable")[:3]]
    rows = [min(np.flatnonzero(bad[:, gene]), key=X[:, gene].item) for gene in worst]
    spots = [f"{X[r, g]:g} for {ids.genes[g]} in sample {ids.samples[r]}" for r, g in zip(rows, worst, strict=True)]
    return ", ".join(spots) + (f", and more in {counted(len(genes) - 3, 'other gene')}" if len(genes) > 3 else "")


def call_text(name: str, parameters: dict[str, Any]) -> str:
    """As in ``clip(low=1)``."""
    shown = ", ".join(f"{key}={f'{v:.12g}' if isinstance(v, float) else v}" for key, v in parameters.items())
    return f"{name}({shown})" if shown else name
