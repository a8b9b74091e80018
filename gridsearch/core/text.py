"""Numbers and names as they stand in a sentence or a file's name."""

import re
from collections.abc import Iterable

_MAX_STEM_LENGTH = 60


def counted(count: int, noun: str) -> str:
    """The count with its noun, as in "1 gene" and "2,000 genes"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(names: Iterable[object], most: int = 12) -> str:
    """Names for a message, cut short where there are many."""
    texts = [str(name) for name in names]
    shown = ", ".join(texts[:most])
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"


def file_stems(names: Iterable[str]) -> dict[str, str]:
    """For each name a part of file names that is safe, and distinct even where letter case does not count."""
    stems: dict[str, str] = {}
    for name in names:
        plain = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")[:_MAX_STEM_LENGTH] or "dataset"
        taken = {stem.lower() for stem in stems.values()}
        stem = plain
        number = 1
        while stem.lower() in taken:
            number += 1
            stem = f"{plain}_{number}"
        stems[name] = stem
    return stems
