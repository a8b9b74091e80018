"""What the page says of one dataset."""

import gc
from typing import NamedTuple

import pandas as pd

from gridsearch.analysis.bbc_cv import Estimate, NoEstimate
from gridsearch.core.text import counted
from gridsearch.experiment.sweep import Sweep
from gridsearch.outputs.figures.canvas import WIDTH
from gridsearch.outputs.figures.catalogue import figures_of
from gridsearch.outputs.figures.context import FigureContext
from gridsearch.results import Results

_MOST_PAIRS = 6


class Comparison(NamedTuple):
    """The paired tests on one axis. ``pairs`` are those shown, the clearest first."""

    axis: str
    table: pd.DataFrame

    @property
    def pairs(self) -> list[dict]:
        return self.table.head(_MOST_PAIRS).to_dict("records")

    @property
    def summary(self) -> str:
        tested = self.table.dropna(subset="p_holm")
        if tested.empty:
            return f"There are too few splits to compare the {self.axis}s."
        clear = tested[tested["verdict"] != "no difference"]
        if len(clear) == len(self.table) == 1:
            return f"Tuned on other samples, {clear['first'].iloc[0]} scores higher."
        if len(clear):
            return f"There is a difference in {len(clear):,} of {counted(len(tested), 'pair')}."
        return f"These samples show no difference between the {self.axis}s."


class Outcome(NamedTuple):
    """What one scheme gave: its top score, and its estimate or the reason that it has none."""

    sweep: Sweep
    best: float
    estimate: Estimate | None
    reason: str


class Chapter:
    """``files`` are its figures and tables, under names that start with ``stem``."""

    def __init__(self, results: Results, dataset: str, stem: str) -> None:
        self.subject, self.name, self.stem = FigureContext(results, dataset), dataset, stem
        self.figures = figures_of(self.subject)
        self.test = results.permutation_test(dataset)
        sweeps = [sweep for sweep in results.study.sweeps if sweep.dataset == dataset]
        self.schemes = [_outcome(results, sweep) for sweep in sweeps]
        compared = (Comparison(axis, results.compare(axis, dataset)) for axis in ("selector", "classifier"))
        self.comparisons = [comparison for comparison in compared if len(comparison.table)]
        # A cohort that is only tested on has no chapter, so its audit is here.
        tested = [sweep.scheme.external_cohort for sweep in sweeps if sweep.scheme.external_cohort]
        self.cohorts = list(dict.fromkeys([dataset, *(name for name in tested if name not in results.datasets)]))
        self.warnings = [f for name in self.cohorts for f in results.study.findings[name] if f.level != "note"]
        self.files: dict[str, bytes | pd.DataFrame] = {}
        self.wide = [name for name, figure in self.figures.items() if figure.figure.get_figwidth() > 1.15 * WIDTH]
        for name, figure in self.figures.items():
            self.files |= {f"{stem}-{name}.svg": figure.render(), f"{stem}-{name}.csv": figure.table}
            del figure.figure
        gc.collect(0)  # drawings are full of cycles, and there may be many datasets
        self.files |= {f"{stem}-{one.axis}_tests.csv": one.table for one in self.comparisons}

    @property
    def hard_samples(self) -> list[dict]:
        if "hard_samples" not in self.figures:
            return []
        table = self.figures["hard_samples"].table
        return table[table["hard"]].to_dict("records")


def _outcome(results: Results, sweep: Sweep) -> Outcome:
    try:
        estimate = results.estimate(sweep.dataset, sweep.validation)
        return Outcome(sweep, estimate.naive, estimate, "")
    except NoEstimate as reason:
        return Outcome(sweep, results.runs_of(sweep)[results.rule.metric].max(), None, str(reason))
