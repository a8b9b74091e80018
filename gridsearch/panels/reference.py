"""A model of the training samples, against which the technical offsets of new samples are estimated.

A sample is its class's mean plus correlated noise. What no mix of the classes explains, and noise cannot, is technical:
a *level* that all genes share, or an *offset* of each gene, as another laboratory or platform brings.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gridsearch.core.moments import class_moments
from gridsearch.panels.profile import Profile

_MAX_FACTORS = 10  # principal axes kept of the correlation within classes
_LOADING_TYPE = np.float16  # in the file, which it keeps short
_MIN_UNIQUE_VARIANCE = 0.2  # few training samples fit their principal axes too well
_MAX_NOISE = 4.0  # standard deviations beyond the class means, where a value is cut so that no outlier sways an offset
_RANGE_IN_DEVIATIONS = 4.0  # the usual range of a few dozen normal values
_MIXED_VARIANCE_RATIO = 2.5  # to the variance within a class, above which samples hold more than one
_COLLINEAR = 1e-9


class Levels(NamedTuple):
    """For each sample, how far it lies along a direction, and that estimate's standard deviation without any shift."""

    estimates: np.ndarray
    errors: np.ndarray  # infinite where its genes cannot tell the direction from a difference between classes


class Offsets(NamedTuple):
    """A cohort's means less those of the nearest mix of training classes."""

    genes: np.ndarray  # the columns that were measured
    standardised: np.ndarray  # in standard deviations within classes
    noise_variances: np.ndarray  # of these, without any shift
    effective_genes: float  # how many independent genes would tell as much (Satterthwaite 1946)


