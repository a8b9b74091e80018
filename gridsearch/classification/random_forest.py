"""The random forest."""

from typing import Any, ClassVar

from gridsearch.classification._trees import GenesPerSplit, Trees
from gridsearch.core.method import Count


class RandomForest(Trees):
    """scikit-learn's ``RandomForestClassifier``, with its defaults.

    Parameters
    ----------
    n_estimators : int, default=100
        How many trees.
    max_features : int, float, "sqrt" or "log2", default="sqrt"
        How many genes, or what share of them, each split may choose from.
    criterion, max_depth, min_samples_leaf, min_weight_fraction_leaf, class_weight
        As for ``DecisionTree``.
    random_state : int, optional
        Seeds the trees' samples and genes.
    """

    citation: ClassVar[str] = "Breiman 2001, Machine Learning"
    cost: ClassVar[float] = 80.0

    max_features: GenesPerSplit = "sqrt"
    n_estimators: Count = 100

    def unfitted(self) -> Any:
        from sklearn.ensemble import RandomForestClassifier

        return RandomForestClassifier(**self.parameters())
