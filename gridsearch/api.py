"""The public calls. Each command of the command line is one of these, and a print."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from gridsearch.analysis import permutation, stability
from gridsearch.core.csv import write_csv
from gridsearch.core.errors import InputError, RunError
from gridsearch.data.dataset import Dataset
from gridsearch.data.loading.pipeline import load
from gridsearch.data.public import is_public
from gridsearch.data.source import DataSource
from gridsearch.engine.compute import compute, plans_for
from gridsearch.engine.forecast import Forecast, ResourceEstimate
from gridsearch.engine.runners import ExecutionOptions, Runner, open_runner
from gridsearch.experiment.schema import Experiment
from gridsearch.experiment.study import Study
from gridsearch.outputs.progress import progress_bar
from gridsearch.panels import Panel, refit
from gridsearch.results import Results

PathLike = str | os.PathLike[str]
Given = Experiment | Mapping[str, Any] | PathLike


class TrackingWarning(UserWarning):
    """The export to MLflow failed. The results are safe, and ``track`` completes it."""


def run(
    experiment: Given,
    out: PathLike = "results",
    *,
    track: bool = True,
    tracking_uri: str | None = None,
    report: bool = True,
    progress: bool | None = None,
    **where: Any,
) -> Results:
    """Compute the cells that are missing, write the leaderboard and the report, and export to MLflow.

    Parameters
    ----------
    experiment : a TOML file, an ``Experiment``, or a dict with the file's keys.
    out : the folder of results. Experiments that share it share their cells.
    tracking_uri : by default ``MLFLOW_TRACKING_URI``, else ``mlflow.db`` in ``out``.
    progress : whether to show a bar; by default, in a terminal.
    **where : one of ``threads`` (the default, all cores), ``workers`` (local processes), ``scheduler`` (an address)
        and ``client`` (a Dask client). Except on threads, also ``time_limit``: the seconds for one call of a method.
    """
    with _working(experiment, out, where, progress) as work:
        work.sweep(with_stability=report)
        return work.publish(report, track, tracking_uri)


def permute(
    experiment: Given,
    out: PathLike = "results",
    *,
    n: int = 1000,
    dataset: str | None = None,
    track: bool = True,
    tracking_uri: str | None = None,
    report: bool = True,
    progress: bool | None = None,
    **where: Any,
) -> Results:
    """Run the experiment, then repeat its primary scheme's whole search on ``n`` permutations of the labels.

    Stored permutations count toward ``n``. Read the outcome with ``results.permutation_test()``.
    """
    if isinstance(n, bool) or not hasattr(n, "__index__") or not 1 <= n <= permutation.MOST_PERMUTATIONS:
        raise InputError(f"n = {n!r} is not valid: ask for 1 to {permutation.MOST_PERMUTATIONS:,} permutations.")
    with _working(experiment, out, where, progress) as work:
        results = work.results
        sweeps = [results.sweep(name) for name in ([dataset] if dataset else results.datasets)]
        work.sweep(with_stability=report)
        for sweep in (sweep for sweep in sweeps if results.search(sweep).can_pick):  # the summary explains the others
            if len(missing := permutation.missing_permutations(results.store, sweep, results.rule, n)):
                with progress_bar(f"permutations of {sweep.dataset}", len(missing), progress) as advance:
                    permutation.permute(results.store, sweep, results.rule, missing, work.runner(), advance)
        return work.publish(report, track, tracking_uri)


def check(experiment: Given, out: PathLike = "results", *, threads: int | None = None) -> Forecast:
    """Validate an experiment, audit its data, and say what is done and what the rest will cost. Writes nothing."""
    where = ExecutionOptions.parse({"threads": threads})
    results = Results(Study(Experiment.of(experiment)), _folder(out))
    return Forecast.of(results.study, results.store, where.cores)


def load_results(experiment: Given | Results, out: PathLike = "results") -> Results:
    """The stored results of an experiment, computing nothing."""
    if isinstance(experiment, Results):
        return experiment
    results = Results(Study(Experiment.of(experiment)), _folder(out))
    results.study.check_findings()
    if results.leaderboard().empty and not results.failures()["failed"].any():
        raise InputError(
            f"{out} holds no finished run of this experiment, as its data and methods are now. "
            "Use `gridsearch run` first, or name the folder with --out."
        )
    return results


def report(experiment: Given | Results, out: PathLike = "results") -> Path:
    """Write the HTML report and its figures from stored results. Returns the page's path."""
    from gridsearch.outputs.report import write_report

    return write_report(load_results(experiment, out), force=True)


def track(experiment: Given | Results, out: PathLike = "results", *, tracking_uri: str | None = None) -> Any:
    """Export stored results to MLflow. What is there already is left as it is."""
    from gridsearch.outputs.tracking import export

    return export(load_results(experiment, out), tracking_uri, verify=True)


