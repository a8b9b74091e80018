"""What identifies a run in MLflow, and which of the runs there are superseded.

A run is superseded once one of its labels stands for other content, or its content goes by other labels. A run that
has merely left the grid is still true.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
import pandas as pd

from gridsearch.analysis.leaderboard import AXES
from gridsearch.core.keys import digest
from gridsearch.experiment.sweep import Sweep
from gridsearch.outputs.tracking.records import TrackedRun
from gridsearch.results import Results

SUMMARY = "summary"
CURVE = "curve"
_SHORT_DIGEST = 8


class Part(NamedTuple):
    """The digests of a label and of the content that it stood for."""

    label: str
    content: str

    def __str__(self) -> str:
        return f"{self.label}:{self.content}"


@dataclass(frozen=True)
class Lineage:
    """Where a run came from. As text, it is the tag that identifies the run in MLflow.

    Attributes
    ----------
    run : the run's position in the grid with its id. An overview (a summary or a curve) has its kind and a digest.
    dataset : its dataset.
    others : its scheme, preprocessing, selector and classifier, as far as it has them.
    """

    run: Part
    dataset: Part
    others: tuple[Part, ...] = ()

    @classmethod
    def from_text(cls, text: str) -> "Lineage":
        run, dataset, *others = (Part(*pair.split(":")) for pair in text.split())
        return cls(run, dataset, tuple(others))

    def __str__(self) -> str:
        return " ".join(map(str, (self.run, self.dataset, *self.others)))

    @property
    def labels(self) -> tuple[str, ...]:
        """What stays the same when the content changes."""
        return tuple(part.label for part in (self.run, self.dataset, *self.others))


def is_overview(run: TrackedRun) -> bool:
    """Whether this is a summary or a curve, and no row of a leaderboard."""
    return run.lineage.startswith((SUMMARY, CURVE))


class _Standing(IntEnum):
    SUPERSEDED = 0
    HAS_UNUSED_LABELS = 1
    LEFT_THE_GRID = 2
    CURRENT = 3


class Lineages:
    """The lineages of an experiment's runs as it is now. ``texts`` has those of each sweep's leaderboard."""

    def __init__(self, results: Results) -> None:
        self._datasets = results.study.datasets
        self._contents: dict[str, str] = {}  # by label
        self._run_ids: set[str] = set()
        self.texts = {sweep: self._texts(sweep, results.runs_of(sweep)) for sweep in results.study.sweeps}
        self.current = {text for texts in self.texts.values() for text in texts}

    def of_overview(self, kind: str, content: str, dataset: str, *labels: str) -> Lineage:
        """The lineage of a summary, or of the curve that ``labels`` name."""
        others = (Part(_short(labels), ""),) if labels else ()
        return Lineage(Part(kind, content), self._dataset(dataset), others)

    def standing(self, tracked: Iterable[TrackedRun]) -> set[str]:
        """MLflow's ids of the runs that are not superseded now. An overview goes with its dataset's runs."""
        best: dict[str, tuple[_Standing, str]] = {}  # of the runs with one leaderboard id
        datasets = set()
        overviews = []
        for run in tracked:
            lineage = Lineage.from_text(run.lineage)
            if is_overview(run):
                overviews.append((run, lineage))
                continue
            standing = self._standing(run, lineage)
            to_beat, _ = best.get(lineage.run.content, (_Standing.SUPERSEDED, ""))
            if standing > to_beat:
                best[lineage.run.content] = standing, run.id
                datasets.add(lineage.dataset.label)
        of_overviews = {run.id for run, lineage in overviews if lineage.dataset.label in datasets}
        return of_overviews | {run_id for _, run_id in best.values()}

    def _standing(self, run: TrackedRun, lineage: Lineage) -> _Standing:
        if run.lineage in self.current:
            return _Standing.CURRENT
        parts = (lineage.dataset, *lineage.others)
        has_changed = any(self._contents.get(part.label, part.content) != part.content for part in parts)
        if has_changed or lineage.run.label in self._contents or lineage.run.content in self._run_ids:
            return _Standing.SUPERSEDED
        if all(part.label in self._contents for part in parts):
            return _Standing.LEFT_THE_GRID
        return _Standing.SUPERSEDED if run.superseded else _Standing.HAS_UNUSED_LABELS

    def _texts(self, sweep: Sweep, rows: pd.DataFrame) -> np.ndarray:
        """``str(Lineage(...))`` for each row, joined from shared pieces as there may be 100,000."""
        scheme = self._part(("scheme", sweep.dataset, sweep.validation), sweep.design_key)
        shared = f"{self._dataset(sweep.dataset)} {scheme}"
        axes = zip(*(map(str, rows[axis].tolist()) for axis in AXES), strict=True)
        positions = [blake2b("\0".join(labels).encode(), digest_size=8).hexdigest() for labels in axes]
        run_ids = rows["run"].tolist()
        self._contents.update(zip(positions, run_ids, strict=True))
        self._run_ids.update(run_ids)
        methods = [
            [parts.get(label, "") for label in rows[axis].tolist()] for axis, parts in self._methods(sweep).items()
        ]
        texts = (
            f"{position}:{run_id} {shared} {' '.join(parts)}".strip()
            for position, run_id, *parts in zip(positions, run_ids, *methods, strict=True)
        )
        return np.fromiter(texts, object, len(rows))

    def _methods(self, sweep: Sweep) -> dict[str, dict[str, str]]:
        """The text of each label's part, by axis."""
        selectors = {selector.label: selector.code for selector, _ in sweep.grid.selections}
        classifiers = {classifier.label: classifier.code for classifier in sweep.grid.classifiers}
        scope = ("preprocess", sweep.dataset, sweep.validation)
        return {
            "preprocess": {data.name: str(self._part((*scope, data.name), data.key)) for data in sweep.preprocessings},
            "selector": {name: str(self._part(("selector", name), code)) for name, code in selectors.items()},
            "classifier": {name: str(self._part(("classifier", name), code)) for name, code in classifiers.items()},
        }

    def _dataset(self, name: str) -> Part:
        data = self._datasets[name]
        return self._part(("dataset", name), digest(data.key, data.y))

    def _part(self, label: Sequence[str], content: str) -> Part:
        part = Part(_short(label), _short(content))
        self._contents[part.label] = part.content
        return part


def _short(value: object) -> str:
    return digest(value)[:_SHORT_DIGEST]
