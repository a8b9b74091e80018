"""From an experiment's entries to its grids."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from gridsearch.classification.base import Classifier
from gridsearch.core.errors import InputError
from gridsearch.experiment.entries import Entry, GridCount, Scope
from gridsearch.experiment.grid import Grid, Selection
from gridsearch.experiment.methods import AllGenes, Setting, settings_of
from gridsearch.experiment.plugins import PluginLoader
from gridsearch.experiment.schema import NO_SELECTOR, Experiment
from gridsearch.selection.base import Selector

MAX_RUNS = 5_000_000


class _BuiltEntry(NamedTuple):
    entry: Entry
    settings: list[Setting]


class GridBuilder:
    """Builds an experiment's selectors and classifiers once, for all its grids."""

    def __init__(self, experiment: Experiment, plugins: PluginLoader) -> None:
        def built(entries: list[Entry], role: type) -> list[_BuiltEntry]:
            return [_BuiltEntry(entry, settings_of(entry, role, experiment.seed, plugins)) for entry in entries]

        self._counts = experiment.gene_counts
        self._selectors = built(experiment.selectors, Selector)
        self._classifiers = built(experiment.classifiers, Classifier)
        self._all_genes: Setting[Selector] = Setting.from_method(NO_SELECTOR, AllGenes(), experiment.seed, {})
        self._grids: dict[object, Grid] = {}
        self._used: set[str] = set()

    def grid(self, dataset: str, validation: Entry) -> Grid:
        """The pipelines that the entries' limits leave for this dataset and scheme."""
        selectors = [built for built in self._selectors if built.entry.scope.admits(datasets=dataset)]
        classifiers = [built for built in self._classifiers if built.entry.scope.admits(datasets=dataset)]
        signature = (validation.scope.model_dump_json(), *(built.entry.where for built in (*selectors, *classifiers)))
        if signature not in self._grids:
            self._grids[signature] = _as_grid(self._pairings(selectors, classifiers, validation.scope), classifiers)
        return self._grids[signature]

    def check_all_used(self) -> None:
        """An entry in no grid is a mistake, which would otherwise pass in silence."""
        selectors = [] if self._counts == ["all"] else self._selectors
        for entry, _ in (*selectors, *self._classifiers):
            if entry.where not in self._used:
                raise InputError(
                    f"{entry.where} is in no run. Check its gene_counts, datasets and selectors: "
                    '"auto" fits only a selector with a count of its own, and "all" runs without a selector.'
                )

    def _pairings(
        self, selectors: list[_BuiltEntry], classifiers: list[_BuiltEntry], scheme: Scope
    ) -> dict[Selection, set[int]]:
        """For each selection, the numbers of the classifier entries that follow it."""
        no_selector = _BuiltEntry(Entry("selectors", NO_SELECTOR, None, {}, Scope()), [self._all_genes])
        pairings = defaultdict(set)
        n_runs = 0
        for selector, (number, classifier) in product([*selectors, no_selector], enumerate(classifiers)):
            scopes = (selector.entry.scope, classifier.entry.scope, scheme)
            counts = self._shared_counts(scopes)
            for selection in (found for setting in selector.settings for found in self._selections(setting, counts)):
                labels = {"selectors": selection.selector.label, "classifiers": classifier.entry.label}
                if all(scope.admits(**labels) for scope in scopes):
                    pairings[selection].add(number)
                    self._used.update((selector.entry.where, classifier.entry.where))
                    n_runs += len(classifier.settings)
                    check_run_count(n_runs)
        return pairings

    def _shared_counts(self, scopes: Sequence[Scope]) -> list[GridCount]:
        """Entries' own counts replace the experiment's; where several have some, those they share are left."""
        first, *others = [scope.gene_counts for scope in scopes if scope.gene_counts] or [self._counts]
        return [count for count in first if all(count in other for other in others)]

    def _selections(self, selector: Setting[Selector], counts: list[GridCount]) -> list[Selection]:
        all_genes = [Selection(self._all_genes, "all")] if "all" in counts else []
        counts = [count for count in counts if count != "all"]
        if selector is self._all_genes or not counts:
            return all_genes
        if selector.sets_count or not selector.method.takes_count:
            return [Selection(selector, "auto"), *all_genes]
        fitting = [count for count in counts if count != "auto" or selector.method.has_own_count]
        return [Selection(selector, count) for count in fitting] + all_genes


def _as_grid(pairings: dict[Selection, set[int]], classifiers: list[_BuiltEntry]) -> Grid:
    selectors = dict.fromkeys(selection.selector for selection in pairings)
    selector_order = {selector: position for position, selector in enumerate(selectors)}
    selections = sorted(pairings, key=lambda selection: selector_order[selection.selector])
    bounds = np.cumsum([0, *(len(built.settings) for built in classifiers)])
    following = [
        np.concatenate([np.arange(bounds[number], bounds[number + 1]) for number in sorted(pairings[selection])])
        for selection in selections
    ]
    return Grid(
        selections=selections,
        classifiers=[setting for built in classifiers for setting in built.settings],
        selection_of=np.repeat(np.arange(len(selections)), [len(numbers) for numbers in following]),
        classifier_of=np.concatenate([np.zeros(0, np.intp), *following]),
    )


def check_run_count(n_runs: int) -> None:
    """Stop past the limit on runs."""
    if n_runs > MAX_RUNS:
        raise InputError(f"The grid has over {MAX_RUNS:,} runs, the limit: shorten its lists, or split it in two.")
