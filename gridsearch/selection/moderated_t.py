"""limma's moderated statistic."""

from typing import ClassVar

import numpy as np
from scipy.optimize import brentq
from scipy.special import digamma, polygamma

from gridsearch.core.moments import Moments, f_statistic
from gridsearch.selection._ranking import best_first, rounded
from gridsearch.selection.base import MomentSelector


class ModeratedT(MomentSelector):
    """ANOVA's F (t² for two classes) with each gene's variance shrunk toward that of all genes, as limma's ``eBayes``.

    Parameters
    ----------
    n_genes : int, default=10
        How many genes ``fit`` keeps.
    """

    citation: ClassVar[str] = "Smyth 2004, Statistical Applications in Genetics and Molecular Biology"
    cost: ClassVar[float] = 0.7

    def rank_by(self, moments: Moments, count: int) -> np.ndarray:
        return best_first(rounded(moderated_f(moments)), count)


def moderated_f(moments: Moments) -> np.ndarray:
    return f_statistic(moments, _shrunk(moments.pooled_variances, int((moments.sizes - 1).sum())))


def _shrunk(variances: np.ndarray, freedom: int) -> np.ndarray:
    """Posterior variances under a scaled inverse-χ² prior, fitted to the mean and variance of their logarithms."""
    if len(variances) < 2 or not variances.any():
        return variances
    floored = np.maximum(variances, 1e-5 * (np.median(variances) or np.median(variances[variances > 0])))
    logs = np.log(floored) - digamma(freedom / 2) + np.log(freedom / 2)
    excess = logs.var(ddof=1) - polygamma(1, freedom / 2)
    if excess <= 1e-12:  # no more scatter than sampling explains: all genes share one variance
        return np.full_like(variances, floored.mean())
    half = brentq(lambda x: polygamma(1, x) - excess, 1 / excess, 1 + 1 / excess)  # as 1/x < ψ′(x) < 1/(x − 1)
    prior = np.exp(logs.mean() + digamma(half) - np.log(half))
    return (2 * half * prior + freedom * variances) / (2 * half + freedom)
