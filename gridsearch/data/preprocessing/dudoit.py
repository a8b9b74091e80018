"""The usual treatment of raw Affymetrix intensities (Dudoit, Fridlyand and Speed 2002)."""

from typing import Annotated

from pydantic import Field

from gridsearch.data.preprocessing.base import NonNegative, Number, Step
from gridsearch.data.preprocessing.filters import RangeFilter
from gridsearch.data.preprocessing.per_sample import Clip, Log10, StandardiseSamples


class Dudoit(Step):
    """clip, range_filter, log10 and standardise_samples, for raw Affymetrix intensities (Dudoit 2002).

    On ``golub`` it keeps 3,051 genes when fitted on the 38 training samples, and 3,571 on all 72.
    """

    name = "dudoit"
    low: Annotated[Number, Field(gt=0)] = 100.0
    high: Number = 16000.0
    ratio: Annotated[Number, Field(ge=1)] = 5.0
    difference: NonNegative = 500.0

    def parts(self) -> list[Step]:
        clip = Clip.parse({"low": self.low, "high": self.high})
        return [clip, RangeFilter(ratio=self.ratio, difference=self.difference), Log10(), StandardiseSamples()]
