"""Objects as bytes for another process: users' own code travels by value, and arrays are never copied whole."""

import functools
import inspect
import io
import pickle
import struct
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from importlib import import_module
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from gridsearch.core.errors import InputError
from gridsearch.core.fingerprint import is_user_code
from gridsearch.engine.runners.versions import VersionMismatch, refuse_different, release

_ALIGNMENT = 64
_CHUNK = 4_000_000
_Cached = type(functools.cache(len))
_is_own = functools.lru_cache(maxsize=1024)(is_user_code)
_pickling = threading.Lock()  # which modules go by value is one setting for all threads


def dumps(value: Any) -> bytes:
    return _dump(value, None)[0]


def pack(value: Any) -> Iterator[bytes]:
    """Chunks that ``unpack`` reads, end to end: the parts' sizes, the libraries needed, the pickle, its arrays."""
    buffers: list[pickle.PickleBuffer] = []
    body, libraries = _dump(value, buffers.append)
    parts: list[Any] = [pickle.dumps(libraries), body, *(buffer.raw() for buffer in buffers)]
    chunk = bytearray()
    for part in [struct.pack(f"<{len(parts) + 1}Q", len(parts), *map(len, parts)), *parts]:
        for start in range(0, len(part), _CHUNK):
            chunk += part[start : start + _CHUNK]
            if len(chunk) >= _CHUNK:
                yield bytes(chunk)
                chunk.clear()
        chunk += bytes(-len(part) % _ALIGNMENT)
    yield bytes(chunk)


def unpack(parcel: memoryview) -> Any:
    """The object, whose arrays are views of ``parcel``."""
    (count,) = struct.unpack_from("<Q", parcel)
    parts, start = [], 0
    for size in (8 * (count + 1), *struct.unpack_from(f"<{count}Q", parcel, 8)):
        parts.append(parcel[start : start + size])
        start += size + -size % _ALIGNMENT
    wanted = pickle.loads(parts[1])
    refuse_different(wanted, {name: _release_here(name) for name in wanted})
    try:
        return pickle.loads(parts[2], buffers=parts[3:])
    except Exception as error:
        raise VersionMismatch(f"cannot load the experiment's methods ({type(error).__name__}: {error}).") from None


def _release_here(package: str) -> str | None:
    try:
        return _release_of(import_module(package))
    except ImportError:
        return None


def _release_of(module: ModuleType | None) -> str:
    return release(str(getattr(module, "__version__", "")))


class _Pickler(cloudpickle.Pickler):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.undo = ExitStack()
        self.packages: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, (type, FunctionType, ModuleType, _Cached)):
            name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None) or ""
            module = sys.modules.get(name)
            if not _is_own(module):
                self.packages.add(name.partition(".")[0])
            elif isinstance(value, _Cached):  # which would go by name
                return _cached, (value.__wrapped__, value.cache_parameters())
            elif module and name not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                self.undo.callback(cloudpickle.unregister_pickle_by_value, module)
            if isinstance(value, type) and _is_own(module):
                self._evaluate_annotations(value)
        return super().reducer_override(value)

    def _evaluate_annotations(self, own: type) -> None:
        """A method's parameters are checked by them, and as text they would need the module, which stays here."""
        written = inspect.get_annotations(own)
        if any(isinstance(hint, str) for hint in written.values()):
            with suppress(Exception):  # names that only a type checker knows
                own.__annotations__ = inspect.get_annotations(own, eval_str=True)
                self.undo.callback(setattr, own, "__annotations__", written)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _dump(value: Any, out_of_band: Callable[[pickle.PickleBuffer], None] | None) -> tuple[bytes, dict[str, str]]:
    """The pickle, and the releases of the libraries that it names."""
    file = io.BytesIO()
    pickler = _Pickler(file, protocol=5, buffer_callback=out_of_band)
    try:
        with _pickling, pickler.undo:
            pickler.dump(value)
    except (pickle.PicklingError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"A method of yours cannot be sent to other processes ({error}). "
            "Make that object inside the function that uses it, or run on threads."
        ) from None
    libraries = pickler.packages - {"gridsearch", "cloudpickle", *sys.stdlib_module_names} if out_of_band else ()
    return file.getvalue(), {name: _release_of(sys.modules.get(name)) for name in libraries}
