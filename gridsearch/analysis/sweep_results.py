"""Every run's predictions under one scheme, and what the pick makes of them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gridsearch.analysis.model_selection import Candidates, SelectionRule, select
from gridsearch.core.keys import combined, number_from
from gridsearch.experiment.sweep import Sweep
from gridsearch.metrics import Metric, metric_named
from gridsearch.metrics.scoring import Bootstrap632, PredictionTable, Scoring
from gridsearch.store.cells import CellResults

_BYTES_PER_CELL = 9  # whether it is done, its time and its error


class DerivedRun(NamedTuple):
    """A run made from the grid's stored predictions. ``sources`` has the run behind each tested fold."""

    kind: str
    sources: dict[int, int]
    table: PredictionTable


class SweepResults:
    """Runs are numbered by the sweep's run index: the grid's, and then the derived ones.

    Attributes
    ----------
    folds : the numbers of the tested folds.
    complete : whether each run of the grid has all its folds. No other is ever scored.
    n_genes : the rounded mean of each such run's numbers of genes.
    table, scoring : their predictions, and how they are scored.
    derived : the derived runs that exist, by number.
    tuning : where the sweep has a test set, the results on the training side that make the pick.
    """

    def __init__(
        self,
        sweep: Sweep,
        cell_results: Sequence[CellResults],
        rule: SelectionRule,
        tuning: "SweepResults | None" = None,
    ) -> None:
        self.sweep = sweep
        self.cell_results = cell_results
        self.rule = rule
        self.tuning = tuning
        self.folds = sweep.splits.having("test")
        self.complete = np.concatenate([cells.done.all(axis=1) for cells in cell_results])
        self.n_genes = self._mean_genes(self.folds)
        steps = [number_from(preprocessed.prepared.preprocessing.identity()) for preprocessed in sweep.preprocessings]
        self._tie_keys = np.concatenate([combined(key, sweep.grid.keys) for key in steps])
        self.candidates = Candidates.from_runs(self.complete, self.n_genes, self._tie_keys)
        self.table = _prediction_table(sweep, cell_results)
        self.scoring = self._scoring()
        self.derived: dict[int, DerivedRun] = {}
        if sweep.scheme.is_nested and self.can_pick:
            self.derived[sweep.runs.derived("nested")] = self._nested()

    @property
    def metric(self) -> Metric:
        """The experiment's metric."""
        return metric_named(self.rule.metric)

    @property
    def can_pick(self) -> bool:
        """Whether the rule has a run to take on these folds."""
        return len(self.candidates.runs) > 0 and self.sweep.can_score(self.metric)

    @property
    def failed(self) -> np.ndarray:
        """Whether each run of the grid failed in some fold."""
        return np.concatenate([(cells.error >= 0).any(axis=1) for cells in self.cell_results])

    @property
    def nested_run(self) -> int | None:
        """The number of the run in which each outer fold has its own pick, if there is one."""
        number = self.sweep.runs.derived("nested")
        return number if number in self.derived else None

    @property
    def nbytes(self) -> int:
        return self.table.labels.nbytes + self.table.scores.nbytes + _BYTES_PER_CELL * self.sweep.n_cells

    def has_run(self, run: int) -> bool:
        """Whether this run, of the grid or derived, has all its folds."""
        return bool(self.complete[run]) if run < self.sweep.n_runs else run in self.derived

    def recommended_run(self) -> int | None:
        """The run that the rule takes. A test set has no say in that."""
        if self.sweep.is_locked and self.sweep.n_runs > 1:
            run = self.tuning.recommended_run() if self.tuning else None
            return run if run is not None and self.has_run(run) else None
        return select(self.scoring, self.candidates, self.rule) if self.can_pick else None

    def scoring_of(self, run: int) -> Scoring:
        """The scoring of a table that holds this run alone."""
        if run in self.derived:
            return self.scoring.with_table(self.derived[run].table)
        return self.scoring.with_table(self.table.of_one_run(self.table.labels[run], self.table.scores[run]))

    def best_score(self) -> float:
        """The best score of any run of the grid."""
        merits = self.metric.merit(self.scoring.score(self.metric, self.candidates.runs))
        return float(self.metric.merit(np.fmax.reduce(merits, initial=np.nan)))

    def source(self, run: int, fold: int) -> int:
        """The run of the grid behind a run in one fold."""
        return self.derived[run].sources[fold] if run in self.derived else run

    def genes(self, run: int) -> list[np.ndarray]:
        """A run's gene list in each tested fold."""
        folds = self.folds.tolist()
        axes = self.sweep.runs.axes([self.source(run, fold) for fold in folds])
        return [
            self.cell_results[preprocessing].genes(selection, fold)
            for preprocessing, selection, fold in zip(axes.preprocessing, axes.selection, folds, strict=True)
        ]

    def n_genes_of(self, run: int) -> int:
        """The rounded mean of a run's numbers of genes."""
        if run in self.derived:
            return int(_rounded(np.mean([len(genes) for genes in self.genes(run)])))
        return int(self.n_genes[run])

    def selection_seconds(self) -> np.ndarray:
        """Runs of the grid × tested folds: the selector's time."""
        selections = self.sweep.grid.selection_of
        return np.concatenate([cells.select_seconds[:, self.folds][selections] for cells in self.cell_results])

    def classification_seconds(self) -> np.ndarray:
        """Runs of the grid × tested folds: the classifier's time."""
        return np.concatenate([cells.seconds[:, self.folds] for cells in self.cell_results])

    def inner_scorings(self) -> Iterator[tuple[int, np.ndarray, Scoring]]:
        """Each outer fold of a nested scheme, the inner folds that never saw it, and their scoring without it."""
        splits = self.sweep.splits
        inner_folds_without = defaultdict(list)  # by repeat and sample
        for number in splits.having("inner").tolist():
            for row in splits.folds[number].test.tolist():
                inner_folds_without[splits.folds[number].repeat, row].append(number)
        for number in self.folds.tolist():
            outer = splits.folds[number]
            inner_folds = inner_folds_without[outer.repeat, int(outer.test[0])]
            is_held_out = np.zeros(len(self.table.y), bool)
            is_held_out[outer.test] = True
            columns = [splits.columns([fold])[~is_held_out[splits.folds[fold].test]] for fold in inner_folds]
            yield number, np.array(inner_folds), Scoring(self.table, columns, [0] * len(columns))

    def _mean_genes(self, folds: np.ndarray) -> np.ndarray:
        selections = self.sweep.grid.selection_of
        means = [cells.n_genes[:, folds].mean(axis=1, dtype=np.float64)[selections] for cells in self.cell_results]
        return _rounded(np.concatenate(means))

    def _scoring(self) -> Scoring:
        splits = self.sweep.splits
        columns = [splits.columns([fold]) for fold in self.folds]
        apparent = splits.having("apparent")
        if len(apparent):
            return Bootstrap632(self.table, columns, [0] * len(columns), splits.columns(apparent))
        return Scoring(self.table, columns, [splits.folds[fold].repeat for fold in self.folds])

    def _nested(self) -> DerivedRun:
        """Each outer fold takes the run that the rule picks from the fits that never saw it."""
        labels = np.zeros_like(self.table.labels[0])
        scores = np.zeros_like(self.table.scores[0])
        sources = {}
        for outer_fold, inner_folds, inner_scoring in self.inner_scorings():
            candidates = Candidates.from_runs(self.complete, self._mean_genes(inner_folds), self._tie_keys)
            run = select(inner_scoring, candidates, self.rule)
            columns = self.sweep.splits.columns([outer_fold])
            labels[columns] = self.table.labels[run, columns]
            scores[columns] = self.table.scores[run, columns]
            sources[outer_fold] = run
        return DerivedRun("nested", sources, self.table.of_one_run(labels, scores))


def _rounded(means: np.ndarray | np.floating) -> np.ndarray:
    return np.floor(means + 0.5).astype(np.int64)


def _prediction_table(sweep: Sweep, cell_results: Sequence[CellResults]) -> PredictionTable:
    """The predictions under all preprocessings as one table. Each one's cells then view it, and so hold no copy."""
    labels = cell_results[0].labels
    scores = cell_results[0].scores
    if len(cell_results) > 1:
        labels = np.concatenate([cells.labels for cells in cell_results])
        scores = np.concatenate([cells.scores for cells in cell_results])
        for number, cells in enumerate(cell_results):
            runs = slice(number * len(sweep.grid), (number + 1) * len(sweep.grid))
            cells.labels, cells.scores = labels[runs], scores[runs]
    data = sweep.data
    positive = None if data.positive is None else int(np.searchsorted(data.classes, data.positive))
    return PredictionTable(labels, scores, sweep.splits.rows, data.codes, data.group_codes, len(data.classes), positive)
