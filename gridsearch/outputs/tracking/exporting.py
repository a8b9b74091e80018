"""Bringing one MLflow experiment in line with the results. Cut short anywhere, it goes on from there next time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from filelock import FileLock

from gridsearch.core.keys import digest
from gridsearch.core.text import counted
from gridsearch.experiment.sweep import Sweep
from gridsearch.outputs.progress import progress_bar
from gridsearch.outputs.tracking import views
from gridsearch.outputs.tracking.address import TrackingURI
from gridsearch.outputs.tracking.gene_lists import GeneLists
from gridsearch.outputs.tracking.lineage import Lineage, dataset_of, is_summary, run_of, scheme_label, scheme_of
from gridsearch.outputs.tracking.quick_check import stamp_of
from gridsearch.outputs.tracking.records import STAMP, Destination, Files, TrackedRun, now
from gridsearch.outputs.tracking.runs import batches
from gridsearch.outputs.tracking.summary import summary
from gridsearch.results import Results


@dataclass(frozen=True)
class Exported:
    """What an export did: of the leaderboard's ``n_runs``, ``n_new`` were added, and ``n_superseded`` others tagged."""

    address: TrackingURI
    n_runs: int
    n_new: int = 0
    n_superseded: int = 0

    def __str__(self) -> str:
        done = counted(self.n_new, "new run") if self.n_new else "no new runs"
        done += f" ({self.n_superseded:,} older now superseded)" if self.n_superseded else ""
        return f"MLflow: {done} in {self.address}. To compare them: {self.address.ui_command}"

    __repr__ = __str__


def export_to(address: TrackingURI, results: Results, verify: bool, progress: bool | None) -> Exported:
    name, report = results.experiment.name, _current_report(results)
    results_digest = digest(results.content_digest, report is not None)
    nothing_new = Exported(address, len(results.leaderboard()))
    if not verify and stamp_of(address, name) == results_digest:
        return nothing_new
    from gridsearch.outputs.tracking.destinations import opened

    results.folder.mkdir(parents=True, exist_ok=True)
    with FileLock(results.folder / ".tracking.lock"), opened(address, name) as destination:
        tags = destination.tags()
        if not verify and tags.get(STAMP) == results_digest:
            return nothing_new
        if STAMP in tags:
            destination.set_tags({STAMP: None})
        lineage, held = Lineage(results), destination.held()
        n_superseded, standing = _supersede(destination, lineage, held)
        if verify:
            destination.mend(_gene_files(results, lineage))
        n_new = _add(destination, results, lineage, held, results_digest, report, progress)
        destination.tidy()
        wanted = views.views(results, {sweep: scheme_label(sweep) for sweep in results.study.sweeps}, now())
        kept = {views.PREFIX + scheme_of(run.basis) for run in standing} | set(wanted)
        emptied = [key for key in tags if key.startswith(views.PREFIX) and key not in kept]
        destination.set_tags({**dict.fromkeys(emptied), **wanted, STAMP: results_digest})
    return Exported(address, nothing_new.n_runs, n_new, n_superseded)


def _supersede(destination: Destination, lineage: Lineage, held: list[TrackedRun]) -> tuple[int, list[TrackedRun]]:
    """Tag the runs that no longer stand and revive those that do again. A summary goes with its dataset's runs."""
    standing = lineage.standing(held)
    datasets = {dataset_of(run.basis) for run in standing}
    active = [run for run in held if not run.deleted]
    stands = {run.id for run in standing}
    stands |= {run.id for run in active if is_summary(run) and dataset_of(run.basis) in datasets}
    fallen = [run for run in active if run.id not in stands and not run.superseded]
    destination.mark([run.id for run in fallen], True)
    destination.mark([run.id for run in active if run.id in stands and run.superseded], False)
    return sum(not is_summary(run) for run in fallen), standing


def _add(
    destination: Destination,
    results: Results,
    lineage: Lineage,
    held: list[TrackedRun],
    results_digest: str,
    report: Path | None,
    progress: bool | None,
) -> int:
    known = {run.basis for run in held}  # with those that the user deleted, which stay so
    new = {sweep: np.array([basis not in known for basis in bases], bool) for sweep, bases in lineage.bases.items()}
    total = int(sum(one.sum() for one in new.values()))
    with progress_bar("runs to MLflow", total, progress) as advance:
        for sweep, is_new in new.items():
            if is_new.any():
                rows, bases = results.runs_of(sweep)[is_new], lineage.bases[sweep][is_new]
                for batch in batches(results, sweep, rows, bases, destination.batch_runs):
                    destination.add(batch)
                    advance(len(batch.about))
            if sweep is results.sweep(sweep.dataset):  # while its calls are still in memory
                _summarise(
                    destination, results, sweep.dataset, lineage.of_summary(sweep.dataset, results_digest), held, report
                )
    return total


def _summarise(
    destination: Destination, results: Results, dataset: str, basis: str, held: list[TrackedRun], report: Path | None
) -> None:
    """MLflow cannot change a param or take back a metric, so a summary that is out of date is replaced whole."""
    older = [run for run in held if is_summary(run) and not run.deleted and dataset_of(run.basis) == dataset_of(basis)]
    current = next((run for run in older if run.basis == basis and not run.superseded), None)
    if current is None:
        destination.add(summary(results, dataset, basis, report))
    for run in older:
        if run is not current:
            destination.delete(run.id)


def _gene_files(results: Results, lineage: Lineage) -> Callable[[str], Files | None]:
    """For mending: `mlflow gc` removes a deleted run's folder, though other runs share it."""
    sweeps = {basis: sweep for sweep, bases in lineage.bases.items() for basis in bases}

    @lru_cache(maxsize=1)
    def lists_of(sweep: Sweep) -> GeneLists:
        return GeneLists(results.search(sweep))

    def files_of(basis: str) -> Files | None:
        if basis not in sweeps:
            return None
        (number,) = np.flatnonzero(results.run_ids[sweeps[basis]] == run_of(basis))
        return lists_of(sweeps[basis]).of(int(number)).files

    return files_of


def _current_report(results: Results) -> Path | None:
    page = results.folder / "report.html"
    if not page.exists():
        return None
    from gridsearch.outputs.report import is_current

    return page if is_current(results) else None
