"""Fitted trees as plain arrays. scikit-learn's own follow their indices unchecked, so a file must not supply those."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Forest:
    """Stands in for a fitted tree or forest, and gives the same probabilities."""

    trees: list[dict[str, np.ndarray]]

    @classmethod
    def from_estimator(cls, fitted: Any) -> "Forest":
        return cls([_arrays(estimator.tree_) for estimator in getattr(fitted, "estimators_", [fitted])])

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        X = X.astype(np.float32)  # as the thresholds were learned
        total = np.zeros((len(X), self.trees[0]["shares"].shape[1]))
        for tree in self.trees:
            total += tree["shares"][_leaves(tree, X)]
        return total / len(self.trees)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.predict_proba(X).argmax(axis=1)


def _arrays(tree: Any) -> dict[str, np.ndarray]:
    """A scikit-learn tree by its keys in a panel file."""
    return {
        "feature": tree.feature,
        "threshold": tree.threshold,
        "left": tree.children_left,
        "right": tree.children_right,
        "shares": tree.value[:, 0],
    }


def _leaves(tree: dict[str, np.ndarray], X: np.ndarray) -> np.ndarray:
    """The node where each sample ends."""
    nodes = np.zeros(len(X), np.int64)
    while True:
        rows = np.flatnonzero(tree["left"][nodes] >= 0)
        if not len(rows):
            return nodes
        parents = nodes[rows]
        goes_left = X[rows, tree["feature"][parents]] <= tree["threshold"][parents]
        nodes[rows] = np.where(goes_left, tree["left"][parents], tree["right"][parents])
        if (nodes[rows] <= parents).any():
            raise ValueError("a tree runs in a circle")
