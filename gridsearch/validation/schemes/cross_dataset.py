"""Testing on an external cohort."""

from typing import TYPE_CHECKING

import numpy as np

from gridsearch.data.source import Name
from gridsearch.validation.given import TEST, TRAIN, GivenScheme, column_of

if TYPE_CHECKING:
    from gridsearch.data.dataset import Dataset


class CrossDataset(GivenScheme):
    """Train on the dataset `train` and test on the dataset `test`, with genes matched by id."""

    name = "cross_dataset"
    train: Name
    test: Name

    @property
    def training_dataset(self) -> str:
        return self.train

    @property
    def external_cohort(self) -> str:
        return self.test

    def describe(self) -> str:
        return f"training on {self.train} and testing on {self.test}"

    def has_test_set(self, data: "Dataset") -> bool:
        return True

    def parts(self, data: "Dataset") -> np.ndarray:
        """``data`` is the two datasets joined, with each sample's side in the column ``split``."""
        return np.where(column_of(data, "split") == "test", TEST, TRAIN)
