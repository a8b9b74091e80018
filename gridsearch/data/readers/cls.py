"""GenePattern's CLS: the class of each sample, by position."""

import re

import pandas as pd

from gridsearch.core.errors import InputError

_START = re.compile(rb"\s*(\d{1,9})[ \t]+(\d{1,9})[ \t]+1\s*\n\s*#([^\n]*)\n")


def recognises(text: bytes) -> bool:
    return bool(_START.match(text)) or text.startswith(b"#numeric")


def sheet(text: bytes) -> pd.DataFrame:
    if (start := _START.match(text)) is None:
        raise InputError("This CLS file holds a continuous phenotype. Give one with classes.")
    size, n_classes = int(start[1]), int(start[2])
    names, labels = start[3].decode().split(), text[start.end() :].decode().split()
    used = list(dict.fromkeys(labels))
    if len(labels) != size or len(names) != n_classes or len(used) > n_classes:
        raise InputError(
            f"Line 1 promises {size} samples in {n_classes} classes, but there are {len(labels)} labels of "
            f"{len(used)} kinds and {len(names)} class names. Correct it."
        )
    meaning = {str(code): name for code, name in enumerate(names)}
    if set(used) <= set(names):
        meaning = {name: name for name in names}
    elif not set(used) <= set(meaning):  # other symbols take the names in order of appearance
        meaning = dict(zip(used, names, strict=False))
    return pd.DataFrame({"label": [meaning[label] for label in labels]}, dtype=object)
