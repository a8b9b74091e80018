"""The .632+ bootstrap."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from gridsearch.validation import splits
from gridsearch.validation.base import Repeats, Scheme
from gridsearch.validation.splits import Fold, Groups

if TYPE_CHECKING:
    from gridsearch.data.dataset import Dataset


class Bootstrap(Scheme):
    """The .632+ bootstrap, with genes selected anew in each resample.

    Efron and Tibshirani's rule blends the score on the samples that each resample leaves out with the score on the
    training samples, and caps the overfitting rate at 1. For metrics other than accuracy, one minus the metric stands
    for the error. ``Results.predictions`` holds the left-out predictions alone.
    """

    name = "bootstrap"
    repeats: Repeats = 100

    def describe(self) -> str:
        return f"the .632+ bootstrap with {self.repeats} resamples (Efron and Tibshirani 1997)"

    def draw(self, data: "Dataset", groups: Groups, seed: Any) -> Iterator[Fold]:
        rows = np.arange(len(data.y), dtype=np.int32)
        for repeat in range(self.repeats):
            times_drawn = splits.resample(groups, splits.generator(seed, "bootstrap", repeat))
            yield Fold(repeat, 0, np.repeat(rows, times_drawn), splits.rows_of(times_drawn == 0))
        yield Fold(0, 0, rows, rows, "apparent")
