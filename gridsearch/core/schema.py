"""Tables of settings, checked with one clear message."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from gridsearch.core.errors import InputError, invalid, unknown


class Settings(BaseModel):
    """A table whose keys are fixed."""

    model_config = ConfigDict(extra="forbid", frozen=True, arbitrary_types_allowed=True, defer_build=True)

    @classmethod
    def parse(cls, table: Mapping[str, Any]) -> Self:
        for key in table:
            if key not in cls.model_fields:
                raise unknown("key", key, cls.model_fields)
        try:
            return cls(**table)
        except ValidationError as error:
            first = error.errors()[0]
            if isinstance(cause := first.get("ctx", {}).get("error"), InputError):
                raise cause from None
            key = str(first["loc"][0])
            own = [problem for problem in error.errors() if problem["loc"][:1] == (key,)]
            raise invalid(key, table.get(key), own) from None


@contextmanager
def located(where: str) -> Iterator[None]:
    """Say where in the user's input an error arose."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
