"""The base of selectors and classifiers: typed parameters, an identity for content keys, and seeding."""

import copy
import dataclasses
import importlib
import inspect
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, cast, dataclass_transform, get_type_hints

import numpy as np
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError
from sklearn.base import BaseEstimator

from gridsearch.core import lookup
from gridsearch.core.errors import InputError, invalid
from gridsearch.core.fingerprint import describe

Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32)] | None


@dataclass_transform(eq_default=False)
class Method(BaseEstimator):
    """A scikit-learn estimator whose parameters are annotated class attributes, as in a dataclass.

    The annotations are checked once, for experiment files and for ``fit`` alike. A method that draws random numbers
    has the parameter ``random_state: Seed = None``, which a sweep fills for each fold.
    """

    role: ClassVar[str]  # "selector" or "classifier"
    package: ClassVar[str]  # holds the built-ins of this role, one public module each
    adapter: ClassVar[str]  # the module whose ``adapt`` wraps third-party estimators for this role
    uses_metadata: ClassVar[tuple[str, ...]] = ()  # the fields of ``Metadata`` that a sweep hands it, under its key
    version: ClassVar[int] = 1  # raise it when results change, so that stored ones are not served
    is_baseline: ClassVar[bool] = False  # whether it is there only to be beaten, as one that ignores the labels
    citation: ClassVar[str] = ""  # for the report's methods paragraph
    cost: ClassVar[float] = 1.0  # rough milliseconds per call on 70 samples: sizes the first tasks

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "__init__" not in vars(cls) and inspect.get_annotations(cls):
            dataclasses.dataclass(cls, eq=False, repr=False)

    @classmethod
    def adapt(cls, given: Any) -> Self:
        """Wrap a third-party estimator or a function as a method of this role, or raise ``InputError``."""
        return importlib.import_module(cls.adapter).adapt(given)

    @classmethod
    def build(cls, given: Any) -> Self:
        """Make a checked method from anything that an experiment accepts under ``use``.

        Parameters
        ----------
        given : str, dict, class, function or estimator
            A dict holds one of the others as ``use``, and parameters.

        Returns
        -------
        Method
            A method of this role; a third-party estimator is wrapped in an adapter.

        Raises
        ------
        InputError
            If the method or a parameter is unknown, or a value is invalid.
        """
        parameters = dict(given) if isinstance(given, Mapping) else {"use": given}
        if "use" not in parameters:
            example = lookup.built_in_names(cls.package)[0]
            raise InputError(f'Say which {cls.role} this is, as in {{ use = "{example}" }}.')
        made = lookup.instantiate(cls.resolve_name(parameters.pop("use")), parameters)
        has_role = isinstance(made, Method) and made.role == cls.role
        return (made if has_role else cls.adapt(made)).checked()

    @classmethod
    def resolve_name(cls, use: Any) -> Any:
        """The class of the built-in method that ``use`` names; anything but a short name is returned as it is."""
        if isinstance(use, str) and "." not in use:
            return lookup.built_in(cls.package, lookup.built_in_name(cls.role, cls.package, use))
        return use

    def checked(self) -> Self:
        """A copy whose parameters have their declared types. Raises ``InputError`` where one cannot."""
        twin = copy.copy(self)
        for name, checker in _checkers(cast(type, type(self))).items():
            value = getattr(self, name)
            plain = value.item() if isinstance(value, np.generic) else value
            try:
                setattr(twin, name, checker.validate_python(plain))
            except ValidationError as error:
                raise invalid(name, value, error.errors()) from None
        return twin

    def in_folder(self, folder: Path) -> Self:
        """This method with any files that it names read, taking their paths as relative to ``folder``."""
        return self

    def parameters(self) -> dict[str, Any]:
        """Everything that shapes a result, bar a selector's count. Methods made of others return those built."""
        return {name: value for name, value in self.get_params(deep=False).items() if name != "n_genes"}

    def identity(self) -> Any:
        """JSON that changes whenever the results could."""
        return describe([type(self), self.version, self.parameters()])

    @property
    def needs_seed(self) -> bool:
        """Whether the method draws random numbers that no seed fixes yet."""
        return getattr(self, "random_state", 0) is None

    def seeded(self, seed: int) -> Self:
        """This method with its randomness fixed, unless the user has fixed it."""
        if not self.needs_seed:
            return self
        twin = copy.copy(self)
        twin.random_state = seed
        return twin


@cache
def _checkers(method: type) -> dict[str, TypeAdapter]:
    if not dataclasses.is_dataclass(method):
        return {}
    hints = get_type_hints(method, include_extras=True)
    config = ConfigDict(arbitrary_types_allowed=True)
    accepted = inspect.signature(method).parameters
    return {name: TypeAdapter(hints[name], config=config) for name in accepted if name in hints}
