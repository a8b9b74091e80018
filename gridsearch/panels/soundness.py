"""Checks on a panel that came from a file, before compiled code, which tests no index, gets to see its arrays."""

from typing import Any

import numpy as np

from gridsearch.classification._outside import Outside
from gridsearch.classification.base import Model
from gridsearch.core.estimators import is_built_in

_ONE_AGAINST_ONE = ("LinearSVM", "WeightedVoting")


def check_model(classifier: Any, model: Model, width: int, n_classes: int) -> None:
    kind = type(classifier)
    if not is_built_in(kind) and kind is not Outside:
        return  # the user has vouched for it
    n_pairs = n_classes * (n_classes - 1) // 2
    _require(model.get("n_classes", n_classes) == n_classes)
    for name in "pairs", "contests":
        _require(name not in model or len(model[name]) == n_pairs)
    for rows in model.get("X"), model.get("supports"), model.get("whitening", {}).get("axes"):
        _require(rows is None or rows.shape[1:] == (width,))
    if "whitening" in model:
        _require(model["whitening"]["stretch"].shape == model["whitening"]["axes"].shape[:1])
    if "y" in model:
        _require(_are_indices(model["y"], n_classes) and getattr(classifier, "k", 1) <= len(model["y"]))
        _require(len(model["y"]) == len(model["X"]))
    for contest in model["contests"] if "supports" in model else ():
        _require(_are_indices(contest["rows"], len(model["supports"])) and contest["intercepts"].shape == (1,))
        _require(contest["coefficients"].shape == (1, len(contest["rows"])))
    if "weights" in model:
        weights, intercepts = model["weights"], model["intercepts"]
        _require(kind.__name__ not in _ONE_AGAINST_ONE or len(weights) == n_pairs)
        for layer, own in zip(weights, intercepts, strict=True) if kind.__name__ == "MLP" else [(weights, intercepts)]:
            _require(own.ndim == 1 and layer.shape == (len(own), width))
            width = len(own)
    if kind.__name__ == "Vote":
        for member, learned in zip(classifier.members, model["members"], strict=True):
            check_model(member, learned, width, n_classes)


def _are_indices(values: np.ndarray, size: int) -> bool:
    return values.ndim == 1 and values.dtype.kind == "i" and bool(((values >= 0) & (values < size)).all())


def _require(holds: bool) -> None:
    if not holds:
        raise ValueError("its parts do not fit each other")
