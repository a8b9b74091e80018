"""Whether new samples lie where the training samples did. A model calls those that do not with false confidence."""

from dataclasses import dataclass

import numpy as np

_BACKGROUND = 200  # genes watched besides the panel's
_FEWEST_FOR_SIZE = 3  # fewer values are all small by chance
_SIZE_MARGIN = 5.0  # times the training samples' extremes
_SAMPLE_MARGIN = 1.5  # times the distance of the farthest training sample
_COHORT_MARGIN = 1.0  # standard deviations, beyond the usual distance of the farthest class
_CHANCE = 8.0  # standard deviations that one value of one sample may stray further; less as values and samples add up


def background_genes(X: np.ndarray, kept: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Well-expressed genes from all over the data. They tell a shift from biology, as a few panel genes cannot."""
    others = kept[(kept < X.shape[1]) & ~np.isin(kept, chosen)]
    others = others[np.linspace(0, len(others) - 1, min(len(others), 2 * _BACKGROUND)).astype(np.intp)]
    levels = np.nan_to_num(X[:, others], nan=np.fmin.reduce(X[0])).mean(axis=0)
    return np.sort(others[np.argsort(-levels, kind="stable")[:_BACKGROUND]])


@dataclass(frozen=True, eq=False)
class Profile:
    """The training samples on some preprocessed genes.

    A sample's *distance* is the median, over its genes, of how many standard deviations it lies from the mean. Its
    *size* is the sum of its absolute values, over that of the average training sample.
    """

    means: np.ndarray
    deviations: np.ndarray
    magnitudes: np.ndarray
    usual: float = 0.0  # the median distance of the farthest class
    farthest: float = 0.0
    smallest: float = 1.0
    largest: float = 1.0

    @classmethod
    def of(cls, X: np.ndarray, y: np.ndarray) -> "Profile":
        deviations = np.where(X.max(axis=0) > X.min(axis=0), X.std(axis=0), 0.0)
        genes = X.mean(axis=0), deviations, np.abs(X).mean(axis=0)
        distances, sizes, counts = cls(*genes).measure(X)
        if not counts.all():
            return cls(*genes)
        usual = max(np.median(distances[y == code]) for code in np.unique(y))
        return cls(*genes, float(usual), float(distances.max()), float(sizes.min()), float(sizes.max()))

    def measure(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each sample's distance and size, and the number of values that they rest on."""
        present = ~np.isnan(X) & (self.deviations > 0)
        counts = present.sum(axis=1)
        if not X.shape[1]:
            return np.zeros(len(X)), np.ones(len(X)), counts
        with np.errstate(all="ignore"):
            apart = np.sort(np.where(present, np.abs(X - self.means) / self.deviations, np.inf), axis=1)
            sizes = np.where(present, np.abs(X), 0).sum(axis=1) / (present * self.magnitudes).sum(axis=1)
        # The lower median, so that one wild gene of two is no shift.
        distances = apart[np.arange(len(X)), np.maximum(counts - 1, 0) // 2]
        return np.where(counts > 0, distances, 0.0), np.where(counts > 0, sizes, 1.0), counts

    def far(self, X: np.ndarray) -> tuple[np.ndarray, bool]:
        """Which samples are far, each judged alone, and whether the cohort as a whole is."""
        distances, sizes, counts = self.measure(X)
        if not counts.any():
            return np.zeros(len(X), bool), False
        limits = _SAMPLE_MARGIN * self.farthest + _CHANCE / np.sqrt(np.maximum(counts, 1))
        odd_size = (sizes < self.smallest / _SIZE_MARGIN) | (sizes > self.largest * _SIZE_MARGIN)
        alone = (distances > limits) | odd_size & (counts >= _FEWEST_FOR_SIZE)
        judged, floor = counts > 0, self.usual + _COHORT_MARGIN
        together = floor + np.maximum(limits - floor, 0) / np.sqrt(judged.sum())
        return alone, bool((alone | (distances > together))[judged].mean() > 0.5)

    def contrast(self, X: np.ndarray) -> str:
        """How these samples differ, for a message."""
        distances, _, counts = self.measure(X)
        new, old = np.nanmedian(X), np.median(np.broadcast_to(self.means, X.shape)[~np.isnan(X)])
        return (
            f"once preprocessed, a typical value is {new:.4g} against {old:.4g} in training, and genes lie "
            f"{np.median(distances[counts > 0]):,.1f} standard deviations from their training means"
        )
