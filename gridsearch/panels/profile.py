"""The range of the training samples. Values outside it are on another scale: unlogged, logged twice, another unit."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

# Limits for one sample. They leave room for the oddest samples of the classic public sets.
_MIN_DISTANCE_LIMIT = 3.0  # standard deviations
_DISTANCE_MARGIN = 1.25  # times the distance of the farthest training sample
_DISTANCE_BY_CHANCE = 5.0  # added to that, over the root of the number of genes
_SIZE_FACTOR = 5.0  # beyond the smallest and the largest training sample
_SIZE_FACTOR_FEW_GENES = 10.0
_MIN_VALUES_FOR_SIZE = 3  # one or two values are near zero by chance
_MIN_GENES_FOR_SIGNS = 30
_NEGATIVE_SHARE_OF_LOG_RATIOS = 0.1  # training samples that all had more were log ratios
_NEGATIVE_SHARE_OF_LOGGED = 0.25  # a new sample with more was logged, if training had none

# The limits for most of a cohort approach these as it grows.
_COHORT_DISTANCE_MARGIN = 1.0  # standard deviations beyond the usual distance
_COHORT_SIZE_FACTOR = 2.0
_MAX_SHARE_BEYOND_COHORT_LIMITS = 0.5

_FILE_KEYS = {  # key in the panel file: field
    "means": "means",
    "deviations": "deviations",
    "magnitudes": "magnitudes",
    "usual": "usual_distance",
    "farthest": "max_distance",
    "smallest": "min_size",
    "largest": "max_size",
    "fewest_negatives": "min_negative_share",
    "most_negatives": "max_negative_share",
}


class Measures(NamedTuple):
    """One value for each sample."""

    distance: np.ndarray  # the median over genes of how many standard deviations it lies from the mean
    size: np.ndarray  # the sum of its absolute values, over that of the average training sample
    negative_share: np.ndarray  # of its values; it tells log ratios from ratios
    n_genes: np.ndarray  # that have a value, and varied in training


@dataclass(frozen=True, eq=False)
class Profile:
    """The training samples on some preprocessed genes, and the range of their measures."""

    means: np.ndarray
    deviations: np.ndarray
    magnitudes: np.ndarray  # mean absolute values
    usual_distance: float = 0.0  # the median distance of the farthest class
    max_distance: float = 0.0
    min_size: float = 1.0
    max_size: float = 1.0
    min_negative_share: float = 0.0
    max_negative_share: float = 1.0

    @classmethod
    def from_training(cls, X: np.ndarray, y: np.ndarray) -> "Profile":
        varies = X.max(axis=0) > X.min(axis=0)
        means = X.mean(axis=0)
        deviations = np.where(varies, X.std(axis=0), 0.0)
        magnitudes = np.abs(X).mean(axis=0)
        measures = cls(means, deviations, magnitudes).measure(X)
        return cls(
            means,
            deviations,
            magnitudes,
            usual_distance=float(max(np.median(measures.distance[y == code]) for code in np.unique(y))),
            max_distance=float(measures.distance.max()),
            min_size=float(measures.size.min()),
            max_size=float(measures.size.max()),
            min_negative_share=float(measures.negative_share.min()),
            max_negative_share=float(measures.negative_share.max()),
        )

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> "Profile":
        return cls(**{field: plain[key] for key, field in _FILE_KEYS.items()})

    def to_plain(self) -> dict[str, Any]:
        return {key: getattr(self, field) for key, field in _FILE_KEYS.items()}

    def measure(self, X: np.ndarray) -> Measures:
        present = ~np.isnan(X) & (self.deviations > 0)
        n_genes = present.sum(axis=1)
        measured = n_genes > 0
        with np.errstate(all="ignore"):
            distances = np.sort(np.where(present, np.abs(X - self.means) / self.deviations, np.inf), axis=1)
            size = np.where(present, np.abs(X), 0).sum(axis=1) / (present * self.magnitudes).sum(axis=1)
        lower_median = (n_genes[measured] - 1) // 2  # one wild gene of two is no shift
        distance = np.zeros(len(X))
        distance[measured] = distances[measured, lower_median]
        negative_share = (present & (X < 0)).sum(axis=1) / np.maximum(n_genes, 1)
        return Measures(distance, np.where(measured, size, 1.0), negative_share, n_genes)

    def out_of_range(self, X: np.ndarray) -> np.ndarray:
        """The samples outside the training range: all of them, if most are outside a cohort's narrower limits."""
        measures = self.measure(X)
        measured = measures.n_genes > 0
        if not measured.any():
            return measured
        if self._beyond_limits(measures, measured.sum())[measured].mean() > _MAX_SHARE_BEYOND_COHORT_LIMITS:
            return np.ones(len(X), bool)
        return self._beyond_limits(measures, 1)

    def contrast(self, X: np.ndarray) -> str:
        """How these samples differ from the training samples, for a message."""
        measures = self.measure(X)
        training_median = np.median(np.broadcast_to(self.means, X.shape)[~np.isnan(X)])
        distance = np.median(measures.distance[measures.n_genes > 0])
        return (
            f"once preprocessed, a typical value is {np.nanmedian(X):.4g} against {training_median:.4g} in training, "
            f"and genes lie {distance:,.1f} standard deviations from their training means"
        )

    def _beyond_limits(self, measures: Measures, n_samples: int) -> np.ndarray:
        by_chance = _DISTANCE_BY_CHANCE / np.sqrt(np.maximum(measures.n_genes, 1))
        distance_limit = np.maximum(_MIN_DISTANCE_LIMIT, _DISTANCE_MARGIN * self.max_distance + by_chance)
        distance_limit = _narrowed(distance_limit, self.usual_distance + _COHORT_DISTANCE_MARGIN, n_samples)

        has_enough_genes = measures.n_genes >= _MIN_VALUES_FOR_SIZE
        factor = np.where(has_enough_genes, _SIZE_FACTOR, _SIZE_FACTOR_FEW_GENES)
        factor = _narrowed(factor, _COHORT_SIZE_FACTOR, n_samples)
        too_large = measures.size > self.max_size * factor
        too_small = (measures.size < self.min_size / factor) & (has_enough_genes | (n_samples >= _MIN_VALUES_FOR_SIZE))

        unlogged = (measures.negative_share == 0) & (self.min_negative_share > _NEGATIVE_SHARE_OF_LOG_RATIOS)
        logged = (measures.negative_share > _NEGATIVE_SHARE_OF_LOGGED) & (self.max_negative_share == 0)
        wrong_signs = (unlogged | logged) & (measures.n_genes >= _MIN_GENES_FOR_SIGNS)
        return (measures.distance > distance_limit) | too_large | too_small | wrong_signs


def _narrowed(for_one_sample: np.ndarray, for_many: float, n_samples: int) -> np.ndarray:
    return for_many + np.maximum(for_one_sample - for_many, 0) / np.sqrt(n_samples)
