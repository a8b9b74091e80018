"""Which samples and classes a study uses, and which class is the positive one."""

import numpy as np

from gridsearch.core.errors import InputError, listing
from gridsearch.core.text import counted
from gridsearch.data.loading import labels
from gridsearch.data.source import DataSource, Pattern
from gridsearch.data.table import Table


def choose_classes(table: Table, source: DataSource, label: str | Pattern) -> np.ndarray:
    y = labels.values_of(table, label, "label")
    empty = np.isnan(table.X[:, 0])
    empty[empty] = np.isnan(table.X[empty]).all(axis=1)
    for absent, what in (y == "", "label"), (empty & (y != ""), "values"):
        if absent.any():
            names = f"{counted(absent.sum(), 'sample')} ({listing(table.samples[absent])})"
            table.warn(f"Left out, as they have no {what}: {names}.")
    usable = (y != "") & ~empty
    y, kept = labels.rearranged(y, source)
    if (usable & ~kept).any():
        table.note(f"Left out by `keep` or `drop`: {labels.sizes(y[usable & ~kept], 12)}.")
    table.keep_samples(usable & kept)
    y = y[usable & kept]
    n_classes = len(set(y.tolist()))
    if n_classes < 2:
        found = f"Every sample is of class '{y[0]}'" if n_classes else "No sample has a class"
        found += f" ({(~usable).sum():,} lack values, or have no label or one such as NA)" if not usable.all() else ""
        raise InputError(f"{found}, and two classes are needed. Check `label`, `keep` and `drop`.")
    if n_classes > max(10, len(y) / 2):
        raise InputError(
            f"The label has {n_classes:,} different values in {len(y):,} samples ({listing(y, 4)}), so it is a "
            "measurement or an id. Set `label` to a column of classes, or cut them out with a pattern."
        )
    return y


def choose_positive(table: Table, source: DataSource, y: np.ndarray) -> str | None:
    classes = set(y.tolist())
    asked = None if source.positive is None else labels.class_named(source.positive, classes, "positive")
    if len(classes) > 2:
        if asked is not None:
            table.note(f"`positive` has no effect with {len(classes)} classes.")
        return None
    if asked is not None or table.defaults.get("positive") in classes:
        return asked or table.defaults["positive"]
    positive, reason = labels.positive_class(y)
    table.note(f"The positive class is '{positive}', {reason}. To change it, set `positive`.")
    return positive
