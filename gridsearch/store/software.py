"""Which versions computed the results under a content key: a small JSON file for each set of versions."""

import json
import platform
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version

from gridsearch.core.files import replacing
from gridsearch.core.keys import digest
from gridsearch.store.shards import Store

Versions = dict[str, str]
UNKNOWN: Versions = {}  # stands for results that came without a record
_PACKAGES = ("numpy", "scipy", "scikit-learn", "numba", "dask")


@cache
def current() -> Versions:
    """The versions in this process."""
    libraries = {name: version(name) for name in _PACKAGES}
    return {"gridsearch": version("gridsearch"), "Python": platform.python_version(), **libraries}


def record(store: Store, key: str, has_results: bool) -> None:
    """Note that this process adds results under ``key``, which may already hold some."""
    records = [current()]
    if has_results and not _read(store, key):
        records.append(UNKNOWN)
    for versions in records:
        path = store.folder / key / f"software-{digest(versions)}.json"
        if not path.exists():
            with replacing(path) as draft:
                draft.write_text(json.dumps(versions), "utf-8")


def recorded(store: Store, keys: Iterable[str]) -> list[Versions]:
    """The distinct sets of versions behind these keys."""
    records = [versions for key in sorted(keys) for versions in _read(store, key) or [UNKNOWN]]
    return [versions for number, versions in enumerate(records) if versions not in records[:number]]


def _read(store: Store, key: str) -> list[Versions]:
    records = []
    for path in sorted((store.folder / key).glob("software-*.json")):
        try:
            records.append(json.loads(path.read_bytes()))
        except ValueError:  # cut short by a power failure
            records.append(UNKNOWN)
    return records
