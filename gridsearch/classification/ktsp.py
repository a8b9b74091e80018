"""k top-scoring pairs."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
from sklearn.utils import Tags

from gridsearch.classification._calls import class_pairs, from_ovo
from gridsearch.classification._top_pairs import top_pairs
from gridsearch.classification.base import Calls, Classifier, Model, TrainingSet
from gridsearch.core.method import Count


class KTSP(Classifier):
    """The ``k`` best disjoint pairs of genes vote, each by which of its two is higher in the sample.

    It reads only the order of a sample's own values, so it takes them unstandardised. Several classes go one against
    one. The model's ``pairs`` holds, for each pair of classes, rows of two columns.

    Parameters
    ----------
    k : int, default=5
        How many pairs vote, or as many as the genes allow. An odd number avoids tied votes.
    """

    citation: ClassVar[str] = "Tan et al. 2005, Bioinformatics"
    cost: ClassVar[float] = 0.5

    k: Count = 5

    @property
    def wants_scaling(self) -> bool:
        return False

    def learn(self, genes: TrainingSet) -> Model:
        pairs = [top_pairs(genes.between(*two), self.k, disjoint=True) for two in class_pairs(genes.n_classes)]
        return {"pairs": np.array(pairs), "n_classes": genes.n_classes}

    def decide(self, model: Model, X: np.ndarray) -> Calls:
        pairs = model["pairs"][:, : self.k]
        votes = np.sign(X.T[pairs[..., 0]] - X.T[pairs[..., 1]])
        return from_ovo(np.ascontiguousarray(votes.mean(axis=1))[None], model["n_classes"]).of(0)

    @classmethod
    def solve_many(cls, settings: Sequence[Self], genes: TrainingSet, X: np.ndarray) -> Calls:
        longest = max(settings, key=lambda setting: setting.k).learn(genes)
        return Calls.stacked([setting.decide(longest, X) for setting in settings])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on two features, one comparison cannot tell three classes apart
        return tags
