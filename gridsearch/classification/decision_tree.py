"""The decision tree."""

from typing import Any, ClassVar

from gridsearch.classification._trees import Trees


class DecisionTree(Trees):
    """scikit-learn's ``DecisionTreeClassifier``, with its defaults.

    Parameters
    ----------
    criterion : {"gini", "entropy", "log_loss"}, default="gini"
        What a split lowers.
    max_depth : int, optional
        The most splits from the root to a leaf.
    min_samples_leaf : int, default=1
        The fewest training samples in a leaf.
    min_weight_fraction_leaf : float, default=0.0
        The least share of the samples' weight in a leaf. Class weights sway little while leaves may be pure.
    max_features : int, float, "sqrt" or "log2", optional
        How many genes, or what share of them, each split may choose from. All by default.
    class_weight : "balanced", "none" or dict, optional
        Weighs each class's samples.
    random_state : int, optional
        Seeds the order of genes, which settles equally good splits.
    """

    citation: ClassVar[str] = "Breiman et al. 1984, Classification and Regression Trees"
    cost: ClassVar[float] = 1.0

    def unfitted(self) -> Any:
        from sklearn.tree import DecisionTreeClassifier

        return DecisionTreeClassifier(**self.parameters())
