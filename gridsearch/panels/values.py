"""Models as JSON values, and back. What JSON has no word for is a table whose key ``$`` says what it is.

Nothing is imported or called because a file names it: a name only picks among built-in classifiers, the types that
skops vouches for, and what the user has named as trusted.
"""

import base64
import hashlib
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np

from gridsearch.classification._third_party import SklearnAdapter
from gridsearch.classification.base import Classifier
from gridsearch.core.errors import InputError
from gridsearch.core.estimators import is_built_in
from gridsearch.core.lookup import built_in, built_in_names
from gridsearch.core.user_modules import aliased
from gridsearch.experiment.plugins import PluginLoader
from gridsearch.panels.trees import Forest

_TYPES = {np.dtype(code).name: np.dtype(code) for code in "?bhilqBHILQefd"}
_MAX_LISTED_VALUES = 1000  # larger arrays are packed
_TREES = ("DecisionTreeClassifier", "ExtraTreeClassifier", "RandomForestClassifier", "ExtraTreesClassifier")
_GAUSSIANS = ("classes_", "class_prior_", "theta_", "var_")
_USER_MODULE = r"own_[^.]+_[0-9a-f]{16}"  # a user's file runs under a name that depends on where it lies


class Encoder:
    """``to_trust`` gathers the names that a reader will have to trust, each with what it stands for here.

    Where ``arrays`` is given, large arrays are packed into it, each once however many models hold it.
    """

    def __init__(self, arrays: dict[str, Any] | None = None) -> None:
        self._arrays = arrays
        self.to_trust: dict[str, Any] = {}

    def __call__(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not np.isfinite(value):
            return {"$": "number", "value": str(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if type(value) is np.ndarray and value.dtype.name in _TYPES:
            return self._array(value)
        if type(value) is list:
            return [self(item) for item in value]
        if type(value) is tuple:
            return {"$": "tuple", "items": self(list(value))}
        if type(value) is dict:
            return self._table(value)
        return self._classifier(value) if isinstance(value, Classifier) else self._estimator(value)

    def _array(self, array: np.ndarray) -> dict[str, Any]:
        if self._arrays is None or array.size <= _MAX_LISTED_VALUES:
            return _listed(array)
        packed = array.astype(array.dtype.newbyteorder("<")).tobytes()
        key = hashlib.sha256(packed).hexdigest()[:16]
        if key not in self._arrays:
            self._arrays[key] = base64.b64encode(packed).decode()
        return {"$": "packed", "type": array.dtype.name, "shape": list(array.shape), "key": key}

    def _table(self, table: dict[Any, Any]) -> dict[str, Any]:
        if all(isinstance(key, str) and key != "$" for key in table):
            return {key: self(item) for key, item in table.items()}
        return {"$": "table", "items": self([list(pair) for pair in table.items()])}

    def _classifier(self, classifier: Classifier) -> dict[str, Any]:
        kind = type(classifier)
        if kind is SklearnAdapter:
            return {"$": "outside", "estimator": self(classifier.estimator)}
        if is_built_in(kind):
            name = kind.__module__.rpartition(".")[2]
            return {"$": "classifier", "use": name, "parameters": self(classifier.parameters())}
        self.to_trust[kind.__name__] = kind
        return {"$": "own", "class": kind.__name__, "parameters": self(classifier.get_params(deep=False))}

    def _estimator(self, value: Any) -> dict[str, Any]:
        fitted = type(value).__module__.startswith("sklearn.") and hasattr(value, "classes_")
        if fitted and type(value).__name__ in _TREES:
            value = Forest.from_estimator(value)
        if isinstance(value, Forest):
            return {"$": "trees", "trees": self(value.trees)}
        if fitted and type(value).__name__ == "GaussianNB":
            return {"$": "gaussians", **{name: self(getattr(value, name)) for name in _GAUSSIANS}}
        import skops.io

        saved = skops.io.dumps(value)
        self.to_trust |= {name: name for name in skops.io.get_untrusted_types(data=saved)}
        return {"$": "skops", "type": type(value).__name__, "base64": base64.b64encode(saved).decode()}


class Decoder:
    """``trust`` holds dotted names of types, classes and functions, or those of a file as in ``methods.py:Name``."""

    def __init__(self, trust: Iterable[Any], arrays: Mapping[str, str] | None = None) -> None:
        self._arrays = arrays or {}
        self._unpacked: dict[str, bytearray] = {}
        loader = PluginLoader(Path.cwd())
        given = [trust] if isinstance(trust, str | type) else trust
        if not isinstance(given, Iterable):
            raise InputError(f"trust = {trust!r:.40} is not valid: list the names or classes that you trust.")
        items = [loader.resolve(item) if isinstance(item, str) and ".py:" in item else item for item in given]
        self._names = {item for item in items if isinstance(item, str)}
        self._code = {item.__name__: item for item in items if hasattr(item, "__name__")}
        self.untrusted: dict[str, None] = {}

    def __call__(self, value: Any) -> Any:
        """What cannot be trusted is left out and listed in ``untrusted``, so that one message names it all."""
        if isinstance(value, list):
            return [self(item) for item in value]
        if not isinstance(value, dict):
            return value
        if value.get("$") is None:
            return {key: self(item) for key, item in value.items()}
        readers = {
            "number": lambda: float(value["value"]),
            "array": lambda: np.array(value["values"], _TYPES[value["type"]]).reshape(value["shape"]),
            "packed": lambda: self._packed(value),
            "tuple": lambda: tuple(self(value["items"])),
            "table": lambda: dict(self(value["items"])),
            "trees": lambda: Forest(self(value["trees"])),
            "gaussians": lambda: self._gaussians(value),
            "skops": lambda: self._skops(base64.b64decode(value["base64"], validate=True)),
            "outside": lambda: SklearnAdapter(self(value["estimator"])),
            "classifier": lambda: self._built_in(value["use"], self(value["parameters"])),
            "own": lambda: self._user_classifier(value["class"], self(value["parameters"])),
        }
        if value["$"] not in readers:
            raise ValueError(f"it holds an unknown kind of value, {value['$']!r:.40}")
        return readers[value["$"]]()

    def _packed(self, value: Mapping[str, Any]) -> np.ndarray:
        key = value["key"]
        if key not in self._unpacked:
            self._unpacked[key] = bytearray(base64.b64decode(self._arrays[key], validate=True))
        kind = _TYPES[value["type"]]
        array = np.frombuffer(self._unpacked[key], kind.newbyteorder("<"))
        return array.astype(kind, copy=False).reshape(value["shape"])

    def _gaussians(self, value: Mapping[str, Any]) -> Any:
        from sklearn.naive_bayes import GaussianNB

        fitted = GaussianNB()
        vars(fitted).update({name: self(value[name]) for name in _GAUSSIANS})
        return fitted

    def _built_in(self, name: str, parameters: dict[str, Any]) -> Classifier | None:
        if name not in built_in_names(Classifier.package):
            raise ValueError(f"this release has no classifier {name!r:.40}")
        if self.untrusted:
            return None
        kind = built_in(Classifier.package, name)
        classifier = kind(**parameters)
        for key, hint in get_type_hints(kind).items():  # an ensemble would import a member that is given by name
            if hint is Any and not all(isinstance(member, Classifier) for member in getattr(classifier, key)):
                raise ValueError(f"{key} holds something other than classifiers")
        return classifier.checked()

    def _user_classifier(self, name: str, parameters: dict[str, Any]) -> Classifier | None:
        if name not in self._code:
            self.untrusted[f"FILE.py:{name}"] = None
        return None if self.untrusted else self._code[name](**parameters).checked()

    def _skops(self, saved: bytes) -> Any:
        import skops.io

        names = skops.io.get_untrusted_types(data=saved)
        aliases = {}
        for name in names:
            module, _, short = name.rpartition(".")
            code = self._code.get(short)
            if code is not None and re.fullmatch(_USER_MODULE, module):
                aliases[module] = sys.modules[code.__module__]
            elif name not in self._names and getattr(code, "__module__", None) != module:
                self.untrusted[how_to_trust(name)] = None
        if self.untrusted:
            return None
        with aliased(aliases):  # skops looks for a user's file under the name that it had where the panel was made
            return skops.io.loads(saved, trusted=names)


def _listed(array: np.ndarray) -> dict[str, Any]:
    finite = np.isfinite(array)
    plain = array if finite.all() else np.where(finite, array.astype(object), array.astype(str))
    return {"$": "array", "type": array.dtype.name, "shape": list(array.shape), "values": plain.tolist()}


def how_to_trust(name: str) -> str:
    """What a user passes as trusted for a type that a file names."""
    module, _, short = name.rpartition(".")
    return f"FILE.py:{short}" if not module or re.fullmatch(_USER_MODULE, module) else name
