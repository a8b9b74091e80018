"""k top-scoring pairs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from sklearn.utils import Tags

from gridsearch.classification._model import Model, check_fit, check_indices, check_shape, stored
from gridsearch.classification._predictions import class_pairs, from_ovo
from gridsearch.classification._top_pairs import top_pairs
from gridsearch.classification.base import Calls, Classifier, TrainingSet
from gridsearch.core.method import Count


@dataclass(eq=False)
class GenePairs(Model):
    """For each pair of classes, its best pairs of genes."""

    pairs: np.ndarray = stored("pairs")  # pairs of classes × k × 2 columns
    n_classes: int = stored("n_classes")

    def validate(self, n_genes: int, n_classes: int) -> None:
        check_fit(self.n_classes == n_classes)
        check_shape(self.pairs, len(class_pairs(n_classes)), self.pairs.shape[1], 2)
        check_indices(self.pairs, n_genes)


class KTSP(Classifier):
    """The ``k`` best disjoint pairs of genes vote, each by which of its two is higher in the sample.

    It reads only the order of a sample's own values, so it takes them unstandardised. Several classes go one against
    one.

    Parameters
    ----------
    k : int, default=5
        How many pairs vote, or as many as the genes allow. An odd number avoids tied votes.

    Notes
    -----
    A pair scores the size of P(xᵢ > xⱼ | class 1) − P(xᵢ > xⱼ | class 0), with equal values counting half. Ties go to
    the pair whose gap in rank differs more between the classes. The score is the mean vote, from −1 to 1, and a pair of
    equal values abstains. It needs two genes, and its time grows with the square of the gene count.
    """

    citation: ClassVar[str] = "Tan et al. 2005, Bioinformatics"
    cost: ClassVar[float] = 0.5
    model_type = GenePairs

    k: Count = 5

    @property
    def wants_scaling(self) -> bool:
        return False

    def learn(self, training: TrainingSet) -> GenePairs:
        pairs = [
            top_pairs(training.between(first, second), self.k, disjoint=True)
            for first, second in class_pairs(training.n_classes)
        ]
        return GenePairs(np.array(pairs), training.n_classes)

    def decide(self, model: GenePairs, X: np.ndarray) -> Calls:
        pairs = model.pairs[:, : self.k]
        votes = np.sign(X.T[pairs[..., 0]] - X.T[pairs[..., 1]])
        return from_ovo(np.ascontiguousarray(votes.mean(axis=1))[None], model.n_classes).for_setting(0)

    @classmethod
    def solve_many(cls, settings: Sequence[Self], training: TrainingSet, X: np.ndarray) -> Calls:
        longest = max(settings, key=lambda setting: setting.k).learn(training)
        return Calls.stacked([setting.decide(longest, X) for setting in settings])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on two features, one comparison cannot tell three classes apart
        return tags
