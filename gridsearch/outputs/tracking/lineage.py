"""Which of MLflow's runs still stand.

A run's *basis* is a list of ``label:content`` pairs, both digests: its place in the grid with its id, then its dataset,
preprocessing, scheme, selector and classifier. It identifies the run in MLflow. Once one of its labels stands for other
content, or its id goes by other labels, the run is superseded. A run that has merely left the grid is still true.
"""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b

import numpy as np
import pandas as pd

from gridsearch.analysis.leaderboard import AXES
from gridsearch.core.keys import digest
from gridsearch.experiment.sweep import Sweep
from gridsearch.outputs.tracking.records import TrackedRun
from gridsearch.results import Results

_SUMMARY = "summary"


class Lineage:
    """The bases of an experiment's runs as it is now."""

    def __init__(self, results: Results) -> None:
        self._datasets = results.study.datasets
        self._contents: dict[str, str] = {}
        self._places: dict[str, str] = {}  # by run id
        self.bases = {sweep: self._bases(sweep, results.runs_of(sweep)) for sweep in results.study.sweeps}

    def of_summary(self, dataset: str, results_digest: str) -> str:
        return f"{_SUMMARY}:{results_digest} {self._dataset(dataset)}"

    def standing(self, held: Iterable[TrackedRun]) -> list[TrackedRun]:
        """The runs of the grid, present or past, that are not superseded now."""
        current = {basis for bases in self.bases.values() for basis in bases}
        by_id: dict[str, tuple[int, TrackedRun]] = {}  # of runs with the same content, the best confirmed stands
        for run in held:
            if run.deleted or is_summary(run):
                continue
            trust = 3 if run.basis in current else self._trust(run)
            run_id = run_of(run.basis)
            if trust > by_id.get(run_id, (0,))[0]:
                by_id[run_id] = trust, run
        return [run for _, run in by_id.values()]

    def _trust(self, run: TrackedRun) -> int:
        """0 for a superseded run, 2 for one whose labels all mean what they did, 1 where some are no longer used."""
        (place, run_id), *parts = _pairs(run.basis)
        changed = any(self._contents.get(label, content) != content for label, content in parts)
        if changed or place in self._contents or run_id in self._places:
            return 0
        return 2 if all(label in self._contents for label, _ in parts) else int(not run.superseded)

    def _bases(self, sweep: Sweep, rows: pd.DataFrame) -> np.ndarray:
        selectors = {selector.label: selector.code for selector, _ in sweep.grid.selections}
        classifiers = {classifier.label: classifier.code for classifier in sweep.grid.classifiers}
        parts = {
            "preprocess": {
                one.name: self._pair(("preprocess", sweep.dataset, sweep.validation, one.name), one.key)
                for one in sweep.preprocessings
            },
            "selector": {label: self._pair(("selector", label), code) for label, code in selectors.items()},
            "classifier": {label: self._pair(("classifier", label), code) for label, code in classifiers.items()},
        }
        shared = f"{self._dataset(sweep.dataset)} {self._pair(_scheme(sweep), sweep.design_key)}"
        axes = zip(*(map(str, rows[axis]) for axis in AXES), strict=True)
        places = [blake2b("\0".join(labels).encode(), digest_size=8).hexdigest() for labels in axes]
        self._contents.update(zip(places, rows["run"], strict=True))
        self._places.update(zip(rows["run"], places, strict=True))
        own = zip(*([pairs.get(label, "") for label in rows[axis]] for axis, pairs in parts.items()), strict=True)
        bases = (
            f"{place}:{run} {shared} {' '.join(pairs)}".strip()
            for place, run, pairs in zip(places, rows["run"], own, strict=True)
        )
        return np.fromiter(bases, object, len(rows))

    def _dataset(self, name: str) -> str:
        return self._pair(("dataset", name), digest(self._datasets[name].key, self._datasets[name].y))

    def _pair(self, label: Sequence[str], content: str) -> str:
        self._contents[_short(label)] = _short(content)
        return f"{_short(label)}:{_short(content)}"


def is_summary(run: TrackedRun) -> bool:
    return run.basis.startswith(_SUMMARY)


def run_of(basis: str) -> str:
    return basis.partition(" ")[0].partition(":")[2]


def dataset_of(basis: str) -> str:
    return basis.split()[1].partition(":")[0]


def scheme_of(basis: str) -> str:
    return basis.split()[2].partition(":")[0]


def scheme_label(sweep: Sweep) -> str:
    """What ``scheme_of`` gives for the runs of this sweep."""
    return _short(_scheme(sweep))


def _scheme(sweep: Sweep) -> tuple[str, ...]:
    return "scheme", sweep.dataset, sweep.validation


def _short(value: object) -> str:
    return digest(value)[:8]


def _pairs(basis: str) -> Iterator[list[str]]:
    return (pair.split(":") for pair in basis.split())
