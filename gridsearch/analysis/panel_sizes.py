"""The price of a small panel."""

from typing import Any

import numpy as np

from gridsearch.analysis.bbc_cv import checked_recommendation
from gridsearch.analysis.estimate import Estimate
from gridsearch.analysis.leaderboard import axes_of
from gridsearch.analysis.sweep_results import SweepResults
from gridsearch.analysis.wording import run_line

_LIMITS = (2, 5, 10, 20, 50, 100, 200, 500)


def panel_limits(results: SweepResults, n_genes: int) -> list[int]:
    """Round sizes below the recommended run's ``n_genes``, each of which admits more runs than the one before."""
    n_admitted = np.searchsorted(results.eligible.sizes, _LIMITS, side="right")
    admits_more = np.diff(n_admitted, prepend=0) > 0
    return [limit for limit, is_new in zip(_LIMITS, admits_more, strict=True) if is_new and limit < n_genes]


def panel_row(results: SweepResults, estimate: Estimate) -> dict[str, Any]:
    """The pick under one limit, and its estimate."""
    axes = axes_of(results, checked_recommendation(results))
    return {
        "max_genes": results.rule.max_genes,
        "n_genes": axes["n_genes"],
        "score": estimate.score,
        "low": estimate.low,
        "high": estimate.high,
        "model": run_line(axes),
    }
