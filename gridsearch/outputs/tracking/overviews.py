"""Runs that describe a whole sweep. MLflow cannot change a param or take back a step, so they are replaced whole."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from gridsearch.core.keys import digest
from gridsearch.outputs.tracking.lineage import Lineage, is_overview
from gridsearch.outputs.tracking.records import (
    LINEAGE,
    MAX_NAME,
    MAX_PARAM,
    RUN_NAME,
    STATE_TAGS,
    Destination,
    Files,
    Point,
    RunBatch,
    TrackedRun,
    now,
)

_NOT_CARRIED_OVER = {*STATE_TAGS, RUN_NAME, "recommended_genes"}


@dataclass(frozen=True)
class Overview:
    """A summary or a curve. ``series`` has the values of metrics by their steps."""

    lineage: Lineage
    name: str
    params: Mapping[str, object]
    tags: Mapping[str, str]
    metrics: Mapping[str, float] = field(default_factory=dict)
    series: Mapping[str, Mapping[int, float]] = field(default_factory=dict)
    files: Files = field(default_factory=dict)


def write_overviews(destination: Destination, overviews: Iterable[Overview], tracked: Sequence[TrackedRun]) -> None:
    """Add those that are not there yet, each with the notes and tags of the one that it replaces."""
    by_labels: dict[tuple[str, ...], list[TrackedRun]] = {}
    for run in tracked:
        if is_overview(run) and not run.deleted:
            by_labels.setdefault(Lineage.from_text(run.lineage).labels, []).append(run)
    new = []
    outdated = []
    for overview in overviews:
        former = by_labels.get(overview.lineage.labels, [])
        same = [run for run in former if run.lineage == str(overview.lineage) and run.view]
        outdated += [run for run in former if run not in same[:1]]
        if not same:
            new.append(replace(overview, tags=_carried_over(destination, former) | dict(overview.tags)))
    if new:
        destination.write(_batch(new))
    for run in outdated:
        destination.delete(run.id)


def _carried_over(destination: Destination, runs: Sequence[TrackedRun]) -> dict[str, str]:
    tags = {key: value for run in runs for key, value in destination.run_tags(run.id).items()}
    return {key: value for key, value in tags.items() if key not in _NOT_CARRIED_OVER}


def _batch(overviews: Sequence[Overview]) -> RunBatch:
    time = now()
    about = []
    params = []
    files = {}
    points = []
    for row, overview in enumerate(overviews):
        folder = f"summaries/{digest(str(overview.lineage), time)}"
        about.append({"id": None, "name": overview.name[:MAX_NAME], "time": time - row, "folder": folder})
        params.append({name: str(value)[:MAX_PARAM] for name, value in overview.params.items()})
        files[folder] = overview.files
        for key, values in overview.series.items():
            points += [Point(row, key, step, value) for step, value in sorted(values.items())]
    return RunBatch(
        about=pd.DataFrame(about, dtype=object),
        params=pd.DataFrame(params, dtype=object),
        metrics=pd.DataFrame([overview.metrics for overview in overviews], range(len(overviews)), dtype=float),
        tags=pd.DataFrame([{**overview.tags, LINEAGE: str(overview.lineage)} for overview in overviews], dtype=object),
        files=files,
        points=points,
    )
