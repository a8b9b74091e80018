"""Tables of settings, checked with one clear message."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from gridsearch.core.errors import InputError, invalid, unknown


def _not_a_switch(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("Input should be a whole number")
    return value


StrictInt = Annotated[int, BeforeValidator(_not_a_switch)]
Word = BeforeValidator(lambda value: as_word(value) if isinstance(value, str) else value)


def as_word(text: str) -> str:
    """A name of ours as people type it: ``Balanced accuracy`` is ``balanced_accuracy``."""
    return text.strip().lower().replace("-", "_").replace(" ", "_")


def respelled(table: Mapping[str, Any], known: Iterable[str]) -> dict[str, Any]:
    """The table with its keys spelled as in ``known``, where only their case or separators differ."""
    names = list(known)
    spellings = {as_word(name): name for name in names}
    keys = [key if key in names else spellings.get(as_word(str(key)), key) for key in table]
    if len(set(keys)) < len(keys):
        raise InputError(f"'{max(keys, key=keys.count)}' is given twice, in different spellings: keep one.")
    return dict(zip(keys, table.values(), strict=True))


class Settings(BaseModel):
    """A table whose keys are fixed."""

    model_config = ConfigDict(extra="forbid", frozen=True, arbitrary_types_allowed=True, defer_build=True)

    @classmethod
    def parse(cls, table: Mapping[str, Any]) -> Self:
        """Check a table, in which keys may differ in case and separators. Raises ``InputError``."""
        table = respelled(table, cls.model_fields)
        for key in table:
            if key not in cls.model_fields:
                raise unknown("key", key, cls.model_fields)
        try:
            return cls(**table)
        except ValidationError as error:
            first = error.errors()[0]
            cause = first.get("ctx", {}).get("error")
            if isinstance(cause, InputError):
                raise cause from None
            key = str(first["loc"][0])
            problems = [problem for problem in error.errors() if problem["loc"][:1] == (key,)]
            raise invalid(key, table.get(key), problems) from None


@contextmanager
def located(where: str) -> Iterator[None]:
    """Say where in the user's input an error arose."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
