"""Which runs of the results a panel freezes, and the estimate that goes with them."""

from typing import NamedTuple

from gridsearch.analysis.estimate import Estimate, NoEstimate
from gridsearch.analysis.model_selection import Pick
from gridsearch.analysis.sweep_results import SweepResults
from gridsearch.core.errors import InputError
from gridsearch.experiment.sweep import Sweep
from gridsearch.results import Results

_NAMED = "The run was chosen by name, and the corrected score belongs to the experiment's own pick."
_OPTIMISTIC = "The run chose its genes on all samples, so its score is optimistic."


class Choice(NamedTuple):
    """The run to freeze, and its estimate or why it has none."""

    sweep_results: SweepResults
    number: int
    estimate: Estimate | None = None
    no_estimate: str = ""
    n_failed_runs: int = 0  # that the pick could not consider

    @property
    def sweep(self) -> Sweep:
        return self.sweep_results.sweep

    @property
    def pick(self) -> Pick:
        """The runs of the grid behind the run."""
        return self.sweep_results.pick_behind(self.number)


def recommended(results: Results, dataset: str | None) -> Choice:
    """What the experiment's rule picks under the dataset's primary scheme."""
    n_failed_runs = _check_finished(results, results.sweep(dataset))
    try:
        estimate = results.estimate(dataset)
    except NoEstimate as error:
        sweep_results = results.sweep_results(results.sweep(dataset))
        locked_run = sweep_results.recommended_run() if sweep_results.sweep.is_locked else None
        if locked_run is not None:  # the training side has picked it, whatever the test set can tell
            return Choice(sweep_results, locked_run, no_estimate=str(error), n_failed_runs=n_failed_runs)
        other_way = " Or name a run with --run." if results.rule.max_genes is None else ""
        raise NoEstimate(f"No run is recommended. {error}{other_way}") from None
    return Choice(*results.locate(estimate.run), estimate, n_failed_runs=n_failed_runs)


def named(results: Results, dataset: str | None, run: str) -> Choice:
    """The run with this id."""
    sweep_results, number = results.locate(run)
    sweep = sweep_results.sweep
    if dataset is not None and dataset != sweep.dataset:
        raise InputError(f"The run '{run}' is on {sweep.dataset}, not on {dataset}. Give only one of the two.")
    reason = _OPTIMISTIC if sweep.scheme.optimistic else _NAMED
    if number not in sweep_results.derived:
        return Choice(sweep_results, number, no_estimate=reason)
    n_failed_runs = _check_finished(results, sweep)
    if number == sweep_results.nested_run:  # it stands for the pick itself
        _, number = results.locate(results.estimate(sweep.dataset, sweep.validation).run)
    return Choice(sweep_results, number, no_estimate=reason, n_failed_runs=n_failed_runs)


def _check_finished(results: Results, sweep: Sweep) -> int:
    """Raise ``InputError`` if the pick would overlook runs that are not computed yet. Returns how many failed."""
    picking = results.sweep_results(sweep.tuning or sweep)
    n_unfinished = int((~picking.complete & ~picking.failed).sum())
    if n_unfinished:
        raise InputError(
            f"The grid is unfinished: {n_unfinished:,} of its {sweep.n_runs:,} runs on {sweep.dataset} are not "
            "computed, so there is no pick yet. Finish it with `gridsearch run`, or name a finished run with --run."
        )
    return int(picking.failed.sum())
