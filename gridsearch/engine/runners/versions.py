"""What a worker must have in common with the driver, if its results are to be stored under the same keys."""

import hashlib
import platform
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path

import gridsearch

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "pandas", "pyarrow")
_CODE = "gridsearch code"


class VersionMismatch(Exception):
    """A worker cannot do this driver's tasks. The text follows the worker's name."""


def release(version: str) -> str:
    """Patch releases do not count, as in content keys."""
    return ".".join(version.split(".")[:2])


def versions() -> dict[str, str | None]:
    root, code = Path(gridsearch.__file__).parent, hashlib.sha256()
    for file in sorted(root.rglob("*.py"), key=Path.as_posix):  # two checkouts can differ under one version number
        code.update(file.read_text(encoding="utf-8").encode())
    libraries = {name: (found := _installed(name)) and release(found) for name in _LIBRARIES}
    python = release(platform.python_version())
    return {"gridsearch": _installed("gridsearch"), "Python": python, **libraries, _CODE: code.hexdigest()[:12]}


def refuse_different(wanted: Mapping[str, str | None], found: Mapping[str, str | None]) -> None:
    for name, version in wanted.items():
        if (other := found.get(name)) != version:
            has = f"no {name}" if other is None else f"{name} {other}"
            raise VersionMismatch(f"has {has}, but this driver has {name} {version}".rstrip() + ".")


def _installed(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None
