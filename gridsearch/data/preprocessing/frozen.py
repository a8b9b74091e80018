"""Fitted preprocessing cut down to a panel's genes, in a form that can be saved."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gridsearch.core.errors import InputError
from gridsearch.core.text import counted
from gridsearch.data.preprocessing.base import Ids, Map, Take, culprits, run_named
from gridsearch.data.preprocessing.imputation import Fill
from gridsearch.data.preprocessing.names import PER_SAMPLE
from gridsearch.data.preprocessing.outside import Transformed
from gridsearch.data.preprocessing.quantile import ToQuantiles

_KINDS: list[Any] = [*PER_SAMPLE, Take, Fill, ToQuantiles, Transformed]
MAPS = {kind.name: kind for kind in _KINDS}


@dataclass(frozen=True, eq=False, repr=False)
class Frozen:
    """``needs`` holds the original column numbers that a new sample must have, in the order ``transform`` takes."""

    maps: list[Map]
    needs: np.ndarray

    @classmethod
    def trace(cls, maps: Sequence[Map], width: int, wanted: np.ndarray) -> "Frozen":
        """Walk back from the ``wanted`` output columns to the input columns that they depend on."""
        widths = [width]
        for one in maps:
            widths.append(len(one.sources(widths[-1])))
        backwards: list[Map] = []
        for one, input_width in zip(maps[::-1], widths[-2::-1], strict=True):
            if isinstance(one, Take):
                wanted = one.columns[wanted]
            elif (narrowed := one.narrowed(wanted)) is not None:
                backwards.append(narrowed)
            else:
                backwards += [Take(columns=wanted), one]
                wanted = np.arange(input_width)
        return cls(backwards[::-1], wanted)

    def transform(self, X: np.ndarray, genes: Any, samples: Any) -> np.ndarray:
        """The panel's columns from raw values of the ``needs`` columns, whose ids are ``genes``."""
        if X.shape[1] != len(self.needs):
            raise InputError(f"Preprocessing needs {counted(len(self.needs), 'gene')}, but got {X.shape[1]:,}.")
        ids = Ids(np.asarray(genes), np.asarray(samples))
        refuse_infinite(X, ids)
        return run_named(self.maps, X, ids)[0]

    def to_plain(self) -> dict[str, Any]:
        """Dicts, lists, arrays, numbers and text; an outside transformer stands in it as an object."""
        maps = [{"use": one.name} | {key: value for key, value in one if value is not None} for one in self.maps]
        return {"needs": self.needs, "maps": maps}

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> "Frozen":
        try:
            maps = [MAPS[one["use"]].parse({k: v for k, v in one.items() if k != "use"}) for one in plain["maps"]]
            return cls(maps, np.asarray(plain["needs"], dtype=np.intp))
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"The saved preprocessing is damaged or from a newer release ({error}): make the panel again."
            ) from None


def refuse_infinite(X: np.ndarray, ids: Ids) -> None:
    if (bad := np.isinf(X)).any():
        raise InputError(
            f"The data has {counted(bad.sum(), 'infinite value')} ({culprits(X, bad, ids)}), as a log of zero gives. "
            "Give the values before the log, or leave those cells empty."
        )
