"""What is known of samples and genes besides their values. It travels with each fold."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

_OF_SAMPLES = ("samples", "groups", "batches")
_OF_GENES = ("genes", "symbols")


class Metadata(NamedTuple):
    """One entry for each row, or each column, of the matrix that comes with it. It never holds labels.

    A step or a method names the fields that it reads in ``uses_metadata``. Those then enter its content key, and it
    gets None for all others.

    Attributes
    ----------
    samples : ids.
    groups : numbers; samples that share one come from one patient.
    batches : names; the empty name for samples whose batch is not known.
    genes : ids.
    symbols : gene symbols, empty where not known.
    """

    samples: Any = None
    groups: Any = None
    batches: Any = None
    genes: Any = None
    symbols: Any = None

    def only(self, fields: Iterable[str]) -> "Metadata":
        """These fields alone."""
        return Metadata(**{field: getattr(self, field) for field in fields})

    def for_rows(self, rows: np.ndarray) -> "Metadata":
        """The metadata of some samples."""
        return self._replace(**{field: values[rows] for field, values in self._given(_OF_SAMPLES).items()})

    def for_columns(self, columns: np.ndarray) -> "Metadata":
        """The metadata of some genes. Numbers past the last gene are features that a step made, and have no id."""
        given = self._given(_OF_GENES).items()
        return self._replace(**{field: np.append(ids, "").take(columns, mode="clip") for field, ids in given})

    def _given(self, fields: Iterable[str]) -> dict[str, np.ndarray]:
        return {field: getattr(self, field) for field in fields if getattr(self, field) is not None}
