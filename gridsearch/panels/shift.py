"""Whether new samples lie where the training samples did. A model calls those that do not with false confidence."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

_BACKGROUND = 200  # genes watched besides the panel's

# One sample is far beyond these. They leave room for the oddest samples of the classic public sets.
_LEAST_LIMIT = 3.0  # standard deviations
_MARGIN, _CHANCE = 1.25, 5.0  # times the farthest training sample, plus this over the root of the number of genes
_SIZE_FACTOR, _FEW_GENES_FACTOR = 5.0, 10.0  # beyond the smallest and the largest training sample
_FEWEST_FOR_SIZE, _FEWEST_FOR_SIGNS = 3, 30

# The limits for most of a cohort approach these as it grows.
_COHORT_MARGIN = 1.0  # standard deviations beyond the usual distance
_COHORT_SIZE_FACTOR = 2.0


def background_genes(X: np.ndarray, kept: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Well-expressed genes from all over the data. They tell a shift from biology, as a few panel genes cannot."""
    others = kept[(kept < X.shape[1]) & ~np.isin(kept, chosen)]
    others = others[np.linspace(0, len(others) - 1, min(len(others), 2 * _BACKGROUND)).astype(np.intp)]
    levels = np.where(np.isnan(X[:, others]), -np.inf, X[:, others])
    return np.sort(others[np.argsort(-np.sort(levels, axis=0)[len(X) // 2], kind="stable")[:_BACKGROUND]])


class Measures(NamedTuple):
    """One value for each sample."""

    distance: np.ndarray  # the median over genes of how many standard deviations it lies from the mean
    size: np.ndarray  # the sum of its absolute values, over that of the average training sample
    negatives: np.ndarray  # the share of its values below zero, which tells log ratios from ratios
    n_genes: np.ndarray  # that have a value, and varied in training


@dataclass(frozen=True, eq=False)
class Profile:
    """The training samples on some preprocessed genes, and the range of their measures."""

    means: np.ndarray
    deviations: np.ndarray
    magnitudes: np.ndarray
    usual: float = 0.0  # the median distance of the farthest class
    farthest: float = 0.0
    smallest: float = 1.0
    largest: float = 1.0
    fewest_negatives: float = 0.0
    most_negatives: float = 1.0

    @classmethod
    def of(cls, X: np.ndarray, y: np.ndarray) -> "Profile":
        genes = X.mean(axis=0), np.where(X.max(axis=0) > X.min(axis=0), X.std(axis=0), 0.0), np.abs(X).mean(axis=0)
        distance, size, negatives, _ = cls(*genes).measure(X)
        usual = max(np.median(distance[y == code]) for code in np.unique(y))
        return cls(*genes, *map(float, (usual, distance.max(), size.min(), size.max(), min(negatives), max(negatives))))

    def measure(self, X: np.ndarray) -> Measures:
        present = ~np.isnan(X) & (self.deviations > 0)
        n = present.sum(axis=1)
        with np.errstate(all="ignore"):
            apart = np.sort(np.where(present, np.abs(X - self.means) / self.deviations, np.inf), axis=1)
            size = np.where(present, np.abs(X), 0).sum(axis=1) / (present * self.magnitudes).sum(axis=1)
        distance = np.zeros(len(X))
        distance[n > 0] = apart[n > 0, (n[n > 0] - 1) // 2]  # the lower median: one wild gene of two is no shift
        return Measures(distance, np.where(n > 0, size, 1.0), (present & (X < 0)).sum(axis=1) / np.maximum(n, 1), n)

    def far(self, X: np.ndarray) -> tuple[np.ndarray, bool]:
        """Which samples are far, each judged alone, and whether the cohort as a whole is."""
        own = self.measure(X)
        if not (judged := own.n_genes > 0).any():
            return judged, False
        return self._beyond(own, 1), bool(self._beyond(own, judged.sum())[judged].mean() > 0.5)

    def contrast(self, X: np.ndarray) -> str:
        """How these samples differ, for a message."""
        own = self.measure(X)
        new, old = np.nanmedian(X), np.median(np.broadcast_to(self.means, X.shape)[~np.isnan(X)])
        return (
            f"once preprocessed, a typical value is {new:.4g} against {old:.4g} in training, and genes lie "
            f"{np.median(own.distance[own.n_genes > 0]):,.1f} standard deviations from their training means"
        )

    def _beyond(self, own: Measures, n_samples: int) -> np.ndarray:
        def narrowed(alone: np.ndarray, least: float) -> np.ndarray:
            return least + np.maximum(alone - least, 0) / np.sqrt(n_samples)

        limit = np.maximum(_LEAST_LIMIT, _MARGIN * self.farthest + _CHANCE / np.sqrt(np.maximum(own.n_genes, 1)))
        enough = own.n_genes >= _FEWEST_FOR_SIZE  # one or two values are near zero by chance
        factor = narrowed(np.where(enough, _SIZE_FACTOR, _FEW_GENES_FACTOR), _COHORT_SIZE_FACTOR)
        shrunk = (own.size < self.smallest / factor) & (enough | (n_samples >= _FEWEST_FOR_SIZE))
        unlogged = (own.negatives == 0) & (self.fewest_negatives > 0.1)
        logged = (own.negatives > 0.25) & (self.most_negatives == 0)
        return (
            (own.distance > narrowed(limit, self.usual + _COHORT_MARGIN))
            | (own.size > self.largest * factor)
            | shrunk
            | (unlogged | logged) & (own.n_genes >= _FEWEST_FOR_SIGNS)
        )
