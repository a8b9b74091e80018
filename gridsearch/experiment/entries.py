"""Entries of an experiment's tables: a label, what to use, values to try, and where it applies."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, StrictBool

from gridsearch.core.errors import InputError
from gridsearch.core.schema import Settings, StrictInt, Word, respelled
from gridsearch.data.source import DataSource, Names

_MAX_SETTINGS = 100_000
_SEVERAL = list | range | np.ndarray


def _several(value: Any) -> Any:
    return list(value) if isinstance(value, _SEVERAL | tuple) else [value]


GridCount = int | Literal["auto", "all"]
Counts = Annotated[
    list[Annotated[Annotated[StrictInt, Field(ge=1, le=10**9)] | Literal["auto", "all"], Word]],
    BeforeValidator(_several),
    Field(min_length=1),
    AfterValidator(lambda counts: list(dict.fromkeys(counts))),
]


class Scope(Settings):
    """The keys with which an entry limits itself."""

    gene_counts: Counts | None = None
    datasets: Names | None = None
    selectors: Names | None = None
    classifiers: Names | None = None

    def admits(self, **labels: str) -> bool:
        """Whether the entry applies to these, each a label under the name of its table."""
        return all(getattr(self, table) is None or label in getattr(self, table) for table, label in labels.items())


@dataclass(frozen=True)
class Entry:
    """A selector, classifier or validation scheme as the user gave it."""

    table: str
    label: str
    use: Any
    parameters: dict[str, Any]
    scope: Scope

    @classmethod
    def parse(cls, table: str, label: str, given: Any) -> "Entry":
        if isinstance(given, bool | int | float | list):
            raise InputError(f"{given!r:.60} is not a table of parameters. Write {label} = {{}} for the defaults.")
        limits = [key for key in Scope.model_fields if key != table]
        keys = respelled(given, ["use", *limits]) if isinstance(given, Mapping) else {"use": given}
        scope = Scope.parse({key: keys.pop(key) for key in limits if key in keys})
        use = keys.pop("use", None)
        entry = cls(table, label, label if use is None else use, keys, scope)
        if math.prod(len(value) for value in keys.values() if isinstance(value, _SEVERAL)) > _MAX_SETTINGS:
            raise InputError(f"Its lists make over {_MAX_SETTINGS:,} settings, the limit for one entry: shorten them.")
        return entry

    @property
    def where(self) -> str:
        """The entry as a message names it."""
        return f"[{self.table}] {self.label}"

    def settings(self, list_parameters: Collection[str] = ()) -> Iterator[dict[str, Any]]:
        """Every combination of the values to try. ``list_parameters`` are those whose one value is a list."""
        choices = []
        for name, value in self.parameters.items():
            values = value.tolist() if isinstance(value, np.ndarray) else value
            several = isinstance(values, _SEVERAL)
            if several and not len(values):
                raise InputError(f"{name} = [] leaves nothing to try: give it a value, or remove it.")
            if several and name.lower() in list_parameters:
                several = all(isinstance(item, list | tuple) for item in values)
            choices.append(values if several else [values])
        return (dict(zip(self.parameters, values, strict=True)) for values in product(*choices))


class _InFoldKeys(Settings):
    preprocess: Any = None
    scale: StrictBool = True


@dataclass(frozen=True)
class DatasetEntry:
    """A dataset as the user gave it. ``preprocess`` has the steps of each alternative, under "" if there is one."""

    label: str
    source: DataSource
    loaded: Any  # a Dataset, where one was given in place of a source
    preprocess: dict[str, list[Any]] | None
    scale: bool

    @classmethod
    def parse(cls, label: str, given: Any) -> "DatasetEntry":
        in_fold = list(_InFoldKeys.model_fields)
        keys = respelled(given, in_fold) if isinstance(given, Mapping) else {"expression": given}
        fold_keys = _InFoldKeys.parse({key: keys.pop(key) for key in in_fold if key in keys})
        loaded = keys.pop("expression") if hasattr(keys.get("expression"), "group_codes") else None
        if loaded is not None and keys:
            raise InputError(f"A loaded dataset has its '{next(iter(keys))}' already: pass it to load_dataset instead.")
        return cls(label, DataSource.parse(keys), loaded, _alternatives(fold_keys.preprocess), fold_keys.scale)


def _alternatives(preprocess: Any) -> dict[str, list[Any]] | None:
    if preprocess is None:
        return None
    if isinstance(preprocess, Mapping) and preprocess and "use" not in preprocess:
        return {str(name): _several(steps) for name, steps in preprocess.items()}
    return {"": _several(preprocess) if preprocess != {} else []}
