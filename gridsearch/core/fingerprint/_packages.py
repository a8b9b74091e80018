"""Tell the user's code from installed libraries, and name a library's release."""

import hashlib
import sys
import sysconfig
from functools import cache, lru_cache
from importlib.machinery import ModuleSpec
from importlib.metadata import Distribution, distributions
from pathlib import Path
from types import ModuleType

from gridsearch.core.keys import digest
from gridsearch.core.user_modules import is_loaded_from_file

_INSTALL_FOLDERS = {"site-packages", "dist-packages"}
_KNOWN_BY_RELEASE = {"numpy", "pandas", "scipy", "sklearn", *sys.stdlib_module_names}


def is_user_code(module: ModuleType | None) -> bool:
    """Whether this is the user's code: a script, a notebook, a loose file or an editable install."""
    if module is None or module.__name__ == "__main__" or is_loaded_from_file(module):
        return True
    package = module.__name__.partition(".")[0]
    if package == "gridsearch":
        return False
    location = vars(module).get("__file__") or next(iter(vars(module).get("__path__", ())), None)
    if location is not None:
        return not _is_installed(module.__name__, location)
    parent = sys.modules.get(package, module)
    if parent is not module:
        return is_user_code(parent)
    return module.__spec__ is None and package not in sys.stdlib_module_names  # made with types.ModuleType


def is_user_spec(spec: ModuleSpec) -> bool:
    """``is_user_code`` for a top-level module that need not be imported."""
    location = spec.origin if spec.has_location else next(iter(spec.submodule_search_locations or ()), None)
    return spec.name != "gridsearch" and location is not None and not _is_installed(spec.name, location)


def release_of(package: str) -> str:
    """A library's major and minor version, and a digest of its files where the version does not vouch for them."""
    module = sys.modules.get(package)
    version = str(getattr(module, "__version__", ""))
    release = ".".join(version.split(".")[:2])
    file = getattr(module, "__file__", None)
    if package in _KNOWN_BY_RELEASE or file is None:
        return release
    return release + _build_of(package, file, bool(version))


def file_digest(path: Path) -> str:
    """A digest of a file's content."""
    status = path.stat()
    return _content_digest(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(maxsize=256)
def _content_digest(path: Path, _status: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def _is_installed(name: str, location: str) -> bool:
    path = Path(location)
    if _INSTALL_FOLDERS & set(path.parts) or path.is_relative_to(sysconfig.get_path("stdlib")):
        return True
    return _distribution_of(name, path) is not None


@cache
def _build_of(package: str, file: str, has_version: bool) -> str:
    """Tells apart installs of one version of a package that may be the user's; empty for an ordinary library."""
    path = Path(file)
    distribution = _distribution_of(package, path)
    if distribution is None:
        return "" if has_version or not path.is_file() else f"+{file_digest(path)}"
    is_local = distribution.read_text("direct_url.json") and "conda" not in (distribution.read_text("INSTALLER") or "")
    is_plugin = any(requirement.startswith("gridsearch") for requirement in distribution.requires or ())
    if not is_local and not is_plugin:
        return "" if has_version else f"+{distribution.version}"
    listed = [item for item in distribution.files or () if item.hash and item.parts[0] != ".."]
    paths = [Path(item.locate()) for item in sorted(listed) if not item.parts[0].endswith(".dist-info")]
    return f"+{digest([file_digest(path) for path in paths if path.is_file()])}"


def _distribution_of(name: str, path: Path) -> Distribution | None:
    """The distribution whose record lists this module's file. That of an editable install lists no module."""
    depth = name.count(".") + (1 if path.stem == "__init__" else 0)
    if depth >= len(path.parents):
        return None
    root = path.parents[depth]
    entry = f"\n{path.relative_to(root).as_posix()}{'/' if path.is_dir() else ','}"
    return next((distribution for distribution, record in _records(root) if entry in record), None)


@lru_cache(maxsize=16)
def _records(root: Path) -> list[tuple[Distribution, str]]:
    return [(found, "\n" + (found.read_text("RECORD") or "")) for found in distributions(path=[str(root)])]
