"""The score of the pick, corrected for having picked it (BBC-CV, Tsamardinos et al. 2018)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from gridsearch.analysis.model_selection import pick, resamples
from gridsearch.analysis.per_split import split_scores
from gridsearch.analysis.sweep_results import SweepResults
from gridsearch.core.errors import InputError
from gridsearch.validation.schemes import LeaveOneGroupOut

_FEWEST_RESAMPLES = 20
_FEWEST_GROUPS = 3
_Z = 1.959964
ONE_SIDED = ("sensitivity", "specificity", "f1")


class NoEstimate(InputError):
    """These results cannot give an honest score; the message says why."""


@dataclass(frozen=True)
class Estimate:
    """What the recommended run can be expected to score on new samples.

    Attributes
    ----------
    score, low, high : the corrected score and its 95% interval.
    naive : the leaderboard's top score, which is inflated by being the top.
    baseline : the score of always calling the largest class. Sensitivity, specificity and F1 would make that 0 or
        near 1, so theirs is that of the picked runs' calls given to samples at random.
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

    @property
    def baseline_rule(self) -> str:
        return (
            "making as many calls of each class at random"
            if self.metric in ONE_SIDED
            else "always calling the largest class"
        )

    def __str__(self) -> str:
        verdict = "" if self.beats_chance else ": no better than chance"
        return f"{metric_name(self.metric)} {self.score:.3f} (95% interval {self.low:.3f} to {self.high:.3f}){verdict}"


def metric_name(metric: str) -> str:
    return metric.upper() if metric in ("auc", "mcc", "f1") else metric.replace("_", " ")


def estimate(search: SweepResults, run_ids: np.ndarray) -> Estimate:
    """Pick on each resample of the tested groups, and score that pick on the groups left out."""
    sweep, scoring, metric = search.sweep, search.scoring, search.rule.metric
    _refuse_hopeless(search)
    drawn = resamples(scoring, sweep.data.group_codes, search.rule.seed)
    recommended, *picks = pick(scoring, search.candidates, search.rule, drawn)
    chosen = np.array(picks) if search.nested_run is None else np.full(len(picks), search.nested_run)
    left_out = np.empty(len(chosen))
    for run in np.unique(chosen):
        left_out[chosen == run] = scoring.score(metric, np.array([run]), drawn[:, chosen == run] == 0)[0]
    left_out = left_out[~np.isnan(left_out)]
    if len(left_out) < _FEWEST_RESAMPLES or len(np.unique(sweep.data.group_codes[scoring.rows])) < _FEWEST_GROUPS:
        raise NoEstimate(f"'{sweep.validation}' tests too few samples of each class to resample them. Test more.")
    score = float(left_out.mean()) if search.nested_run is None else search.top_score()
    ends = [*np.percentile(left_out, [2.5, 97.5]), *_wilson(search, score), *_across_sites(search, score, recommended)]
    ends = np.clip([score, *ends], -1.0 if metric == "mcc" else 0.0, 1.0)
    return Estimate(
        dataset=sweep.dataset,
        validation=sweep.validation,
        metric=metric,
        score=score,
        low=float(ends.min()),
        high=float(ends.max()),
        naive=float(np.nanmax(scoring.score(metric, search.candidates.runs))),
        baseline=float(scoring.by_chance(metric, chosen).mean()) if metric in ONE_SIDED else _majority(search),
        run=str(run_ids[recommended]),
        method="corrected" if search.nested_run is None else "nested",
        n_runs=len(search.candidates.runs),
    )


def _majority(search: SweepResults) -> float:
    table = search.table
    largest = np.bincount(table.y[np.unique(search.scoring.rows)]).argmax()
    constant = table._replace(labels=np.full_like(table.labels[:1], largest), scores=np.zeros_like(table.scores[:1]))
    return float(search.scoring_of(constant).score(search.rule.metric, np.array([0]))[0])


def _refuse_hopeless(search: SweepResults) -> None:
    scheme, name = search.sweep.scheme, search.sweep.validation
    if scheme.optimistic:
        raise NoEstimate(
            f"'{name}' chooses genes on all samples, so its scores are optimistic and no correction can repair them. "
            "For an estimate, add a scheme without select_on, such as kfold = {}."
        )
    if not len(search.candidates.runs):
        raise NoEstimate(f"No run under '{name}' has all its folds. Run the experiment, and see what failed.")
    if not search.can_pick:
        raise NoEstimate(f"'{name}' has no AUC, which needs folds of both classes. Use fewer folds, or another metric.")


def _wilson(search: SweepResults, score: float) -> list[float]:
    """Wilson's interval for the groups behind the score, without which a perfect score would have no width."""
    table, metric, groups = search.table, search.rule.metric, search.sweep.data.group_codes
    rows = np.unique(search.scoring.rows)
    n = len(np.unique(groups[rows]))
    if metric != "accuracy":  # classes count equally, so a rare one limits what the score can show
        classes = np.unique(table.y[rows])
        if table.positive is not None and metric in ("sensitivity", "specificity"):
            classes = classes[(classes == table.positive) == (metric == "sensitivity")]
        sizes = np.array([len(np.unique(groups[rows[table.y[rows] == code]])) for code in classes])
        n = min(n, len(sizes) ** 2 / (1 / sizes).sum())
    lowest = -1.0 if metric == "mcc" else 0.0
    share = np.clip((score - lowest) / (1 - lowest), 0, 1)
    centre, reach = share + _Z**2 / (2 * n), _Z * np.sqrt(share * (1 - share) / n + _Z**2 / (4 * n**2))
    return [lowest + (1 - lowest) * (centre + side * reach) / (1 + _Z**2 / n) for side in (-1, 1)]


def _across_sites(search: SweepResults, score: float, run: int) -> list[float]:
    """Student's interval over the sites left out. Resampling patients cannot see that sites differ."""
    if not isinstance(search.sweep.scheme, LeaveOneGroupOut) or search.sweep.tests_single_groups:
        return []
    scores = split_scores(search, np.array([run]))[0]
    scores = scores[~np.isnan(scores)]
    reach = stdtrit(len(scores) - 1, 0.975) * scores.std(ddof=1) / np.sqrt(len(scores)) if len(scores) > 1 else np.inf
    return [score - reach, score + reach]
