"""The outcome of one search: every run's calls under one scheme, and what the pick makes of them."""

from collections.abc import Sequence

import numpy as np

from gridsearch.analysis.metrics import Bootstrap632, CallTable, Scoring
from gridsearch.analysis.picking import Candidates, Rule, recommend
from gridsearch.core.keys import combined, number_from
from gridsearch.engine.outcomes import Outcomes
from gridsearch.experiment.sweep import Sweep


class Search:
    """Runs are numbered as in the sweep. A nested scheme adds one last run: each outer fold's own pick.

    Attributes
    ----------
    complete : whether each run has all its folds. No other is ever scored.
    n_genes : the rounded mean of each run's numbers of genes.
    picks : under a nested scheme, the run that the inner folds picked for each outer fold.
    """

    def __init__(self, sweep: Sweep, outcomes: Sequence[Outcomes], rule: Rule) -> None:
        self.sweep, self.outcomes, self.rule = sweep, outcomes, rule
        self.folds = sweep.layout.having("test")
        data, grid = sweep.data, sweep.grid
        self.complete = np.concatenate([one.done.all(axis=1) for one in outcomes])
        self.n_genes = self._mean_genes(self.folds)
        treatments = [number_from(v.material.preprocessing.identity()) for v in sweep.variants]
        self.tie_keys = np.concatenate([combined(treatment, grid.keys) for treatment in treatments])
        self.candidates = Candidates.of(self.complete, self.n_genes, self.tie_keys)
        positive = None if data.positive is None else int(np.searchsorted(data.classes, data.positive))
        calls = (_stacked(outcomes, "labels"), _stacked(outcomes, "scores"))
        self.table = CallTable(*calls, sweep.layout.rows, data.codes, len(data.classes), positive)
        self.picks: dict[int, int] = {}
        if sweep.is_nested and self.can_pick:
            self._nest()
        self.scoring = self.scoring_of(self.table)

    @property
    def can_pick(self) -> bool:
        return len(self.candidates.runs) > 0 and (self.rule.metric != "auc" or self.has_auc)

    @property
    def has_auc(self) -> bool:
        y, folds = self.sweep.data.codes, self.sweep.layout.folds
        return self.sweep.scheme.has_auc and any(np.ptp(y[folds[number].test]) for number in self.folds)

    @property
    def nested_run(self) -> int | None:
        return self.sweep.n_runs if self.picks else None

    @property
    def nbytes(self) -> int:
        return self.table.labels.nbytes + self.table.scores.nbytes + sum(9 * one.done.size for one in self.outcomes)

    def top_score(self) -> float:
        """The statistic of the permutation test: the best run's score, or under a nested scheme the nested one."""
        runs = self.candidates.runs if self.nested_run is None else np.array([self.nested_run])
        return float(np.fmax.reduce(self.scoring.score(self.rule.metric, runs), initial=np.nan))

    def source(self, run: int, fold: int) -> tuple[Outcomes, int]:
        """The outcomes and the pipeline behind a run in one fold."""
        variant, pipeline = divmod(self.picks[fold] if run == self.nested_run else run, len(self.sweep.grid))
        return self.outcomes[variant], pipeline

    def genes(self, run: int) -> list[np.ndarray]:
        """A run's gene list in each tested fold."""
        sources = [(*self.source(run, fold), fold) for fold in self.folds.tolist()]
        return [one.genes(self.sweep.grid.selection_of[pipeline], fold) for one, pipeline, fold in sources]

    def scoring_of(self, table: CallTable) -> Scoring:
        layout = self.sweep.layout
        columns = [layout.columns([fold]) for fold in self.folds]
        if len(apparent := layout.having("apparent")):
            return Bootstrap632(table, columns, [0] * len(columns), Scoring(table, [layout.columns(apparent)], [0]))
        return Scoring(table, columns, [layout.folds[fold].repeat for fold in self.folds])

    def per_run(self, name: str, folds: np.ndarray) -> np.ndarray:
        """For each run of the grid, the mean over ``folds`` of one of the outcomes' arrays."""
        means = [getattr(one, name)[:, folds].mean(axis=1, dtype=np.float64) for one in self.outcomes]
        return np.concatenate([mean if name == "seconds" else mean[self.sweep.grid.selection_of] for mean in means])

    def _mean_genes(self, folds: np.ndarray) -> np.ndarray:
        return np.floor(self.per_run("n_genes", folds) + 0.5).astype(np.int64)

    def _nest(self) -> None:
        layout, table = self.sweep.layout, self.table
        labels, scores = np.zeros_like(table.labels[:1]), np.zeros_like(table.scores[:1])
        inner_of: dict[tuple[int, int], list[int]] = {}  # by repeat and tested sample
        for number in layout.having("inner").tolist():
            for row in layout.folds[number].test.tolist():
                inner_of.setdefault((layout.folds[number].repeat, row), []).append(number)
        for number in self.folds.tolist():
            outer = layout.folds[number]
            inner = inner_of[outer.repeat, int(outer.test[0])]  # the fits that never saw the outer fold
            columns = [layout.columns([fold])[~np.isin(layout.folds[fold].test, outer.test)] for fold in inner]
            candidates = Candidates.of(self.complete, self._mean_genes(np.array(inner)), self.tie_keys)
            scoring = Scoring(table, columns, [0] * len(columns))
            run = self.picks[number] = recommend(scoring, candidates, self.rule, self.sweep.data.group_codes)
            own = layout.columns([number])
            labels[0, own], scores[0, own] = table.labels[run, own], table.scores[run, own]
        self.table = table._replace(labels=np.vstack([table.labels, labels]), scores=np.vstack([table.scores, scores]))
        self.complete = np.append(self.complete, True)
        self.n_genes = np.append(
            self.n_genes, int(np.mean([len(genes) for genes in self.genes(len(table.labels))]) + 0.5)
        )


def _stacked(outcomes: Sequence[Outcomes], name: str) -> np.ndarray:
    """The variants' calls as one array, which from here on is their only copy."""
    parts = [vars(one).pop(name) for one in outcomes]
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
