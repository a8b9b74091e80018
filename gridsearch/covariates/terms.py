"""The terms of the clinical model: each covariate as columns of a design matrix."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gridsearch.classification._model import Model, check_fit, check_shape, stored

_KNOTS = 8
_FENCE = 3.0  # interquartile ranges beyond the quartiles, past which a value counts as no more extreme


class Prior(NamedTuple):
    """What is believed of the variance of a term's effect on the log odds, and the weight of that in coefficients."""

    variance: float
    weight: float


# The data must show more before a bend or an interaction is believed, so a plain effect costs little.
MAIN_EFFECT = Prior(0.05, 0.5)
BEND = Prior(0.005, 0.75)
INTERACTION = Prior(0.002, 1.5)


class Term(NamedTuple):
    """Columns whose coefficients share one variance."""

    columns: np.ndarray
    prior: Prior


@dataclass(eq=False)
class Encoding(Model):
    """How one covariate becomes terms, as learned from the training samples.

    ``knots`` are the categories seen or, for a numeric covariate, its quantiles. A numeric one is held within
    ``limits``, and standardised by ``centre`` and ``scale``. Its missing values become the median, ``fill``.
    """

    is_numeric: bool = stored("numeric")
    knots: np.ndarray = stored("knots")
    limits: np.ndarray = stored("limits")
    fill: float = stored("fill")
    centre: float = stored("centre")
    scale: float = stored("scale")
    shares: np.ndarray = stored("shares")  # of each category, which stand in for a missing one

    @classmethod
    def from_training(cls, values: np.ndarray, is_numeric: bool) -> "Encoding":
        known = np.sort(values[~np.isnan(values)])
        distinct, counts = np.unique(known, return_counts=True)
        if not is_numeric or len(distinct) < 2:
            return cls(False, distinct, np.zeros(2), 0.0, 0.0, 1.0, counts / max(len(known), 1))
        lower, median, upper = _quantiles(known, 5)[1:-1]
        reach = _FENCE * (upper - lower) if upper > lower else np.inf
        limits = np.array([max(known[0], lower - reach), min(known[-1], upper + reach)])
        held = known.clip(*limits)
        knots = distinct if len(distinct) <= _KNOTS else np.unique(_quantiles(known, _KNOTS))
        return cls(True, knots, limits, float(median), float(held.mean()), float(held.std()), np.zeros(0))

    def validate(self, n_genes: int, n_classes: int) -> None:
        check_fit(self.knots.ndim == 1 and bool((np.diff(self.knots) > 0).all()) and self.scale > 0)
        check_shape(self.limits, 2)
        check_shape(self.shares, 0 if self.is_numeric else len(self.knots))

    def terms(self, values: np.ndarray) -> list[Term]:
        """The main effect first: a line, or an effect for each category. Then any bends, and being missing."""
        is_missing = np.isnan(values)
        missingness = Term(is_missing[:, None].astype(float), BEND)
        if not self.is_numeric:
            indicators = values[:, None] == self.knots
            centred = np.where(indicators.any(axis=1, keepdims=True), indicators - self.shares, 0.0)
            return [Term(centred, MAIN_EFFECT), missingness]
        filled = np.where(is_missing, self.fill, values)[:, None]
        line = (filled.clip(*self.limits) - self.centre) / self.scale
        if len(self.knots) == 2:
            return [Term(line, MAIN_EFFECT), missingness]
        # One ramp between each two knots: with equal variances they make a random walk over the quantiles.
        ramps = ((filled - self.knots[:-1]) / np.diff(self.knots)).clip(0, 1)
        return [Term(line, MAIN_EFFECT), Term(line**2, BEND), Term(ramps, BEND), missingness]


def _quantiles(ordered: np.ndarray, count: int) -> np.ndarray:
    return ordered[np.arange(count) * (len(ordered) - 1) // (count - 1)]
