"""From what a user writes under ``preprocess`` to steps."""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from gridsearch.core.errors import InputError, unknown
from gridsearch.core.schema import located
from gridsearch.data.preprocessing.base import Number, Step
from gridsearch.data.preprocessing.filters import ExpressionFilter, NonNegative, RangeFilter, VarianceFilter
from gridsearch.data.preprocessing.imputation import Impute
from gridsearch.data.preprocessing.outside import Outside
from gridsearch.data.preprocessing.per_sample import Clip, Log2, Log10, LogCPM, StandardiseSamples
from gridsearch.data.preprocessing.quantile import Quantile


class Dudoit(Step):
    """clip, range_filter, log10 and standardise_samples, for raw Affymetrix intensities (Dudoit 2002)."""

    name = "dudoit"
    low: Annotated[Number, Field(gt=0)] = 100.0
    high: Number = 16000.0
    ratio: Annotated[Number, Field(ge=1)] = 5.0
    difference: NonNegative = 500.0

    def parts(self) -> list[Step]:
        clip = Clip.parse({"low": self.low, "high": self.high})
        return [clip, RangeFilter(ratio=self.ratio, difference=self.difference), Log10(), StandardiseSamples()]


PER_SAMPLE: list[type[Step]] = [Log2, Log10, Clip, LogCPM, StandardiseSamples]
FITTED: list[type[Step]] = [Impute, VarianceFilter, ExpressionFilter, RangeFilter, Quantile, Dudoit]
STEPS = {step.name: step for step in PER_SAMPLE + FITTED}


class StepInfo(NamedTuple):
    """A built-in step: its parameters with their defaults, a one-line summary, and whether each fold fits it."""

    name: str
    parameters: dict[str, Any]
    summary: str
    fitted: bool


def list_steps() -> list[StepInfo]:
    return [
        StepInfo(name, {key: f.default for key, f in step.model_fields.items()}, step.__doc__ or "", step in FITTED)
        for name, step in STEPS.items()
    ]


def parse_step(given: Any) -> Step:
    """A step from a name, a table with ``use``, a dotted class name or a transformer."""
    parameters = dict(given) if isinstance(given, Mapping) else {"use": given}
    if "use" not in parameters:
        raise InputError(f'Say which step {given!r:.80} is, as in {{ use = "clip", low = 1 }}.')
    use = parameters.pop("use")
    if not (isinstance(use, str) or callable(use) or hasattr(use, "get_params")):
        raise InputError(
            f'{use!r:.80} is not a step. Give a name or a table, as in [{{ use = "clip", low = 1 }}, "log2"].'
        )
    if not isinstance(use, str) or "." in use:
        return Outside.build(use, parameters)
    name = use.strip().lower().replace("-", "_").replace("standardize", "standardise")
    if name not in STEPS:
        raise unknown("preprocessing step", use, STEPS)
    with located(name):
        for key in parameters.keys() - STEPS[name].model_fields.keys():
            raise unknown("parameter", key, STEPS[name].model_fields)
        step = STEPS[name].parse(parameters)
        parts_of(step)  # a preset's parts check their own parameters
    return step


def parts_of(step: Step) -> list[Step]:
    return step.parts() if isinstance(step, Dudoit) else [step]
