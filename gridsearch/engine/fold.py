"""One fold's data, as selectors and classifiers get it. Everything learned here is learned without its test rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gridsearch.classification.base import TrainingSet
from gridsearch.core.keys import seed_from
from gridsearch.engine.scaling import cut
from gridsearch.experiment.methods import Role, Setting
from gridsearch.experiment.sweep import PreparedData
from gridsearch.selection.base import Selector, TrainingData, renumbered
from gridsearch.validation.splits import Fold


class FoldFeatures(NamedTuple):
    """A fold on one gene list."""

    training: TrainingSet
    test: np.ndarray
    centres: np.ndarray
    scales: np.ndarray


class FoldData:
    """Only a fold that ``select_on_all`` shows its test rows to fitted preprocessing and to the selector."""

    def __init__(self, prepared: PreparedData, fold: Fold) -> None:
        self._prepared, self._fold = prepared, fold
        self._rows = np.arange(len(prepared.y), dtype=np.int32) if fold.select_on_all else fold.train
        self._X, self._kept = prepared.X, None
        self.present, self._y = _recoded(prepared.y[fold.train])
        self._geneless = TrainingSet(
            np.zeros((len(self._y), 0)), self._y, len(self.present), [prepared.classes[code] for code in self.present]
        )
        if prepared.fits:
            fitted = prepared.preprocessing.fit(prepared.X[self._rows], prepared.y[self._rows], self.preprocessing_seed)
            self._X, self._kept = fitted.transform(prepared.X), fitted.kept
            self._places = np.zeros(self._kept.max() + 1, np.int32)
            self._places[self._kept] = np.arange(len(self._kept))
        self._training_data = (
            TrainingData(self._X, _recoded(prepared.y)[1])
            if fold.select_on_all
            else TrainingData(self._X, self._y, fold.train)
        )

    @property
    def preprocessing_seed(self) -> int:
        return self._seed("preprocessing", self._rows) if self._prepared.preprocessing.needs_seed else 0

    @property
    def kept(self) -> np.ndarray:
        """The dataset's column behind each preprocessed one."""
        return np.arange(self._X.shape[1]) if self._kept is None else self._kept

    def choose(self, selector: Setting[Selector], counts: Sequence[Any]) -> list[np.ndarray]:
        """One gene list for each count, best first, as column numbers of the dataset."""
        lists = self.seeded(selector, self._rows).choose_in(self._training_data, counts)
        return lists if self._kept is None else [renumbered(genes, self._kept) for genes in lists]

    def cut(self, genes: np.ndarray, wants_scaling: bool) -> FoldFeatures:
        """The genes in the order of their columns, as a scikit-learn pipeline passes them on."""
        columns = np.sort(genes if self._kept is None else self._places[genes]).astype(np.int32)
        scale = wants_scaling and self._prepared.scale
        training, *rest = cut(self._X, self._fold.train, self._fold.test, columns, scale)
        return FoldFeatures(self._geneless.with_genes(training), *rest)

    def seeded(self, setting: Setting[Role], rows: np.ndarray | None = None) -> Role:
        if not setting.method.needs_seed:
            return setting.method
        return setting.method.seeded(self._seed(setting.seed_key, self._fold.train if rows is None else rows))

    def _seed(self, method: Any, rows: np.ndarray) -> int:
        # From ids: never from a place in the grid, nor from values, which would let test rows reach the model.
        return seed_from(self._prepared.seed, method, self._prepared.samples[rows])


def _recoded(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The classes present, and codes that count only those."""
    present = np.bincount(y) > 0
    return np.flatnonzero(present), (np.cumsum(present) - 1)[y]
