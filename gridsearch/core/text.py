"""Numbers and names as they stand in a sentence."""


def counted(count: int, noun: str) -> str:
    """The count with its noun, as in "1 gene" and "2,000 genes"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
