"""From what a user writes under ``preprocess`` to steps. A step is found by the ``name`` of its class."""

import importlib
import pkgutil
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from gridsearch.core.errors import InputError, unknown
from gridsearch.core.schema import located
from gridsearch.data.preprocessing.base import SampleStep, Step
from gridsearch.data.preprocessing.third_party import SklearnAdapter


class StepInfo(NamedTuple):
    """A built-in step: its parameters with their defaults, its docstring, and whether each fold fits it."""

    name: str
    parameters: dict[str, Any]
    description: str
    fitted: bool


@cache
def step_classes() -> dict[str, type[Step]]:
    """Every step and fitted step in this package's public modules, by name."""
    found = {}
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        if module.name.startswith("_"):
            continue
        for value in vars(importlib.import_module(f"{__package__}.{module.name}")).values():
            if isinstance(value, type) and issubclass(value, Step) and "name" in vars(value):
                found[value.name] = value
    return found


def listed_steps() -> dict[str, type[Step]]:
    """The steps that users can name, those that learn nothing first."""
    listed = [step for step in step_classes().values() if step.is_listed]
    return {step.name: step for step in sorted(listed, key=lambda step: (not issubclass(step, SampleStep), step.name))}


def list_steps() -> list[StepInfo]:
    """The built-in steps, as ``gridsearch methods`` shows them."""
    infos = []
    for name, step in listed_steps().items():
        defaults = {key: field.default for key, field in step.model_fields.items()}
        infos.append(StepInfo(name, defaults, step.__doc__ or "", not issubclass(step, SampleStep)))
    return infos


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
        return SklearnAdapter.build(use, parameters)
    name = use.strip().lower().replace("-", "_").replace("standardize", "standardise")
    steps = listed_steps()
    if name not in steps:
        raise unknown("preprocessing step", use, steps)
    with located(name):
        for key in parameters.keys() - steps[name].model_fields.keys():
            raise unknown("parameter", key, steps[name].model_fields)
        step = steps[name].parse(parameters)
        step.parts()  # a preset's parts check their own parameters
    return step
