"""Class weights."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from gridsearch.classification.base import TrainingSet
from gridsearch.core.errors import unknown
from gridsearch.core.method import Positive

# "none" is there because TOML has no null, and a grid may compare it with "balanced".
ClassWeight = Literal["none", "balanced"] | dict[Any, Positive] | None


def class_weights(given: ClassWeight, genes: TrainingSet) -> np.ndarray:
    """One weight per class code. Classes that a table leaves out weigh 1."""
    if given == "balanced":
        return len(genes.y) / (genes.n_classes * genes.sizes)
    weights = np.ones(genes.n_classes)
    if isinstance(given, Mapping):
        for code, weight in by_code(given, genes).items():
            weights[code] = weight
    return weights


def by_code(table: Mapping[Any, float], genes: TrainingSet) -> dict[int, float]:
    """Weights by class name, in any letter case, as weights by class code."""
    codes = {key: code for spell in (_folded, str, _same) for code, key in enumerate(map(spell, genes.classes))}
    found = {name: codes.get(name, codes.get(str(name), codes.get(_folded(name)))) for name in table}
    weights = {code: table[name] for name, code in found.items() if code is not None}
    # A name may be that of a class which these training rows lack, but only if all that they hold are named.
    if len(weights) < min(len(table), genes.n_classes):
        raise unknown("class in class_weight", next((n for n in table if found[n] is None), table), genes.classes)
    return weights


def _folded(name: Any) -> str:
    return str(name).strip().casefold()


def _same(name: Any) -> Any:
    return name
