"""What users' selectors return, as column numbers or as a message."""

import re
from collections.abc import Iterable, Set
from typing import Any

import numpy as np

from gridsearch.core.errors import InputError, listing


def is_unordered(answer: Any) -> bool:
    """Whether this is a mask or a set."""
    if isinstance(answer, list | tuple):
        return all(isinstance(item, bool | np.bool_) for item in answer)
    return isinstance(answer, Set) or np.asarray(answer).dtype == bool


def columns(answer: Any, width: int, who: str, most: int | None = None) -> np.ndarray:
    """Distinct column numbers from numbers, a mask or scikit-learn's names ``x0``, ``x1``, …; cut at ``most``."""
    remedy = f"Return distinct column numbers from 0 to {width - 1:,}, best first."
    try:
        genes = np.asarray(list(answer) if isinstance(answer, Iterable) and not hasattr(answer, "shape") else answer)
    except ValueError:
        raise InputError(f"{who} returned nested lists instead of a list of genes. {remedy}") from None
    if genes.ndim != 1:
        found = f"an array of shape {genes.shape}" if genes.ndim else f"{answer!r:.60}"
        raise InputError(f"{who} returned {found} instead of a list of genes. {remedy}")
    if genes.dtype == bool:
        if len(genes) != width:
            raise InputError(f"{who} returned a mask of {len(genes):,} values for {width:,} genes. {remedy}")
        genes = np.flatnonzero(genes)
    elif genes.dtype.kind == "f" and len(genes):
        raise InputError(f"{who} returned decimals, which look like scores. {remedy} best_first(scores, count) does.")
    elif genes.dtype.kind not in "iu":
        if not all(re.fullmatch(r"x?[0-9]{1,15}", str(name)) for name in genes):
            raise InputError(f"{who} returned names ({listing(genes, 3)}), but selectors see no gene names. {remedy}")
        genes = np.array([int(str(name).removeprefix("x")) for name in genes], dtype=np.intp)
    if most is not None and len(genes) > most and is_unordered(answer):
        raise InputError(f"{who} returned a mask or set of {len(genes):,} genes, but {most} were asked. {remedy}")
    if len(outside := genes[(genes < 0) | (genes >= width)]):
        raise InputError(f"{who} returned columns that do not exist ({listing(outside, 3)}). {remedy}")
    genes = genes[:most].astype(np.intp, copy=False)
    if len(set(genes.tolist())) < len(genes):
        repeated = np.flatnonzero(np.bincount(genes) > 1)
        raise InputError(f"{who} returned columns more than once ({listing(repeated, 3)}). {remedy}")
    return genes
