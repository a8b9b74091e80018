"""Users' own methods, in files beside the experiment."""

import inspect
import linecache
import sys
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from gridsearch.core.errors import InputError, unknown
from gridsearch.core.fingerprint import is_user_code
from gridsearch.core.keys import digest


class PluginLoader:
    """Turns ``methods.py:Name`` and ``methods.Name`` into what they name, running each file once."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._modules: dict[Path, ModuleType] = {}

    def resolve(self, value: Any) -> Any:
        """The value with every such name replaced, however deep in tables and lists."""
        if isinstance(value, Mapping):
            return {key: self.resolve(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.resolve(item) for item in value]
        if not isinstance(value, str):
            return value
        if ".py:" in value:
            file, _, name = value.rpartition(":")
            return self._member(self._folder / file, name)
        stem, _, name = value.replace(":", ".").partition(".")
        if stem.isidentifier() and name.isidentifier() and (self._folder / f"{stem}.py").is_file():
            return self._member(self._folder / f"{stem}.py", name)
        return value

    def _member(self, file: Path, name: str) -> Any:
        if file not in self._modules:
            self._modules[file] = _run(file)
        module = self._modules[file]
        if not callable(member := getattr(module, name, None)) and not hasattr(member, "get_params"):
            own = [key for key, item in vars(module).items() if callable(item) and inspect.getmodule(item) is module]
            raise unknown(f"class or function in {file.name}", name, own)
        return member


def _run(file: Path) -> ModuleType:
    """Run a file from its text: an import could serve what it held before an edit."""
    if not file.is_file():
        raise InputError(f"There is no file {file}. Its path is relative to the experiment file.")
    module = ModuleType(f"own_{file.stem}_{digest(str(file))}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    linecache.checkcache(str(file))
    _forget_neighbours()
    before = set(sys.modules)
    sys.path.insert(0, str(file.parent))
    try:
        exec(compile(file.read_bytes(), str(file), "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"Running {file} failed ({type(error).__name__}: {error}). Correct the file.") from None
    finally:
        sys.path.remove(str(file.parent))
        _NEIGHBOURS.update(name for name in set(sys.modules) - before if _lies_in(sys.modules[name], file.parent))
    return module


_NEIGHBOURS: set[str] = set()  # modules that such files imported from their own folder


def _forget_neighbours() -> None:
    while _NEIGHBOURS:
        sys.modules.pop(_NEIGHBOURS.pop(), None)


def _lies_in(module: ModuleType, folder: Path) -> bool:
    return is_user_code(module) and Path(getattr(module, "__file__", None) or "/").is_relative_to(folder)
