"""How long the cells of one grid take on one dataset: guessed at first, then measured."""

from itertools import pairwise

import numpy as np

from gridsearch.experiment.grid import Grid
from gridsearch.store.cells import Index
from gridsearch.store.rows import Rows, flat

_SAMPLES, _GENES = 70, 7000  # the size for which methods state their cost
_PER_GENE_LIST = 1e-4


class Costs:
    """Seconds for a selector's call (by selection) and for a cell (by classifier)."""

    def __init__(self, grid: Grid, shape: tuple[int, ...]) -> None:
        self._grid = grid
        samples, genes = shape[0] / _SAMPLES, shape[1] / _GENES
        self.selecting = np.array([selector.method.cost for selector, _ in grid.selections]) * samples * genes / 1000
        self.classifying = np.array([setting.method.cost for setting in grid.classifiers]) * samples**1.5 / 1000
        self._selections, self._classifiers = Index(grid.selection_keys), Index(grid.classifier_keys)
        selectors = [selector for selector, _ in grid.selections]
        self.selector_of = np.cumsum([True, *(a is not b for a, b in pairwise(selectors))])

    def of(self, pipelines: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Seconds for each of these pipelines on one fold, and before which of them the list may be cut.

        ``known`` marks the selections that are stored. A selector that has yet to run stays in one piece.
        """
        selection = self._grid.selection_of[pipelines]
        selector = self.selector_of[selection]
        unselected = (np.bincount(selector, ~known[selection]) > 0)[selector]
        first_of_selector, first_of_list = _starts(selector), _starts(selection)
        seconds = self.classifying[self._grid.classifier_of[pipelines]] + first_of_list * _PER_GENE_LIST
        seconds += (first_of_selector & unselected) * self.selecting[selection]
        return seconds, first_of_selector | ~unselected

    def learn(self, batch: Rows) -> None:
        """The latest measurement stands, since the first holds the time of compiling."""
        seconds = batch["seconds"].to_numpy()
        chose = np.diff(flat(batch, "genes")[1]) > 0
        _set_means(self.selecting, self._selections.find(batch["selection"].to_numpy()[chose]), seconds[chose])
        classifiers, bounds = flat(batch, "classifiers")
        _set_means(self.classifying, self._classifiers.find(classifiers), np.repeat(seconds, np.diff(bounds)))


def _starts(values: np.ndarray) -> np.ndarray:
    starts = np.ones(len(values), bool)
    starts[1:] = values[1:] != values[:-1]
    return starts


def _set_means(estimates: np.ndarray, places: np.ndarray, seconds: np.ndarray) -> None:
    places, seconds = places[places >= 0], seconds[places >= 0]
    counts = np.bincount(places, minlength=len(estimates))
    np.divide(np.bincount(places, seconds, len(estimates)), counts, out=estimates, where=counts > 0)
