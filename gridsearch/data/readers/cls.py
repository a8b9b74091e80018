"""GenePattern's CLS: the class of each sample, by position."""

import re

import pandas as pd

from gridsearch.core.errors import InputError
from gridsearch.core.text import listing
from gridsearch.data.readers._hints import Hints
from gridsearch.data.table import Table

_START = re.compile(rb"\s*(\d{1,9})[ \t]+(\d{1,9})[ \t]+1\s*\n\s*#([^\n]*)\n")


def recognises(text: bytes) -> bool:
    return bool(_START.match(text)) or text.startswith(b"#numeric")


def read(text: bytes, hints: Hints) -> Table:
    raise InputError("A CLS file holds labels. Give it as `samples`, and its GCT or RES file as `expression`.")


def read_sheet(text: bytes) -> pd.DataFrame:
    if (start := _START.match(text)) is None:
        raise InputError("This CLS file holds a continuous phenotype. Give one with classes.")
    size, n_classes = int(start[1]), int(start[2])
    names = start[3].decode().split()
    labels = text[start.end() :].decode().split()
    used = list(dict.fromkeys(labels))
    if len(labels) != size or len(names) != n_classes or len(used) > n_classes:
        raise InputError(
            f"Line 1 promises {size} samples in {n_classes} classes, but there are {len(labels)} labels of "
            f"{len(used)} kinds and {len(names)} class names. Correct it."
        )
    spellings = {name.casefold(): name for name in names}
    are_names = all(label.casefold() in spellings for label in used)
    by_code = {str(code): name for code, name in enumerate(names)}
    if are_names:
        meaning = {label: spellings[label.casefold()] for label in used}
    elif set(used) <= set(by_code):
        meaning = by_code
    else:
        meaning = dict(zip(used, names, strict=False))
    result = pd.DataFrame({"label": [meaning[label] for label in labels]}, dtype=object)
    result.attrs["in_order"] = True  # so it may be joined by position to a table with ids
    if not are_names and used != sorted(used, key=lambda label: (len(label), label)):
        result.attrs["warning"] = (
            f"The CLS file was read as {listing(f'{label} = {meaning[label]}' for label in used)}. GenePattern goes by "
            "the codes and GSEA by their order of appearance; to be sure, write the class names on line 3."
        )
    return result
