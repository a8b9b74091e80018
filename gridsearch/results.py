"""The results of an experiment, read from the store as they are asked for."""

from collections.abc import Iterator
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from gridsearch.analysis import comparisons, genes, leaderboard, samples, stability
from gridsearch.analysis.bbc_cv import Estimate, NoEstimate, estimate
from gridsearch.analysis.display import as_html
from gridsearch.analysis.model_selection import SelectionRule
from gridsearch.analysis.permutation import PermutationTest, stored_null
from gridsearch.analysis.sweep_results import SweepResults
from gridsearch.core.errors import InputError, listing, unknown
from gridsearch.core.keys import digest
from gridsearch.engine.compute import compute, plans_for
from gridsearch.engine.runners import ExecutionOptions, open_runner
from gridsearch.experiment.study import Study
from gridsearch.experiment.sweep import Sweep
from gridsearch.store.cells import CellResults
from gridsearch.store.shards import Store

_KEPT_BYTES = 300_000_000  # of calls; older sweeps are read again when they are next needed


class Results:
    """What ``gridsearch.run`` and ``gridsearch.load_results`` return.

    ``dataset`` may be left out where there is one. ``validation`` defaults to that dataset's primary scheme.
    ``run`` is an id from the leaderboard, or enough of its start.
    """

    def __init__(self, study: Study, out: Path) -> None:
        self.study, self.experiment, self.out = study, study.experiment, out
        self.folder = out / self.experiment.name
        self.store = Store(out)
        self.rule = SelectionRule(self.experiment.metric, self.experiment.pick, self.experiment.seed)
        self.n_computed = 0  # cells that the call which returned this had to compute
        self.tracked: object = None  # what that call exported to MLflow
        self.tracking_error: str | None = None  # or why it could not
        self._searches: dict[Sweep, SweepResults] = {}
        self._estimates: dict[Sweep, Estimate] = {}

    @property
    def datasets(self) -> list[str]:
        return list(dict.fromkeys(sweep.dataset for sweep in self.study.sweeps))

    def leaderboard(self) -> pd.DataFrame:
        """One row per run that has all its folds: by dataset, then scheme, then score."""
        return self._tables[0].copy()

    def failures(self) -> pd.DataFrame:
        """The runs that are not ranked: how many folds ``failed`` or are ``missing``, and the ``reason``."""
        return self._tables[1].copy()

    def predictions(self, run: str) -> pd.DataFrame:
        """A run's call and score for each tested sample in each fold."""
        return samples.predictions(*self.locate(run))

    def genes(self, run: str) -> pd.DataFrame:
        """A run's genes in each fold, from rank 1 down."""
        search, number = self.locate(run)
        lists, folds = search.genes(number), [search.sweep.splits.folds[fold] for fold in search.folds]
        sizes = [len(one) for one in lists]
        places = {
            "repeat": np.repeat([fold.repeat for fold in folds], sizes),
            "fold": np.repeat([fold.number for fold in folds], sizes),
            "rank": np.concatenate([np.arange(1, size + 1) for size in sizes]),
        }
        return pd.DataFrame(places).join(genes.named(search.sweep.data, np.concatenate(lists)))

    def estimate(self, dataset: str | None = None, validation: str | None = None) -> Estimate:
        """The score to publish: that of the experiment's ``pick``, corrected for picking. May raise ``NoEstimate``."""
        sweep = self.sweep(dataset, validation)
        if sweep not in self._estimates:
            self._estimates[sweep] = estimate(self.search(sweep), self.run_ids[sweep])
        return self._estimates[sweep]

    def recommended(self, dataset: str | None = None, validation: str | None = None) -> pd.Series:
        """The leaderboard row of the run that the experiment's ``pick`` takes."""
        board = self._tables[0]
        return board[board["run"] == self.estimate(dataset, validation).run].iloc[0].dropna()

    def protocols(self, dataset: str | None = None) -> pd.DataFrame:
        """The top score with genes chosen on all samples, the top with genes chosen inside folds, and the corrected."""
        primary, metric = self.sweep(dataset), self.rule.metric
        optimistic = [s for s in self.study.sweeps if s.dataset == primary.dataset and s.scheme.optimistic]
        rows = []
        for sweep in sorted(optimistic, key=lambda sweep: sweep.scheme.name != primary.scheme.name)[:1]:
            rows.append(
                ("genes chosen on all samples (optimistic)", sweep.validation, self.runs_of(sweep)[metric].max())
            )
        try:
            honest = self.estimate(dataset)
            rows.append(("genes chosen inside folds, best run", primary.validation, honest.naive))
            rows.append(("corrected for picking the best run", primary.validation, honest.score))
        except NoEstimate:
            pass
        return pd.DataFrame(rows, columns=["protocol", "validation", metric])

    def compare(self, axis: str, dataset: str | None = None, validation: str | None = None) -> pd.DataFrame:
        """Paired tests between the methods on ``axis``: ``"selector"`` or ``"classifier"``."""
        return comparisons.compare(self.search(self.sweep(dataset, validation)), axis)

    def gene_table(self, run: str | None = None) -> pd.DataFrame:
        """Each gene that a run (by default the recommended) ever chose: how often, its direction, its stand-ins."""
        search, number = self.locate(run or self.estimate().run)
        preprocessed = search.sweep.preprocessings[search.cell_results.index(search.source(number, search.folds[0])[0])]
        return genes.gene_table(search.sweep.data, preprocessed.prepared, search.genes(number))

    def runs_with_gene(self, gene: str) -> pd.DataFrame:
        """The leaderboard's runs that chose this id or symbol in some fold, with the ``frequency`` of that."""
        shares: dict[str, float] = {}
        columns = {sweep: genes.columns_named(sweep.data, gene) for sweep in self.study.sweeps}
        if not any(map(len, columns.values())):
            raise InputError(f"No dataset has a gene with the id or symbol '{gene}'. Check its spelling.")
        for sweep in (sweep for sweep, found in columns.items() if len(found)):
            shares.update(zip(self.run_ids[sweep], genes.shares(self.search(sweep), columns[sweep]), strict=False))
        board = self._tables[0].assign(frequency=self._tables[0]["run"].map(shares))
        return board[board["frequency"] > 0].reset_index(drop=True)

    def stability(self, dataset: str | None = None) -> pd.DataFrame:
        """Nogueira's index of each selector and gene count, on half-samples. Computes those that are not stored."""
        halves = stability.on_half_samples(self.sweep(dataset), self.rule.seed)
        if halves is None:
            return pd.DataFrame(columns=stability.COLUMNS)
        with open_runner(ExecutionOptions()) as runner:
            compute([plan for plan in plans_for(self.store, [halves]) if not plan.n_failed], self.store, runner)
        return stability.stability_table(self.store, halves)

    def hard_samples(self, dataset: str | None = None, validation: str | None = None) -> pd.DataFrame:
        """Samples by how often the better half of the runs miscall them. ``hard`` marks 80% and more."""
        return samples.hard_samples(self.search(self.sweep(dataset, validation)))

    def permutation_test(self, dataset: str | None = None) -> PermutationTest | None:
        """The test over all stored permutations of this very search, if there are any."""
        sweep = self.sweep(dataset)
        if not len(null := stored_null(self.store, sweep, self.rule)):
            return None
        observed = self.search(sweep).top_score()
        return PermutationTest(sweep.dataset, sweep.validation, self.rule.metric, observed, null.to_numpy())

    def sweep(self, dataset: str | None = None, validation: str | None = None) -> Sweep:
        if dataset is None and len(self.datasets) > 1:
            raise InputError(f"Say which dataset is meant: {listing(self.datasets)}.")
        own = {s.validation: s for s in self.study.sweeps if dataset is None or s.dataset == dataset}
        if not own:
            raise unknown("dataset", dataset, self.datasets)
        if validation is not None and validation not in own:
            raise unknown("validation", validation, own)
        return own[validation or next(iter(own))]

    def runs_of(self, sweep: Sweep) -> pd.DataFrame:
        """The leaderboard's rows of one sweep."""
        board = self._tables[0]
        labels = [sweep.validation, leaderboard.label_of(sweep)]
        return board[(board["dataset"] == sweep.dataset) & board["validation"].isin(labels)]

    def search(self, sweep: Sweep) -> SweepResults:
        if sweep not in self._searches:
            while sum(search.nbytes for search in self._searches.values()) > _KEPT_BYTES:
                del self._searches[next(iter(self._searches))]
            cell_results = [
                CellResults.stored(self.store, sweep, preprocessed) for preprocessed in sweep.preprocessings
            ]
            self._searches[sweep] = SweepResults(sweep, cell_results, self.rule)
        return self._searches[sweep]

    @cached_property
    def run_ids(self) -> dict[Sweep, np.ndarray]:
        return dict(zip(self.study.sweeps, leaderboard.run_ids(self.study.sweeps, self.rule), strict=True))

    @property
    def content_digest(self) -> str:
        """A digest of all that an output shows, so that one which is up to date need not be made again."""
        board, unranked = self._tables
        shown = board[["run", *leaderboard.AXES]].astype(str), unranked.astype(str)
        rows = [pd.util.hash_pandas_object(table, index=False).to_numpy().view(np.int64) for table in shown]
        tests = [getattr(self.permutation_test(dataset), "n", 0) for dataset in self.datasets]
        about = [
            (data.group_codes, data.annotations.to_numpy(), [finding.text for finding in self.study.findings[name]])
            for name, data in self.study.datasets.items()
        ]
        return digest(version("gridsearch"), self.experiment.name, self.experiment.text, self.rule, rows, tests, about)

    def locate(self, run: str) -> tuple[SweepResults, int]:
        """The search that holds a run, and its number there."""
        found = list(self._matching(str(run)))
        if len(found) != 1:
            problem = f"{len(found)} runs have ids that start with" if found else "No run has the id"
            raise InputError(f"{problem} '{run}'. Take one from the leaderboard's column 'run'.")
        search, number = self.search(found[0][0]), found[0][1]
        if number >= len(search.complete) or not search.complete[number]:
            raise InputError(f"The run '{run}' lacks some of its folds. Run the experiment, and see what failed.")
        return search, number

    def _matching(self, start: str) -> Iterator[tuple[Sweep, int]]:
        for sweep, ids in self.run_ids.items():
            for number in np.flatnonzero(np.strings.startswith(ids, start)).tolist():
                if number < sweep.n_runs or sweep.is_nested:
                    yield sweep, number

    @cached_property
    def _tables(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        boards, unranked = [], []
        for sweep, ids in self.run_ids.items():
            boards.append(leaderboard.board_of(self.search(sweep), ids))
            unranked += leaderboard.unranked(self.search(sweep), ids)
        return leaderboard.joined(boards), pd.DataFrame(unranked, columns=list(leaderboard.UNRANKED))

    def __repr__(self) -> str:
        return f"Results({self.experiment.name!r}: {len(self._tables[0]):,} runs on {listing(self.datasets)})"

    def _repr_html_(self) -> str:
        return as_html(self)
