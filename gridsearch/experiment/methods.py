"""From entries to settings: built methods, each with its content key."""

import inspect
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePath
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from gridsearch.core.errors import InputError
from gridsearch.core.estimators import is_built_in, is_estimator
from gridsearch.core.fingerprint import describe, key_salt
from gridsearch.core.keys import digest, number_from
from gridsearch.core.method import Method
from gridsearch.core.schema import as_word, located
from gridsearch.core.text import listing
from gridsearch.experiment.entries import Entry
from gridsearch.experiment.plugins import PluginLoader
from gridsearch.selection.base import Selector, TrainingData

Role = TypeVar("Role", bound=Method)

_ITEMS_SHOWN = 12  # of a parameter that is a list


@dataclass(frozen=True, eq=False)
class Setting(Generic[Role]):
    """One method with one value for each parameter."""

    label: str
    method: Role
    given: dict[str, Any]  # the parameters that the user set, as numbers and text
    key: int  # of its stored results
    seed_key: int  # the same as ``key``, unless that is drawn at random because the code cannot be fingerprinted
    code: str  # changes when the method's code does, whatever its parameters
    sets_count: bool = False  # the entry gave a third-party selector a count, which the grid must not replace

    @classmethod
    def from_method(cls, label: str, method: Role, seed: int, given: dict[str, Any], code: str = "") -> "Setting[Role]":
        """The setting with its keys."""
        identity = method.identity()
        seed_key = number_from(identity, seed if method.needs_seed else None)
        salt = key_salt(identity)
        return cls(label, method, given, number_from(seed_key, salt) if salt else seed_key, seed_key, code)

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """The given parameters, and the defaults of a built-in method."""
        defaults = self.method.get_params(deep=False) if is_built_in(self.method) else {}
        plain = {name: value for name, value in defaults.items() if isinstance(value, int | float | str)}
        plain.pop("n_genes", None)
        return plain | self.given


class AllGenes(Selector):
    """What ``gene_counts = "all"`` runs under."""

    cost: ClassVar[float] = 0.01

    def choose_in(self, training: TrainingData, counts: Any) -> list[np.ndarray]:
        return [np.arange(training.n_genes)]


def settings_of(entry: Entry, role: type[Role], seed: int, plugins: PluginLoader) -> list[Setting[Role]]:
    """Every distinct setting that an entry asks for."""
    with located(entry.where):
        use = role.resolve_name(plugins.resolve(entry.use))
        if role is Selector and "n_genes" in entry.parameters:
            raise InputError("The grid sets n_genes: write gene_counts = [...] instead.")
        settings: dict[int, Setting[Role]] = {}
        code = ""
        for parameters in entry.settings(getattr(use, "list_parameters", ())):
            method = role.build({**plugins.resolve(parameters), "use": use}).in_folder(plugins.folder)
            code = code or _code_of(use, method)
            count_parameter = getattr(method, "count_parameter", None)
            preset = {name: value for name, value in _changed_in(use).items() if name != count_parameter}
            setting = Setting.from_method(entry.label, method, seed, preset | _shown(parameters, method), code)
            settings.setdefault(setting.key, replace(setting, sets_count=count_parameter in setting.given))
        return _told_apart(list(settings.values()))


def _told_apart(settings: list[Setting[Role]]) -> list[Setting[Role]]:
    """Where 1 and 1.0 differ, as for ``max_features``, the latter is shown as the text "1.0"."""
    typed = {(name, value, type(value)) for setting in settings for name, value in setting.given.items()}
    for setting in settings:
        for name, value in setting.given.items():
            if isinstance(value, float) and (name, value, int) in typed:
                setting.given[name] = repr(value)
    return settings


def _code_of(use: Any, method: Method) -> str:
    if isinstance(use, str):
        return digest(use, method.version)
    code = type(use) if is_estimator(use) else getattr(use, "func", use)
    return digest(describe(code), method.version)


def _changed_in(use: Any) -> dict[str, Any]:
    """The parameters of an estimator object that are not at their defaults."""
    if not is_estimator(use):
        return {}
    defaults = {name: item.default for name, item in inspect.signature(type(use)).parameters.items()}
    values = {name: _plain(value) for name, value in use.get_params(deep=False).items() if name != "n_genes"}
    return {name: value for name, value in values.items() if name in defaults and value != _plain(defaults[name])}


def _shown(parameters: dict[str, Any], method: Method) -> dict[str, Any]:
    """Parameters under the method's spelling, and with its types where they are numbers or words."""
    held = method.parameters()
    spellings = {as_word(name): name for name in held}
    shown = {}
    for typed, value in parameters.items():
        name = typed if typed in held else spellings.get(as_word(typed), typed)
        shown[name] = _plain(held[name] if isinstance(held.get(name), int | float | str) else value)
    return shown


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    return value if isinstance(value, int | float | str) else as_text(value)


def as_text(value: Any) -> str:
    """A parameter's value for people to read: short, and the same in every process."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}={as_text(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple) and len(value) > _ITEMS_SHOWN:
        return f"[{listing(map(as_text, value), _ITEMS_SHOWN)}]"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(as_text, value)) + "]"
    if isinstance(value, bool | np.bool_) or value is None:
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.12g}"
    if isinstance(value, int | str | np.generic | PurePath):
        return str(value)
    return getattr(value, "__name__", type(value).__name__)
