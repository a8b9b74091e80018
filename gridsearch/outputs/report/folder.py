"""The report's files. A list of those that we wrote lets stale ones go while the user's own stay."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from gridsearch.core.csv import write_csv
from gridsearch.core.errors import RunError
from gridsearch.core.files import replacing

PAGE, FIGURES = "report.html", "figures"
_LIST = ".written"
_OURS = re.compile(r"\w[\w-]*\.(svg|csv)")


def stems(datasets: Iterable[str]) -> dict[str, str]:
    """For each dataset a start of file names that is safe, and its own even where letter case does not count."""
    found: dict[str, str] = {}
    for name in datasets:
        stem = plain = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")[:60] or "dataset"
        taken, number = {other.lower() for other in found.values()}, 1
        while stem.lower() in taken:
            stem = f"{plain}_{(number := number + 1)}"
        found[name] = stem
    return found


def is_stamped(folder: Path, results_digest: str) -> bool:
    with (folder / PAGE).open("rb") as page:
        return f'<meta name="results" content="{results_digest}">'.encode() in page.read(500)


def is_whole(folder: Path) -> bool:
    files = [folder / PAGE, folder / FIGURES / _LIST, *(folder / FIGURES / name for name in _written(folder))]
    return all(file.is_file() for file in files)


def write(folder: Path, page: str, files: Mapping[str, bytes | pd.DataFrame]) -> None:
    """Stopped at any point, this leaves a report that is not current, and a list with every file of ours."""
    figures, stale = folder / FIGURES, _written(folder) - files.keys()
    try:
        _put(figures / _LIST, "\n".join([*files, *stale, "unfinished.svg"]).encode())
        for name in stale:
            (figures / name).unlink(missing_ok=True)
        for name, content in files.items():
            if isinstance(content, bytes):
                _put(figures / name, content)
            else:
                write_csv(content, figures / name)
        _put(folder / PAGE, page.encode())
        _put(figures / _LIST, "\n".join(files).encode())
    except OSError as error:
        raise RunError(
            f"Cannot write the report in {folder} ({error}). The results are safe: "
            "close or move what is in the way, then use `gridsearch report`."
        ) from None


def _written(folder: Path) -> set[str]:
    listed = folder / FIGURES / _LIST
    names = listed.read_text("ascii", "replace").split() if listed.is_file() else []
    return set(filter(_OURS.fullmatch, names))


def _put(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)
