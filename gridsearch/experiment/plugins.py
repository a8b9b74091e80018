"""Users' own methods, in files beside the experiment."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from gridsearch.core.errors import unknown
from gridsearch.core.fingerprint import is_user_code
from gridsearch.core.user_modules import forget_neighbours, run_file


class PluginLoader:
    """Turns ``methods.py:Name`` and ``methods.Name`` into what they name, running each file once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._modules: dict[Path, ModuleType] = {}
        self._last_folder: Path | None = None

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
            return self._member(self.folder / file, name)
        stem, _, name = value.replace(":", ".").partition(".")
        if stem.isidentifier() and name.isidentifier() and (self.folder / f"{stem}.py").is_file():
            return self._member(self.folder / f"{stem}.py", name)
        return value

    def _member(self, file: Path, name: str) -> Any:
        module = self._module(file)
        member = getattr(module, name, None)
        if not callable(member) and not hasattr(member, "get_params"):
            defined = [
                key for key, item in vars(module).items() if callable(item) and inspect.getmodule(item) is module
            ]
            raise unknown(f"class or function in {file.name}", name, defined)
        return member

    def _module(self, file: Path) -> ModuleType:
        if file not in self._modules:
            if file.parent != self._last_folder:  # files in one folder share their neighbours
                forget_neighbours()
                self._last_folder = file.parent
            self._modules[file] = run_file(file, is_user_code)
        return self._modules[file]
