"""Lists as a sentence has them."""

from collections.abc import Iterable, Sequence

_MAX_VALUES = 12


def joined(texts: Iterable[str], between: str = ", ", last: str = " and ") -> str:
    """As in "a, b and c"."""
    texts = list(texts)
    return last.join(filter(None, [between.join(texts[:-1]), *texts[-1:]]))


def alternatives(values: Sequence[object]) -> str:
    """As in "1, 3 or 5", cut short where there are many."""
    if len(values) > _MAX_VALUES:
        return f"{values[0]}, {values[1]}, … {values[-1]} ({len(values):,} values)"
    return joined(map(str, values), last=" or ")
