"""What every selector shares: the call that a sweep makes, and the scikit-learn face."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from gridsearch.core.errors import InputError
from gridsearch.core.method import Count, Method
from gridsearch.core.moments import Moments, class_moments
from gridsearch.selection._answers import columns, is_unordered
from gridsearch.selection._ranking import best_first
from gridsearch.selection._training_data import TrainingData

__all__ = ["GeneCount", "MomentSelector", "Selector", "TrainingData", "best_first"]

GeneCount = Count | Literal["auto"]


class Selector(SelectorMixin, Method):
    """Chooses genes. A subclass writes ``rank``, or ``select`` where a short list is not the start of a longer one.

    Both get ``X`` (samples × genes: float64, finite, no constant gene, not to be changed) and ``y`` (class codes
    from 0, all present). One instance serves many threads, so neither may set attributes.
    """

    role: ClassVar[str] = "selector"
    package: ClassVar[str] = "gridsearch.selection"

    n_genes: GeneCount = 10

    @property
    def has_own_count(self) -> bool:
        """Whether ``select`` understands the count ``"auto"``."""
        return False

    @property
    def takes_count(self) -> bool:
        """Whether ``select`` understands numbers; otherwise the selector runs under ``"auto"`` alone."""
        return True

    def rank(self, X: np.ndarray, y: np.ndarray, count: int) -> np.ndarray:
        """Column numbers of at least the ``count`` best genes, best first."""
        raise InputError(f"{type(self).__name__} chooses no genes: give it a method rank(self, X, y, count).")

    def select(self, X: np.ndarray, y: np.ndarray, counts: Sequence[Any]) -> list[np.ndarray]:
        """One list of column numbers for each count."""
        ranking = self.rank(X, y, max(counts))
        if is_unordered(ranking):  # then it cannot be cut to shorter lists
            return [ranking if count == max(counts) else self.rank(X, y, count) for count in counts]
        ranking = columns(ranking, X.shape[1], type(self).__name__, max(counts))
        return [ranking[:count] for count in counts]

    def choose(self, X: np.ndarray, y: np.ndarray, counts: Sequence[GeneCount]) -> list[np.ndarray]:
        """``select`` under the rules that hold for all: constant genes come last, and no more than exist."""
        return self.choose_in(TrainingData(X, y), counts)

    def choose_in(self, training: TrainingData, counts: Sequence[GeneCount]) -> list[np.ndarray]:
        """``choose`` on rows that several selectors share."""
        varies, values = training.values()
        return _constant_last(varies, counts, lambda capped: self._selected(values, training.y, capped))

    def _selected(self, X: np.ndarray, y: np.ndarray, counts: Sequence[Any]) -> list[np.ndarray]:
        """``select``, with its answers checked: it may be a user's."""
        name, answers = type(self).__name__, self.select(X, y, counts)
        if not hasattr(answers, "__len__") or len(answers) != len(counts):
            raise InputError(f"{name}.select must return one list of column numbers for each of the counts.")
        lists = [
            columns(answer, X.shape[1], name, None if count == "auto" else count)
            for answer, count in zip(answers, counts, strict=True)
        ]
        if not all(map(len, lists)):
            raise InputError(f"{name} chose no gene. Return at least one column number.")
        return lists

    @classmethod
    def adapt(cls, outside: Any) -> Any:
        from gridsearch.selection._outside import adapt

        return adapt(outside)

    def fit(self, X: Any, y: Any) -> Self:
        """Choose ``n_genes`` genes; ``genes_`` then holds their column numbers, best first."""
        X, y = validate_data(self, X, y, dtype=np.float64, order="C", ensure_min_samples=2)
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise InputError("Choosing genes takes two classes or more, and y holds one class.")
        checked = self.checked()
        if checked.n_genes == "auto" and not checked.has_own_count:
            raise InputError(f"{type(self).__name__} has no count of its own: give n_genes a number.")
        self.genes_ = checked.choose(X, codes, [checked.n_genes])[0]
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.genes_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class MomentSelector(Selector):
    """A filter that needs only each class's mean and spread. It writes ``rank_by``, and no rows are copied for it."""

    def rank_by(self, moments: Moments, count: int) -> np.ndarray:
        raise NotImplementedError

    def rank(self, X: np.ndarray, y: np.ndarray, count: int) -> np.ndarray:
        return self.rank_by(class_moments(X, y), count)

    def choose_in(self, training: TrainingData, counts: Sequence[GeneCount]) -> list[np.ndarray]:
        if type(self).rank is not MomentSelector.rank or type(self).select is not Selector.select:
            return super().choose_in(training, counts)  # a subclass has its own way
        varies, moments = training.moments()

        def select(capped: list[Any]) -> list[np.ndarray]:
            ranking = self.rank_by(moments, max(capped))
            return [ranking[:count] for count in capped]

        return _constant_last(varies, counts, select)


def _constant_last(
    varies: np.ndarray, counts: Sequence[GeneCount], select: Callable[[list[Any]], list[np.ndarray]]
) -> list[np.ndarray]:
    """Lists over all genes, from ``select``'s over those that vary."""
    if varies.all():
        return select([count if count == "auto" else min(count, len(varies)) for count in counts])
    varying, constant = np.flatnonzero(varies), np.flatnonzero(~varies)
    if len(varying) == 0:
        return [constant[: 1 if count == "auto" else count] for count in counts]
    capped = [count if count == "auto" else min(count, len(varying)) for count in counts]
    return [
        np.concatenate([varying[genes], constant])[:count] if count != most == len(genes) else varying[genes]
        for genes, count, most in zip(select(capped), counts, capped, strict=True)
    ]
