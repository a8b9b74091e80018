"""A list of steps, split into what runs once per dataset and what each fold fits."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np

from gridsearch.core.errors import InputError
from gridsearch.data.preprocessing.base import Ids, Map, Step, Take, run, run_named
from gridsearch.data.preprocessing.frozen import Frozen, refuse_infinite
from gridsearch.data.preprocessing.imputation import Fill, fill_from
from gridsearch.data.preprocessing.names import parse_step, parts_of
from gridsearch.data.preprocessing.outside import Outside

VERSION = 1  # raise it when a step's results change, so that stored ones are not served


@dataclass(eq=False, repr=False)
class Fitted:
    """Preprocessing fitted on the prepared rows ``training``.

    ``kept`` holds the original column number of each output column; numbers past the last gene are made features.
    """

    maps: list[Map]
    kept: np.ndarray
    training: np.ndarray
    _fill: Fill | None = None

    def transform(self, X: np.ndarray) -> np.ndarray:
        """Finite, C-ordered float64 from prepared rows, each treated alone. May be ``X`` itself: do not write to it."""
        X = run(self.maps, X)
        complete_row = not np.isnan(self.training[0]).any()  # so every gene was seen
        return X if complete_row and not np.isnan(X).any() else self.fill.apply(X)

    @property
    def fill(self) -> Fill:
        """The closing imputation. Medians cost more than most steps and most data has no gaps, so they wait."""
        if self._fill is None:  # not cached_property, whose lock in Python 3.11 makes all folds wait for each other
            self._fill = fill_from(run(self.maps, self.training))
        return self._fill


class Preprocessing:
    """The steps of one ``preprocess`` list. It holds no data, so threads and processes can share it.

    Examples
    --------
    >>> steps = Preprocessing.parse([{"use": "clip", "low": 1}, "log2", "variance_filter"])
    >>> X = steps.prepare(np.array([[0.0, 8.0], [1.0, 2.0]]), ["a", "b"], ["s1", "s2"])
    >>> steps.fit(X, np.array([0, 1]), seed=0).transform(X).tolist()
    [[3.0], [1.0]]
    """

    def __init__(self, steps: Sequence[Step] = ()) -> None:
        self.steps = tuple(steps)
        self._parts = [part for step in steps for part in parts_of(step)]
        self._leading: list[Any] = list(takewhile(lambda part: isinstance(part, Map), self._parts))
        self._rest = self._parts[len(self._leading) :]

    @classmethod
    def parse(cls, steps: Any) -> "Preprocessing":
        """From a list of names, tables with ``use`` and transformers, or from one of them."""
        given = [] if steps is None else steps if isinstance(steps, list | tuple) else [steps]
        return cls([parse_step(step) for step in given])

    def identity(self) -> Any:
        """JSON that changes whenever the results could."""
        return [VERSION, [part.identity() for part in self._parts]]

    def describe(self) -> str:
        return ", ".join(step.describe() for step in self.steps)

    @property
    def takes_logs(self) -> bool:
        return any(part.takes_logs for part in self._parts)

    @property
    def needs_seed(self) -> bool:
        return any(part.needs_seed for part in self._parts)

    @property
    def learns(self) -> bool:
        return bool(self._rest)

    def prepare(self, X: np.ndarray, genes: Any, samples: Any) -> np.ndarray:
        """Apply the leading per-sample steps to a whole dataset. ``X`` is left as it is."""
        ids = Ids(np.asarray(genes), np.asarray(samples))
        refuse_infinite(X, ids)
        X, ids = run_named(self._leading, X, ids)
        # A rehearsal, thrown away: steps that would refuse these values in every fold say so once, with the ids.
        rows = X
        for part in takewhile(lambda part: not isinstance(part, Outside), self._rest):
            rows, ids = run_named(part.fit(rows, np.empty(0), 0), rows, ids)
        return X

    def fit(self, X: np.ndarray, y: np.ndarray, seed: int) -> Fitted:
        """Fit the remaining steps on prepared training rows, which must not be changed afterwards."""
        maps: list[Map] = []
        rows, applied = X, 0
        for part in self._rest:
            if not isinstance(part, Map):  # maps are applied only once a later step has to learn from their output
                rows, applied = run(maps[applied:], rows), len(maps)
            maps += part.fit(rows, y, seed)
        kept = np.arange(X.shape[1])
        for one in maps:
            sources = one.sources(len(kept))
            kept, made = kept[sources], sources < 0
            kept[made] = max(X.shape[1], kept[~made].max(initial=0) + 1) + np.arange(made.sum())
        return Fitted(maps, kept, X)

    def freeze(self, X: np.ndarray, y: np.ndarray, seed: int, columns: Any, among: np.ndarray | None = None) -> Frozen:
        """Fit on raw rows, and keep what it takes to compute ``columns`` (numbers as in ``Fitted.kept``).

        With ``among``, only those columns go on after the leading per-sample steps, and numbers count within them.
        """
        leading = self._leading if among is None else [*self._leading, Take(columns=among)]
        fitted = self.fit(run(leading, X), y, seed)
        places = {number: place for place, number in enumerate(fitted.kept.tolist())}
        if lost := [int(number) for number in columns if number not in places]:
            raise InputError(f"Preprocessing drops the genes in columns {lost}: choose among those that it keeps.")
        wanted = np.array([places[number] for number in columns], dtype=np.intp)
        return Frozen.trace([*leading, *fitted.maps, fitted.fill], X.shape[1], wanted)

    def __repr__(self) -> str:
        return f"Preprocessing({self.describe()})"
