"""Leave-one-out cross-validation."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from gridsearch.validation import splits
from gridsearch.validation.base import Scheme
from gridsearch.validation.splits import Fold, Groups

if TYPE_CHECKING:
    from gridsearch.data.dataset import Dataset


class LeaveOneOut(Scheme):
    """Each sample is tested alone, or with the rest of its group."""

    name = "leave_one_out"
    has_auc = False

    def describe(self) -> str:
        return "leave-one-out cross-validation"

    def draw(self, data: "Dataset", groups: Groups, seed: Any) -> Iterator[Fold]:
        return splits.each_part(groups.codes)
