"""What a classifier has learned, as a dataclass that checks itself and maps to the keys of a panel file."""

from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields
from typing import Any, Self

import numpy as np


def stored(key: str, part: "type[Model] | None" = None, default: Any = MISSING) -> Any:
    """Declare a model's field.

    Parameters
    ----------
    key : str
        Its name in panel files, which must never change.
    part : type, optional
        The model class of its value, or of its items if it is a list.
    default : optional
        Its value where a file lacks the key.
    """
    return field(default=default, metadata={"key": key, "part": part})


@dataclass(eq=False)
class Model:
    """The base of typed models. A subclass is a dataclass of ``stored`` fields, and writes ``validate``.

    Values are arrays, numbers, text, scikit-learn estimators, other models, and lists of these.
    """

    def validate(self, n_genes: int, n_classes: int) -> None:
        """Raise ``ValueError`` unless the model fits data of this shape.

        Compiled code tests no index, so a model from a file must pass this before it predicts.
        """
        raise NotImplementedError

    def to_plain(self) -> dict[str, Any]:
        """The model by its keys in a panel file."""
        values = {entry.metadata["key"]: getattr(self, entry.name) for entry in fields(self)}
        return {key: _to_plain(value) for key, value in values.items() if value is not None}

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> Self:
        """The inverse of ``to_plain``. The result is not yet validated."""
        values = {}
        for entry in fields(cls):
            key = entry.metadata["key"]
            if key in plain or entry.default is MISSING:
                values[entry.name] = _from_plain(plain[key], entry.metadata["part"])
        return cls(**values)


def check_fit(holds: bool) -> None:
    """Raise ``ValueError`` unless a condition on the parts of a model holds."""
    if not holds:
        raise ValueError("its parts do not fit each other")


def check_shape(values: np.ndarray, *shape: int) -> None:
    check_fit(isinstance(values, np.ndarray) and values.shape == shape)


def check_indices(values: np.ndarray, size: int) -> None:
    check_fit(values.dtype.kind == "i" and bool(((values >= 0) & (values < size)).all()))


def _to_plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_to_plain(item) for item in value]
    return value.to_plain() if isinstance(value, Model) else value


def _from_plain(value: Any, part: type[Model] | None) -> Any:
    if part is None:
        return value
    if isinstance(value, list):
        return [part.from_plain(item) for item in value]
    return part.from_plain(value)
