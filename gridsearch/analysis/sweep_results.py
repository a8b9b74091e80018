"""The outcome of one search: every run's calls under one scheme, and what the pick makes of them."""

from collections.abc import Sequence

import numpy as np

from gridsearch.analysis.model_selection import Candidates, SelectionRule, recommend
from gridsearch.core.keys import combined, number_from
from gridsearch.experiment.sweep import Sweep
from gridsearch.metrics.scoring import Bootstrap632, PredictionTable, Scoring
from gridsearch.store.cells import CellResults


class SweepResults:
    """Runs are numbered as in the sweep. A nested scheme adds one last run: each outer fold's own pick.

    Attributes
    ----------
    complete : whether each run has all its folds. No other is ever scored.
    n_genes : the rounded mean of each run's numbers of genes.
    picks : under a nested scheme, the run that the inner folds picked for each outer fold.
    """

    def __init__(self, sweep: Sweep, cell_results: Sequence[CellResults], rule: SelectionRule) -> None:
        self.sweep, self.cell_results, self.rule = sweep, cell_results, rule
        self.folds = sweep.splits.having("test")
        data, grid = sweep.data, sweep.grid
        self.complete = np.concatenate([one.done.all(axis=1) for one in cell_results])
        self.n_genes = self._mean_genes(self.folds)
        treatments = [number_from(v.prepared.preprocessing.identity()) for v in sweep.preprocessings]
        self.tie_keys = np.concatenate([combined(treatment, grid.keys) for treatment in treatments])
        self.candidates = Candidates.of(self.complete, self.n_genes, self.tie_keys)
        positive = None if data.positive is None else int(np.searchsorted(data.classes, data.positive))
        calls = (_stacked(cell_results, "labels"), _stacked(cell_results, "scores"))
        self.table = PredictionTable(*calls, sweep.splits.rows, data.codes, len(data.classes), positive)
        self.picks: dict[int, int] = {}
        if sweep.is_nested and self.can_pick:
            self._nest()
        self.scoring = self.scoring_of(self.table)

    @property
    def can_pick(self) -> bool:
        return len(self.candidates.runs) > 0 and (self.rule.metric != "auc" or self.has_auc)

    @property
    def has_auc(self) -> bool:
        y, folds = self.sweep.data.codes, self.sweep.splits.folds
        return self.sweep.scheme.has_auc and any(np.ptp(y[folds[number].test]) for number in self.folds)

    @property
    def nested_run(self) -> int | None:
        return self.sweep.n_runs if self.picks else None

    @property
    def nbytes(self) -> int:
        return self.table.labels.nbytes + self.table.scores.nbytes + sum(9 * one.done.size for one in self.cell_results)

    def top_score(self) -> float:
        """The statistic of the permutation test: the best run's score, or under a nested scheme the nested one."""
        runs = self.candidates.runs if self.nested_run is None else np.array([self.nested_run])
        return float(np.fmax.reduce(self.scoring.score(self.rule.metric, runs), initial=np.nan))

    def source(self, run: int, fold: int) -> tuple[CellResults, int]:
        """The outcomes and the pipeline behind a run in one fold."""
        preprocessed, pipeline = divmod(self.picks[fold] if run == self.nested_run else run, len(self.sweep.grid))
        return self.cell_results[preprocessed], pipeline

    def genes(self, run: int) -> list[np.ndarray]:
        """A run's gene list in each tested fold."""
        sources = [(*self.source(run, fold), fold) for fold in self.folds.tolist()]
        return [one.genes(self.sweep.grid.selection_of[pipeline], fold) for one, pipeline, fold in sources]

    def scoring_of(self, table: PredictionTable) -> Scoring:
        splits = self.sweep.splits
        columns = [splits.columns([fold]) for fold in self.folds]
        if len(apparent := splits.having("apparent")):
            return Bootstrap632(table, columns, [0] * len(columns), Scoring(table, [splits.columns(apparent)], [0]))
        return Scoring(table, columns, [splits.folds[fold].repeat for fold in self.folds])

    def per_run(self, name: str, folds: np.ndarray) -> np.ndarray:
        """For each run of the grid, the mean over ``folds`` of one of the outcomes' arrays."""
        means = [getattr(one, name)[:, folds].mean(axis=1, dtype=np.float64) for one in self.cell_results]
        return np.concatenate([mean if name == "seconds" else mean[self.sweep.grid.selection_of] for mean in means])

    def _mean_genes(self, folds: np.ndarray) -> np.ndarray:
        return np.floor(self.per_run("n_genes", folds) + 0.5).astype(np.int64)

    def _nest(self) -> None:
        splits, table = self.sweep.splits, self.table
        labels, scores = np.zeros_like(table.labels[:1]), np.zeros_like(table.scores[:1])
        inner_of: dict[tuple[int, int], list[int]] = {}  # by repeat and tested sample
        for number in splits.having("inner").tolist():
            for row in splits.folds[number].test.tolist():
                inner_of.setdefault((splits.folds[number].repeat, row), []).append(number)
        for number in self.folds.tolist():
            outer = splits.folds[number]
            inner = inner_of[outer.repeat, int(outer.test[0])]  # the fits that never saw the outer fold
            columns = [splits.columns([fold])[~np.isin(splits.folds[fold].test, outer.test)] for fold in inner]
            candidates = Candidates.of(self.complete, self._mean_genes(np.array(inner)), self.tie_keys)
            scoring = Scoring(table, columns, [0] * len(columns))
            run = self.picks[number] = recommend(scoring, candidates, self.rule, self.sweep.data.group_codes)
            own = splits.columns([number])
            labels[0, own], scores[0, own] = table.labels[run, own], table.scores[run, own]
        self.table = table._replace(labels=np.vstack([table.labels, labels]), scores=np.vstack([table.scores, scores]))
        self.complete = np.append(self.complete, True)
        self.n_genes = np.append(
            self.n_genes, int(np.mean([len(genes) for genes in self.genes(len(table.labels))]) + 0.5)
        )


def _stacked(cell_results: Sequence[CellResults], name: str) -> np.ndarray:
    """The variants' calls as one array, which from here on is their only copy."""
    parts = [vars(one).pop(name) for one in cell_results]
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
