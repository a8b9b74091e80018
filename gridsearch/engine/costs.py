"""How long the cells of one grid take on one dataset: guessed at first, then measured."""

from itertools import pairwise

import numpy as np

from gridsearch.experiment.grid import Grid
from gridsearch.store.cells import Index
from gridsearch.store.rows import Rows, flat

# Methods state their cost in milliseconds, for a dataset of this size.
_REFERENCE_SAMPLES = 70
_REFERENCE_GENES = 7000
_MILLISECOND = 1e-3
_CLASSIFIER_GROWTH = 1.5  # the power of the samples by which a classifier's time grows
_SECONDS_PER_GENE_LIST = 1e-4


class Costs:
    """Seconds for a selector's call (by selection) and for a cell (by classifier)."""

    def __init__(self, grid: Grid, shape: tuple[int, ...]) -> None:
        samples = shape[0] / _REFERENCE_SAMPLES
        genes = shape[1] / _REFERENCE_GENES
        selectors = [selector for selector, _ in grid.selections]
        selector_costs = np.array([selector.method.cost for selector in selectors])
        classifier_costs = np.array([setting.method.cost for setting in grid.classifiers])
        self.selecting = selector_costs * _MILLISECOND * samples * genes
        self.classifying = classifier_costs * _MILLISECOND * samples**_CLASSIFIER_GROWTH
        self._grid = grid
        self._latest: dict[tuple[bytes, bytes], tuple[np.ndarray, np.ndarray]] = {}  # most folds ask the same
        self._selections = Index(grid.selection_keys)
        self._classifiers = Index(grid.classifier_keys)
        self._selector_of = np.cumsum([True, *(a is not b for a, b in pairwise(selectors))])

    def estimate(self, pipelines: np.ndarray, is_known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Seconds for each of these pipelines on one fold, and before which of them the list may be cut.

        ``is_known`` marks the selections that are stored. A selector that has yet to run stays in one piece.
        """
        question = (pipelines.tobytes(), is_known.tobytes())
        if question not in self._latest:
            self._latest = {question: self._estimate(pipelines, is_known)}
        return self._latest[question]

    def _estimate(self, pipelines: np.ndarray, is_known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        selection = self._grid.selection_of[pipelines]
        selector = self._selector_of[selection]
        must_select = (np.bincount(selector, ~is_known[selection]) > 0)[selector]
        starts_selector = _starts(selector)
        seconds = self.classifying[self._grid.classifier_of[pipelines]]
        seconds[_starts(selection)] += _SECONDS_PER_GENE_LIST
        selects = starts_selector & must_select
        seconds[selects] += self.selecting[selection[selects]]
        return seconds, starts_selector | ~must_select

    def learn(self, batch: Rows) -> None:
        """The latest measurement stands, since the first holds the time of compiling."""
        self._latest = {}
        seconds = batch["seconds"].to_numpy()
        is_gene_list = np.diff(flat(batch, "genes")[1]) > 0
        selections = self._selections.find(batch["selection"].to_numpy()[is_gene_list])
        _set_means(self.selecting, selections, seconds[is_gene_list])
        classifiers, bounds = flat(batch, "classifiers")
        _set_means(self.classifying, self._classifiers.find(classifiers), np.repeat(seconds, np.diff(bounds)))


def _starts(values: np.ndarray) -> np.ndarray:
    """Whether each value differs from the one before."""
    starts = np.ones(len(values), bool)
    starts[1:] = values[1:] != values[:-1]
    return starts


def _set_means(estimates: np.ndarray, positions: np.ndarray, seconds: np.ndarray) -> None:
    found = positions >= 0
    counts = np.bincount(positions[found], minlength=len(estimates))
    totals = np.bincount(positions[found], seconds[found], len(estimates))
    np.divide(totals, counts, out=estimates, where=counts > 0)