def panel(
    experiment: Given | Results,
    out: PathLike = "results",
    *,
    dataset: str | None = None,
    run: str | None = None,
    shared_with: Any = None,
    **keys: Any,
) -> Panel:
    """Refit the recommended run on all samples of its dataset, ready to save or to call new samples.

    Parameters
    ----------
    run : the id of another run to refit. Its panel has no corrected score.
    shared_with : new data that lacks some genes. The genes are chosen again among those that it has.
    **keys : keys of a dataset entry, for reading ``shared_with``.
    """
    return refit(load_results(experiment, out), dataset, run, shared_with, **keys)


def load_panel(path: PathLike, *, trust: Iterable[Any] = ()) -> Panel:
    """Read a panel file. ``trust`` lists the outside types, and your own classes, that it may load."""
    return Panel.load(path, trust)


def predict(panel: Panel | PathLike, data: Any, *, trust: Iterable[Any] = (), **options: Any) -> pd.DataFrame:
    """Call new samples with a panel or a panel file. See ``Panel.predict``."""
    return (panel if isinstance(panel, Panel) else load_panel(panel, trust=trust)).predict(data, **options)


def log_panel(panel: Panel, out: PathLike = "results", *, tracking_uri: str | None = None) -> str:
    """Log a panel as an MLflow model of its experiment. Returns the address for ``mlflow.pyfunc.load_model``."""
    from gridsearch.outputs.tracking.model import log_model

    return log_model(panel, _folder(out), tracking_uri)


def load_dataset(expression: Any = None, **keys: Any) -> Dataset:
    """Load a file, a DataFrame, an AnnData or a public set by name. ``keys`` are those of a dataset entry.

    Examples
    --------
    >>> load_dataset("alon")
    Dataset(62 samples × 2,000 genes; normal 22, tumour 40)
    """
    if isinstance(expression, str) and is_public(expression) and not Path(expression).is_file():
        return load(DataSource.parse({"use": expression, **keys}), Path())
    return load(DataSource.parse({"expression": expression, **keys}), Path())


@dataclass
class _Work:
    """One call's results, and the place where it computes, which is opened only if there is something to do."""

    results: Results
    runner: Any
    needs: ResourceEstimate
    progress: bool | None

    def sweep(self, with_stability: bool) -> None:
        results = self.results
        plans = plans_for(results.store, results.study.sweeps)
        self.needs.check_disk(results.out, plans)
        if with_stability:
            halves = (stability.on_half_samples(results.sweep(name), results.rule.seed) for name in results.datasets)
            plans += plans_for(results.store, [sweep for sweep in halves if sweep])
        if missing := sum(plan.n_missing for plan in plans):
            runner = self.runner()
            with progress_bar("cells", missing, self.progress) as advance:
                compute(plans, results.store, runner, advance)
        results.n_computed = sum(plan.n_missing for plan in plans if plan.sweep in results.study.sweeps)

    def publish(self, report: bool, track: bool, tracking_uri: str | None) -> Results:
        results = self.results
        write_csv(results.leaderboard(), results.folder / "leaderboard.csv")
        if report:
            from gridsearch.outputs.report import write_report

            write_report(results)
        if track:
            from gridsearch.outputs.tracking import export

            try:
                results.tracked = export(results, tracking_uri, progress=self.progress)
            except (RunError, InputError) as error:
                results.tracking_error = str(error)
                warnings.warn(str(error), TrackingWarning, stacklevel=3)
        return results


@contextmanager
def _working(experiment: Given, out: PathLike, where: Mapping[str, Any], progress: bool | None) -> Iterator[_Work]:
    place, folder = ExecutionOptions.parse(where), _folder(out)
    results = Results(Study(Experiment.of(experiment)), folder)
    results.study.check_findings()
    needs = ResourceEstimate.of(results.study, place.cores if place.on_threads else 0)
    needs.check_memory()
    try:
        results.folder.mkdir(parents=True, exist_ok=True)
    except (PermissionError, NotADirectoryError, FileExistsError, FileNotFoundError) as error:
        raise InputError(f"Cannot make {results.folder} ({error.strerror}). Choose another --out folder.") from None
    with ExitStack() as stack:
        # A second driver of the same experiment waits here, and then finds the work done.
        stack.enter_context(FileLock(results.folder / ".lock"))

        @cache
        def runner() -> Runner:
            return stack.enter_context(open_runner(place))

        yield _Work(results, runner, needs, progress)


def _folder(out: PathLike) -> Path:
    folder = Path(out).expanduser().absolute()
    if folder.is_file():
        raise InputError(f"{out} is a file. Results need a folder: choose another with --out.")
    return folder
