"""The score of the pick, corrected for having picked it (BBC-CV, Tsamardinos et al. 2018)."""

from dataclasses import dataclass

import numpy as np

from gridsearch.analysis.picking import pick, resamples
from gridsearch.analysis.search import Search
from gridsearch.core.errors import InputError

_FEWEST_RESAMPLES = 20
_Z = 1.959964


class NoEstimate(InputError):
    """These results cannot give an honest score; the message says why."""


@dataclass(frozen=True)
class Estimate:
    """What the recommended run can be expected to score on new samples.

    Attributes
    ----------
    score, low, high : the corrected score and its 95% interval.
    naive : the leaderboard's top score, which is inflated by being the top.
    baseline : the score of always calling the largest class.
    run : the recommended run.
    method : ``"corrected"``, or ``"nested"`` where inner folds made the pick.
    n_runs : how many runs the pick chose among.
    """

    dataset: str
    validation: str
    metric: str
    score: float
    low: float
    high: float
    naive: float
    baseline: float
    run: str
    method: str
    n_runs: int

    @property
    def beats_chance(self) -> bool:
        return self.low > self.baseline

    def __str__(self) -> str:
        verdict = "" if self.beats_chance else ": no better than chance"
        return f"{metric_name(self.metric)} {self.score:.3f} (95% interval {self.low:.3f} to {self.high:.3f}){verdict}"


def metric_name(metric: str) -> str:
    return metric.upper() if metric in ("auc", "mcc", "f1") else metric.replace("_", " ")


def estimate(search: Search, run_ids: np.ndarray) -> Estimate:
    """Pick on each resample of the tested groups, and score that pick on the groups left out."""
    sweep, scoring, metric = search.sweep, search.scoring, search.rule.metric
    drawn = resamples(scoring, sweep.data.group_codes, search.rule.seed)
    _refuse_hopeless(search, drawn.shape[1])
    recommended, *picks = pick(scoring, search.candidates, search.rule, drawn)
    chosen = np.array(picks) if search.nested_run is None else np.full(len(picks), search.nested_run)
    left_out = np.empty(len(chosen))
    for run in np.unique(chosen):
        left_out[chosen == run] = scoring.score(metric, np.array([run]), drawn[:, chosen == run] == 0)[0]
    left_out = left_out[~np.isnan(left_out)]
    _refuse_hopeless(search, len(left_out))
    score = float(left_out.mean()) if search.nested_run is None else search.top_score()
    low, high = np.percentile(left_out, [2.5, 97.5])
    floor, ceiling = _least_interval(search, score)
    return Estimate(
        dataset=sweep.dataset,
        validation=sweep.validation,
        metric=metric,
        score=score,
        low=float(min(low, floor)),
        high=float(max(high, ceiling)),
        naive=float(np.nanmax(scoring.score(metric, search.candidates.runs))),
        baseline=baseline(search),
        run=str(run_ids[recommended]),
        method="corrected" if search.nested_run is None else "nested",
        n_runs=len(search.candidates.runs),
    )


def baseline(search: Search) -> float:
    table = search.table
    largest = np.bincount(table.y[np.unique(search.scoring.rows)]).argmax()
    constant = table._replace(labels=np.full_like(table.labels[:1], largest), scores=np.zeros_like(table.scores[:1]))
    return float(search.scoring_of(constant).score(search.rule.metric, np.array([0]))[0])


def _refuse_hopeless(search: Search, n_resamples: int) -> None:
    scheme, name = search.sweep.scheme, search.sweep.validation
    if scheme.optimistic:
        raise NoEstimate(
            f"'{name}' chooses genes on all samples, so its scores are optimistic and no correction can repair them. "
            "For an estimate, add a scheme without select_on, such as kfold = {}."
        )
    if not len(search.candidates.runs):
        raise NoEstimate(f"No run under '{name}' has all its folds. Run the experiment, and see what failed.")
    if not search.can_pick:
        raise NoEstimate(f"'{name}' has no AUC, which is counted within folds. Use kfold, or another metric.")
    if n_resamples < _FEWEST_RESAMPLES:
        raise NoEstimate(f"'{name}' tests too few samples of each class to resample them. Test more, as kfold does.")


def _least_interval(search: Search, score: float) -> tuple[float, float]:
    """Wilson's interval for the number of tested groups, without which a perfect score would have no width."""
    table, metric = search.table, search.rule.metric
    rows = np.unique(search.scoring.rows)
    if table.positive is not None and metric in ("sensitivity", "specificity"):
        rows = rows[(table.y[rows] == table.positive) == (metric == "sensitivity")]
    n = len(np.unique(search.sweep.data.group_codes[rows]))
    lowest = -1.0 if metric == "mcc" else 0.0
    share = np.clip((score - lowest) / (1 - lowest), 0, 1)
    centre, reach = share + _Z**2 / (2 * n), _Z * np.sqrt(share * (1 - share) / n + _Z**2 / (4 * n**2))
    low, high = (lowest + (1 - lowest) * (centre + side * reach) / (1 + _Z**2 / n) for side in (-1, 1))
    return max(min(low, score), lowest), min(max(high, score), 1.0)
