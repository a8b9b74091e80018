"""Public datasets by name: two that ship with the package, others downloaded once, and any GEO series."""

from pathlib import Path
from typing import TYPE_CHECKING

from gridsearch.core.errors import InputError, unknown
from gridsearch.data.public import geo
from gridsearch.data.public.sets import SETS, PublicSet

if TYPE_CHECKING:
    from gridsearch.data.table import Table

__all__ = ["PublicSet", "catalogue", "fetch", "is_public"]


def catalogue() -> list[PublicSet]:
    """The named sets. Nothing is read or downloaded."""
    return list(SETS.values())


def is_public(name: str) -> bool:
    """Whether ``fetch`` knows this name or takes it for a GEO accession."""
    return name.strip().lower() in SETS or geo.accession(name) is not None


def fetch(name: str) -> "Table":
    """A named set or a GEO series, downloaded if it is neither bundled nor in the data folder."""
    from gridsearch.data.public import archive, download, studies

    if accession := geo.accession(name):
        path = geo.locate(accession)
        return archive.remembered(accession, download.sha256(path), lambda: _read(path))
    if not is_public(name):
        raise InputError(
            f"{unknown('public dataset', name, SETS)} A GEO series goes by its accession, as in GSE39582. "
            "For a file of your own, give its path as expression."
        )
    entry = SETS[name.strip().lower()]
    if entry.bundled:
        table = archive.load(Path(__file__).parent / "bundled" / f"{entry.name}.npz")
    else:
        paths = download.obtain(entry.name, entry.files)
        table = archive.remembered(entry.name, entry.files, lambda: studies.read(entry.name, paths))
    suggested = {"label": "label", "positive": entry.positive, "group": entry.group}
    table.defaults = {key: value for key, value in suggested.items() if value}
    return table


def _read(path: Path) -> "Table":
    from gridsearch.data.readers import read  # only a first load needs the readers

    return read(path)
