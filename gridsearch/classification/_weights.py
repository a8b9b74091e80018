"""Class weights."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from gridsearch.classification.base import TrainingSet
from gridsearch.core.errors import unknown
from gridsearch.core.method import Positive

# "none" is there because TOML has no null, and a grid may compare it with "balanced".
ClassWeight = Literal["none", "balanced"] | dict[Any, Positive] | None


def class_weights(given: ClassWeight, training: TrainingSet) -> np.ndarray:
    """One weight per class code. Classes that a table leaves out weigh 1."""
    if given == "balanced":
        return len(training.y) / (training.n_classes * training.sizes)
    weights = np.ones(training.n_classes)
    if isinstance(given, Mapping):
        for code, weight in by_code(given, training).items():
            weights[code] = weight
    return weights


def by_code(table: Mapping[Any, float], training: TrainingSet) -> dict[int, float]:
    """Weights by class name, in any letter case, as weights by class code."""
    codes: dict[Any, int] = {_folded(name): code for code, name in enumerate(training.classes)}
    codes |= {str(name): code for code, name in enumerate(training.classes)}
    codes |= {name: code for code, name in enumerate(training.classes)}
    found = {name: _code_of(name, codes) for name in table}
    weights = {code: table[name] for name, code in found.items() if code is not None}
    # A name may be that of a class which these training rows lack, but only if all that they hold are named.
    if len(weights) < min(len(table), training.n_classes):
        culprit = next((name for name in table if found[name] is None), table)
        raise unknown("class in class_weight", culprit, training.classes)
    return weights


def _folded(name: Any) -> str:
    return str(name).strip().casefold()


def _code_of(name: Any, codes: Mapping[Any, int]) -> int | None:
    """The code of the closest spelling: exact, as text, or in any letter case."""
    return next((codes[key] for key in (name, str(name), _folded(name)) if key in codes), None)
