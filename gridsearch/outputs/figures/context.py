"""What one dataset's figures and text are about: its primary scheme's runs, and the run that is featured."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gridsearch.analysis import genes
from gridsearch.analysis.bbc_cv import Estimate, NoEstimate
from gridsearch.results import Results


class FigureContext:
    """A dataset under its primary scheme.

    Attributes
    ----------
    runs : the grid's finished runs, best first. A nested scheme's own row is not one of them.
    metric : what ranks them: the experiment's, unless this scheme cannot give it.
    estimate, no_estimate : the corrected score, or else why there is none.
    run : the leaderboard row of the recommended run; without an estimate that of the top run, if any finished.
    """

    def __init__(self, results: Results, dataset: str | None) -> None:
        self.results, self.sweep = results, results.sweep(dataset)
        self.name, self.data, self.optimistic = self.sweep.dataset, self.sweep.data, self.sweep.scheme.optimistic
        self.runs = results.grid_runs_of(self.sweep)
        self.metric = self.sweep.ranking_metric(results.rule.metric)
        self.estimate: Estimate | None = None
        self.no_estimate = ""
        self.run: Any = self.runs.iloc[0] if len(self.runs) else None
        try:
            self.estimate, self.run = results.estimate(self.name), results.recommended(self.name)
        except NoEstimate as reason:
            self.no_estimate = str(reason)
        shown = [] if self.run is None else [v for v in self.sweep.preprocessings if v.name == self.run["preprocess"]]
        self.preprocessed = (shown or self.sweep.preprocessings)[0]

    @property
    def run_name(self) -> str:
        return "recommended run" if self.estimate else "top run"

    @cached_property
    def expression(self) -> tuple[np.ndarray, np.ndarray] | None:
        """All samples as the featured run preprocesses them, and the dataset's column behind each of theirs."""
        try:
            return genes.expression(self.preprocessed.prepared)
        except Exception:  # a user's step may raise anything; the failed runs give its message
            return None

    @cached_property
    def genes(self) -> pd.DataFrame | None:
        """Every gene that the featured run ever chose, the most chosen first; None where it chooses none."""
        if self.run is None or self.run["gene_count"] == "all" or self.expression is None:
            return None
        return self.results.gene_table(self.run["run"])

    @property
    def panel(self) -> pd.DataFrame | None:
        """As many of those as the run uses at a time."""
        return None if self.genes is None else self.genes.head(int(self.run["n_genes"]))
