"""The pipelines that run on one dataset under one scheme: selectors × gene counts × classifiers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gridsearch.classification.base import Classifier
from gridsearch.core.errors import InputError
from gridsearch.core.keys import combined, digest, number_from
from gridsearch.core.metadata import Metadata
from gridsearch.experiment.entries import Entry, GridCount, Scope
from gridsearch.experiment.methods import AllGenes, Setting, settings_of
from gridsearch.experiment.plugins import PluginLoader
from gridsearch.experiment.schema import NO_SELECTOR, Experiment
from gridsearch.selection.base import Selector

MOST_RUNS = 5_000_000


class Selection(NamedTuple):
    """A selector at one gene count: one gene list in each fold."""

    selector: Setting[Selector]
    gene_count: GridCount


@dataclass(frozen=True, eq=False)
class Grid:
    """Pipeline ``i`` is ``selections[selection_of[i]]``, then ``classifiers[classifier_of[i]]``.

    A selector's pipelines are neighbours, and so are a selection's.
    """

    selections: list[Selection]
    classifiers: list[Setting[Classifier]]
    selection_of: np.ndarray
    classifier_of: np.ndarray

    def __len__(self) -> int:
        return len(self.selection_of)

    @cached_property
    def selection_keys(self) -> np.ndarray:
        return np.array([number_from(selector.key, count) for selector, count in self.selections], np.uint64)

    @cached_property
    def classifier_keys(self) -> np.ndarray:
        return np.array([classifier.key for classifier in self.classifiers], np.uint64)

    @cached_property
    def keys(self) -> np.ndarray:
        return combined(self.selection_keys[self.selection_of], self.classifier_keys[self.classifier_of])

    @cached_property
    def key(self) -> str:
        """The same for the same pipelines in any order."""
        return digest(np.unique(self.keys.view(np.int64)))

    def pipeline(self, index: int) -> tuple[Selection, Setting[Classifier]]:
        return self.selections[self.selection_of[index]], self.classifiers[self.classifier_of[index]]

    def with_metadata(self, metadata: Metadata) -> "Grid":
        """This grid for one dataset: the key of each method that reads metadata covers what it reads."""
        settings: set[Setting] = {*(selection.selector for selection in self.selections), *self.classifiers}
        keyed = {
            setting: replace(setting, key=number_from(setting.key, metadata.only(setting.method.uses_metadata)))
            for setting in settings
            if setting.method.uses_metadata
        }
        if not keyed:
            return self
        selections = [Selection(keyed.get(selector, selector), count) for selector, count in self.selections]
        classifiers = [keyed.get(setting, setting) for setting in self.classifiers]
        return replace(self, selections=selections, classifiers=classifiers)

    @classmethod
    def crossing(cls, selections: Sequence[Selection], classifier: Setting[Classifier]) -> "Grid":
        """These selections, each before the one classifier."""
        return cls(list(selections), [classifier], np.arange(len(selections)), np.zeros(len(selections), np.intp))


class Methods:
    """An experiment's selectors and classifiers, built once for all its grids."""

    def __init__(self, experiment: Experiment, plugins: PluginLoader) -> None:
        seed, self._counts = experiment.seed, experiment.gene_counts
        self._selectors = [(entry, settings_of(entry, Selector, seed, plugins)) for entry in experiment.selectors]
        self._classifiers = [(entry, settings_of(entry, Classifier, seed, plugins)) for entry in experiment.classifiers]
        self._all_genes: Setting[Selector] = Setting.from_method(NO_SELECTOR, AllGenes(), seed, {})
        self._grids: dict[object, Grid] = {}
        self._used: set[str] = set()

    def grid(self, dataset: str, validation: Entry) -> Grid:
        selectors = [pair for pair in self._selectors if pair[0].scope.admits(datasets=dataset)]
        classifiers = [pair for pair in self._classifiers if pair[0].scope.admits(datasets=dataset)]
        signature = (validation.scope.model_dump_json(), *(entry.where for entry, _ in (*selectors, *classifiers)))
        if signature not in self._grids:
            self._grids[signature] = self._expand(selectors, classifiers, validation.scope)
        return self._grids[signature]

    def check_all_used(self) -> None:
        """An entry in no grid is a mistake, which would otherwise pass in silence."""
        for entry, _ in (*self._selectors, *self._classifiers):
            if entry.where not in self._used and (entry.table != "selectors" or self._counts != ["all"]):
                raise InputError(
                    f"{entry.where} is in no run. Check its gene_counts, datasets and selectors: "
                    '"auto" fits only a selector with a count of its own, and "all" runs without a selector.'
                )

    def _expand(
        self,
        selectors: list[tuple[Entry, list[Setting[Selector]]]],
        classifiers: list[tuple[Entry, list[Setting[Classifier]]]],
        scheme: Scope,
    ) -> Grid:
        starts = np.cumsum([0, *(len(settings) for _, settings in classifiers)])
        followers: dict[Selection, set[int]] = {}  # the classifier entries that follow each selection
        unselected = Entry("selectors", NO_SELECTOR, None, {}, Scope())
        runs = 0
        for entry, settings in [*selectors, (unselected, [self._all_genes])]:
            for number, (follower, _) in enumerate(classifiers):
                scopes = (entry.scope, follower.scope, scheme)
                for selection in (s for setting in settings for s in self._selections(setting, scopes)):
                    labels = {"selectors": selection.selector.label, "classifiers": follower.label}
                    if all(scope.admits(**labels) for scope in scopes):
                        followers.setdefault(selection, set()).add(number)
                        self._used.update((entry.where, follower.where))
                        runs += starts[number + 1] - starts[number]
                        check_run_count(runs)
        places = {setting: place for place, setting in enumerate(dict.fromkeys(s.selector for s in followers))}
        selections = sorted(followers, key=lambda selection: places[selection.selector])
        following = [
            np.concatenate([np.arange(starts[number], starts[number + 1]) for number in sorted(followers[selection])])
            for selection in selections
        ]
        return Grid(
            selections,
            [setting for _, settings in classifiers for setting in settings],
            np.repeat(np.arange(len(selections)), [len(numbers) for numbers in following]),
            np.concatenate([np.zeros(0, np.intp), *following]),
        )

    def _selections(self, selector: Setting[Selector], scopes: Sequence[Scope]) -> list[Selection]:
        """Entries' own counts replace the experiment's; where several have some, those they share are left."""
        first, *others = [scope.gene_counts for scope in scopes if scope.gene_counts] or [self._counts]
        counts = [count for count in first if all(count in other for other in others)]
        unselected = [Selection(self._all_genes, "all")] if "all" in counts else []
        counts = [count for count in counts if count != "all" and selector is not self._all_genes]
        if counts and (selector.sets_count or not selector.method.takes_count):
            return [Selection(selector, "auto"), *unselected]
        fitting = [count for count in counts if count != "auto" or selector.method.has_own_count]
        return [Selection(selector, count) for count in fitting] + unselected


def check_run_count(runs: int) -> None:
    if runs > MOST_RUNS:
        raise InputError(f"The grid has over {MOST_RUNS:,} runs, the limit: shorten its lists, or split it in two.")