@dataclass(frozen=True, eq=False)
class Reference:
    """The training classes on the panel's features and background genes. It holds no single sample's values."""

    class_means: np.ndarray  # classes × genes
    deviations: np.ndarray  # within classes
    loadings: np.ndarray  # factors × genes: genes correlate as loadings.T @ loadings
    class_sizes: np.ndarray

    @classmethod
    def from_training(cls, X: np.ndarray, y: np.ndarray) -> "Reference":
        moments = class_moments(X, y)
        deviations = np.sqrt(moments.pooled_variances)
        noise = (X - moments.means[y]) / np.where(deviations > 0, deviations, 1.0)
        _, singular_values, axes = np.linalg.svd(noise, full_matrices=False)
        degrees = max(len(y) - len(moments.sizes), 1)
        loadings = (singular_values[:, None] * axes)[:_MAX_FACTORS] / np.sqrt(degrees)
        return cls(moments.means, deviations, loadings.astype(_LOADING_TYPE).astype(float), moments.sizes)

    @classmethod
    def from_profiles(cls, features: Profile, background: Profile, feature_means: np.ndarray) -> "Reference":
        """A cautious reference for a file that stores none: each class counts as one sample, and levels vary widely."""
        class_means = np.hstack([feature_means, np.tile(background.means, (len(feature_means), 1))])
        deviations = np.concatenate([features.deviations, background.deviations])
        magnitudes = np.concatenate([features.magnitudes, background.magnitudes])
        sized = background if len(background.means) else features
        level_deviation = (sized.max_size - sized.min_size) / _RANGE_IN_DEVIATIONS
        loadings = level_deviation * magnitudes / np.where(deviations > 0, deviations, np.inf)
        return cls(class_means, deviations, loadings[None], np.ones(len(class_means), np.int64))

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> "Reference":
        return cls(plain["class_means"], plain["deviations"], plain["loadings"].astype(float), plain["sizes"])

    def to_plain(self) -> dict[str, Any]:
        return {
            "class_means": self.class_means,
            "deviations": self.deviations,
            "loadings": self.loadings.astype(_LOADING_TYPE),
            "sizes": self.class_sizes,
        }

    @cached_property
    def centre(self) -> np.ndarray:
        return self.class_means.mean(axis=0)

    def simulated(self, n_samples: int) -> np.ndarray:
        """Samples of each class in turn, drawn from this model. They are the same in every call."""
        random = np.random.default_rng(0)
        noise = random.standard_normal((n_samples, len(self.loadings))) @ self.loadings
        noise += random.standard_normal(noise.shape) * np.sqrt(self._unique_variances)
        return self.class_means[np.arange(n_samples) % len(self.class_means)] + noise * self.deviations

    def levels(self, X: np.ndarray, direction: np.ndarray) -> Levels:
        """Regress each sample on ``direction`` and the differences between classes, so that its class plays no part."""
        estimates = np.zeros(len(X))
        errors = np.full(len(X), np.inf)
        usable = ~np.isnan(X) & (self.deviations > 0)
        rows_by_pattern: dict[bytes, list[int]] = {}
        for row, pattern in enumerate(usable):
            rows_by_pattern.setdefault(pattern.tobytes(), []).append(row)
        for rows in rows_by_pattern.values():
            genes = np.flatnonzero(usable[rows[0]])
            weights = self._level_weights(genes, direction)
            if weights is not None:
                estimates[rows] = self._standardised(X[rows], genes) @ weights
                errors[rows] = np.sqrt(self._noise_variance(genes, weights))
        return Levels(estimates, errors)

    def offsets(self, X: np.ndarray) -> Offsets | None:
        """Each gene's offset in this cohort, or None where no gene can be measured."""
        n_values = np.count_nonzero(~np.isnan(X), axis=0)
        genes = np.flatnonzero((n_values > 0) & (self.deviations > 0))
        if not len(genes):
            return None
        class_means = self._standardised(self.class_means, genes)
        lowest = class_means.min(axis=0) - _MAX_NOISE
        highest = class_means.max(axis=0) + _MAX_NOISE
        means = np.nanmean(self._standardised(X, genes).clip(lowest, highest), axis=0)
        shares = _class_shares(class_means, means)
        noise_variances = 1 / n_values[genes] + np.sum(shares**2 / self.class_sizes)
        return Offsets(genes, means - shares @ class_means, noise_variances, self._effective_genes(genes))

    def admixture(self, X: np.ndarray, code: int) -> float:
        """The share of another class among samples taken for class ``code``, judged by their spread alone.

        With two class means at 0 and 1, a share π adds π(1 − π) to the variance, whatever offsets the genes have.
        ``X`` may hold only the first columns.
        """
        genes = np.flatnonzero(~np.isnan(X).all(axis=0) & (self.deviations[: X.shape[1]] > 0))
        values = self._standardised(X, genes)
        centred = np.nan_to_num(values - np.nanmean(values, axis=0))
        class_means = self._standardised(self.class_means, genes)
        added = 0.0
        for contrast in class_means - class_means[code]:
            if not contrast.any():
                continue
            weights = contrast / (contrast @ contrast)
            variance = np.var(centred @ weights, ddof=1)
            noise_variance = self._noise_variance(genes, weights)
            if variance > _MIXED_VARIANCE_RATIO * noise_variance:
                added = max(added, variance - noise_variance)
        return float(1 - np.sqrt(max(1 - 4 * added, 0))) / 2

    def _noise_variance(self, genes: np.ndarray, weights: np.ndarray) -> float:
        """That of a weighted sum of standardised values, within a class."""
        return np.sum((self.loadings[:, genes] @ weights) ** 2) + self._unique_variances[genes] @ weights**2

    @cached_property
    def _unique_variances(self) -> np.ndarray:
        return np.maximum(1 - np.sum(self.loadings**2, axis=0), _MIN_UNIQUE_VARIANCE)

    def _standardised(self, X: np.ndarray, genes: np.ndarray) -> np.ndarray:
        return (X[:, genes] - self.centre[genes]) / self.deviations[genes]

    def _level_weights(self, genes: np.ndarray, direction: np.ndarray) -> np.ndarray | None:
        """The least-squares weights of standardised values that give the coefficient of ``direction``."""
        if len(genes) < len(self.class_means):
            return None
        along = direction[genes] / self.deviations[genes]
        contrasts = self._standardised(self.class_means[1:], genes).T
        unexplained = along - contrasts @ np.linalg.lstsq(contrasts, along)[0]
        length = unexplained @ unexplained
        return unexplained / length if length > _COLLINEAR * (along @ along) else None

    def _effective_genes(self, genes: np.ndarray) -> float:
        """(tr R)² / tr R², for the genes' correlation matrix R."""
        loadings = self.loadings[:, genes]
        common = np.sum(loadings**2, axis=0)
        variances = common + self._unique_variances[genes]
        off_diagonal = np.sum((loadings @ loadings.T) ** 2) - common @ common
        return float(variances.sum() ** 2 / (variances @ variances + off_diagonal))


def _class_shares(class_means: np.ndarray, cohort_means: np.ndarray) -> np.ndarray:
    """The mix of classes whose mean lies nearest to the cohort's."""
    from scipy.optimize import nnls

    # Taken from the cohort's mean, the best shares are the same up to their sum, which a row of ones fixes.
    system = np.vstack([(class_means - cohort_means).T, np.ones(len(class_means))])
    target = np.append(np.zeros(len(cohort_means)), 1.0)
    shares = nnls(system, target)[0]
    return shares / shares.sum()
