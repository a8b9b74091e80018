"""Random hold-out sets."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from gridsearch.validation import splits
from gridsearch.validation.base import Repeats, Scheme, repeated
from gridsearch.validation.splits import Fold, Groups

if TYPE_CHECKING:
    from gridsearch.data.dataset import Dataset


class Holdout(Scheme):
    """A stratified share of the samples is held out, repeated with new draws.

    The share is of groups, rounded up.
    """

    name = "holdout"
    test_size: Annotated[float, Field(gt=0, lt=1)] = 0.33
    repeats: Repeats = 1

    def describe(self) -> str:
        return f"a stratified hold-out of {self.test_size:.0%} of the samples{repeated(self.repeats)}"

    def draw(self, data: "Dataset", groups: Groups, seed: Any) -> Iterator[Fold]:
        n_tested = math.ceil(round(self.test_size * groups.count, 9))
        for repeat in range(self.repeats):
            is_tested = splits.hold_out(groups, n_tested, splits.generator(seed, "holdout", repeat))
            yield splits.split_off(is_tested, repeat)
