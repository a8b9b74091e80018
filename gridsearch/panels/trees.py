"""Fitted trees as plain arrays. scikit-learn's own follow their indices unchecked, so a file must not supply those."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Forest:
    """Stands in for a fitted tree or forest, and gives the same probabilities."""

    trees: list[dict[str, np.ndarray]]

    @classmethod
    def of(cls, fitted: Any) -> "Forest":
        trees = [one.tree_ for one in getattr(fitted, "estimators_", [fitted])]
        names = {"feature": "feature", "threshold": "threshold", "left": "children_left", "right": "children_right"}
        return cls([{key: getattr(t, name) for key, name in names.items()} | {"shares": t.value[:, 0]} for t in trees])

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        X = X.astype(np.float32)  # as the thresholds were learned
        total = np.zeros((len(X), self.trees[0]["shares"].shape[1]))
        for tree in self.trees:
            nodes, rows = np.zeros(len(X), np.int64), np.arange(len(X))
            while len(rows := rows[tree["left"][nodes[rows]] >= 0]):
                at = nodes[rows]
                lower = X[rows, tree["feature"][at]] <= tree["threshold"][at]
                nodes[rows] = np.where(lower, tree["left"][at], tree["right"][at])
                if (nodes[rows] <= at).any():
                    raise ValueError("a tree runs in a circle")
            total += tree["shares"][nodes]
        return total / len(self.trees)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.predict_proba(X).argmax(axis=1)
