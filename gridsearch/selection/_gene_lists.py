"""Gene lists: column numbers, best first. What users' selectors return becomes one here, or an error."""

import re
from collections.abc import Iterable, Set
from typing import Any

import numpy as np

from gridsearch.core.errors import InputError
from gridsearch.core.text import listing

_COLUMN_NAME = re.compile(r"x?[0-9]{1,15}")  # scikit-learn names columns x0, x1, …
_EXAMPLES = 3


class Fallback(np.ndarray):
    """A gene list of a selector that no gene passed. Its best-ranked genes stand in, so that the fold counts."""


def as_fallback(genes: np.ndarray, condition: bool = True) -> np.ndarray:
    """The list, marked as a fallback if the condition holds."""
    return genes.view(Fallback) if condition else genes


def is_fallback(genes: Any) -> bool:
    """Whether no gene passed the selector that gave this list."""
    return isinstance(genes, Fallback)


def renumbered(genes: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """A list that was chosen among ``columns``, as numbers of the whole matrix. A fallback stays one."""
    return as_fallback(columns[genes], is_fallback(genes))


def is_unordered(answer: Any) -> bool:
    """Whether this is a mask or a set."""
    if isinstance(answer, list | tuple):
        return all(isinstance(item, bool | np.bool_) for item in answer)
    return isinstance(answer, Set) or np.asarray(answer).dtype == bool


def gene_list(answer: Any, width: int, selector: str, limit: int | None = None) -> np.ndarray:
    """A new array of at most ``limit`` distinct column numbers, from numbers, a mask or scikit-learn's names."""
    try:
        genes = _distinct_columns(answer, width, limit)
    except _BadAnswer as problem:
        remedy = f"Return distinct column numbers from 0 to {width - 1:,}, best first."
        raise InputError(f"{selector} returned {problem}. {remedy}{problem.hint}") from None
    return as_fallback(genes, is_fallback(answer))


class _BadAnswer(Exception):
    """What a selector returned in place of a gene list."""

    def __init__(self, found: str, hint: str = "") -> None:
        super().__init__(found)
        self.hint = hint


def _distinct_columns(answer: Any, width: int, limit: int | None) -> np.ndarray:
    genes = _column_numbers(_flat_array(answer), width)
    if limit is not None and len(genes) > limit and is_unordered(answer):
        raise _BadAnswer(f"a mask or set of {len(genes):,} genes, but {limit} were asked")
    absent = genes[(genes < 0) | (genes >= width)]
    if len(absent):
        raise _BadAnswer(f"columns that do not exist ({listing(absent, _EXAMPLES)})")
    genes = genes[:limit].astype(np.intp)
    if len(set(genes.tolist())) < len(genes):
        repeated = np.flatnonzero(np.bincount(genes) > 1)
        raise _BadAnswer(f"columns more than once ({listing(repeated, _EXAMPLES)})")
    return genes


def _flat_array(answer: Any) -> np.ndarray:
    needs_listing = isinstance(answer, Iterable) and not hasattr(answer, "shape")
    try:
        values = np.asarray(list(answer) if needs_listing else answer)
    except ValueError:
        raise _BadAnswer("nested lists instead of a list of genes") from None
    if values.ndim != 1:
        found = f"an array of shape {values.shape}" if values.ndim else f"{answer!r:.60}"
        raise _BadAnswer(f"{found} instead of a list of genes")
    return values


def _column_numbers(values: np.ndarray, width: int) -> np.ndarray:
    if values.dtype.kind in "iu":
        return values
    if values.dtype == bool:
        if len(values) != width:
            raise _BadAnswer(f"a mask of {len(values):,} values for {width:,} genes")
        return np.flatnonzero(values)
    if values.dtype.kind == "f" and len(values):
        raise _BadAnswer("decimals, which look like scores", hint=" best_first(scores, count) does.")
    if not all(_COLUMN_NAME.fullmatch(str(name)) for name in values):
        raise _BadAnswer(f"names ({listing(values, _EXAMPLES)}), but selectors see no gene names")
    return np.array([int(str(name).removeprefix("x")) for name in values], dtype=np.intp)
