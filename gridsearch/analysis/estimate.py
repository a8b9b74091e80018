"""The estimate of a sweep, as users get it."""

from dataclasses import dataclass

from gridsearch.core.errors import InputError
from gridsearch.metrics import metric_named

_NEAR_CHANCE = 0.05  # a score further above its baseline than this is not shown to be better, rather than no better


class NoEstimate(InputError):
    """These results cannot give an unbiased score; the message says why."""


@dataclass(frozen=True)
class Estimate:
    """What the recommended run can be expected to score on new samples.

    Attributes
    ----------
    dataset, validation, metric : str
        What was scored, under which scheme, and by what.
    score, low, high : float
        The estimate and its 95% interval.
    naive : float
        The leaderboard's top score, which is inflated by being the top.
    baseline : float
        The score to beat; ``baseline_rule`` says what it is.
    run : str
        The id of the recommended run.
    method : {"corrected", "nested", "locked"}
        How the pick is allowed for: by BBC-CV, by inner folds, or by making it before a test set is seen.
    n_runs : int
        How many runs the pick chose among.
    against_batch : bool
        Whether the baseline is what the batch alone scores.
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
    against_batch: bool = False

    @property
    def beats_chance(self) -> bool:
        """Whether the whole interval is better than the baseline."""
        if metric_named(self.metric).greater_is_better:
            return self.low > self.baseline
        return self.high < self.baseline

    @property
    def verdict(self) -> str:
        """The comparison with chance in words, which tell a wide interval from a score at chance."""
        if self.beats_chance:
            return "better than chance"
        if metric_named(self.metric).merit(self.score - self.baseline) > _NEAR_CHANCE:
            return "not shown to beat chance"
        return "no better than chance"

    @property
    def baseline_rule(self) -> str:
        """The way of predicting that scores ``baseline``."""
        if self.against_batch:
            return "predicting from the batch alone"
        if metric_named(self.metric).baseline == "random":
            return "making as many predictions of each class at random"
        return "always predicting the largest class"

    def __str__(self) -> str:
        text = f"{metric_name(self.metric)} {self.score:.3f} (95% interval {self.low:.3f} to {self.high:.3f})"
        if self.beats_chance:
            return text
        if self.against_batch:
            return f"{text}: {self.verdict}, as the batch alone scores {self.baseline:.3f}"
        return f"{text}: {self.verdict}"


def metric_name(metric: str) -> str:
    """The metric as a sentence names it: "balanced accuracy", "AUC"."""
    return metric_named(metric).title
