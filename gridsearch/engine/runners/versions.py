"""What a worker must have in common with the driver, if its results are to be stored under the same keys."""

import hashlib
import platform
from collections.abc import Mapping
from importlib import import_module, metadata
from pathlib import Path

from gridsearch.core.errors import RunError

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "pandas", "pyarrow")


class VersionMismatch(Exception):
    """A worker cannot do this driver's tasks. The text follows the worker's name."""

    def about(self, worker: str) -> RunError:
        return RunError(f"{worker} {self} Install the same versions everywhere, restart it, and run again.")


def versions() -> dict[str, str | None]:
    code = hashlib.sha256()  # two checkouts can differ under one version number
    for file in sorted(Path(__file__).parents[2].rglob("*.py"), key=Path.as_posix):
        code.update(file.read_text(encoding="utf-8").encode())
    return {
        "gridsearch": _installed("gridsearch"),
        "Python": _release(platform.python_version()),
        **{name: _release(_installed(name) or "") for name in _LIBRARIES},
        "gridsearch code": code.hexdigest()[:12],
    }


def imported_release(package: str) -> str | None:
    try:
        return _release(str(getattr(import_module(package), "__version__", "")))
    except ImportError:
        return None


def check_same(wanted: Mapping[str, str | None], found: Mapping[str, str | None]) -> None:
    for name, version in wanted.items():
        if found.get(name) != version:
            has = f"{name} {found[name]}" if found.get(name) else f"no {name}"
            raise VersionMismatch(f"has {has}, but this driver has {name} {version}".rstrip() + ".")


def _release(version: str) -> str:
    """Patch releases do not count, as in content keys."""
    return ".".join(version.split(".")[:2])


def _installed(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None
