"""Series matrix files from GEO, by accession. GEO regenerates them, so they have no fixed checksum."""

import gzip
import re
import zlib
from collections.abc import Iterable
from http import HTTPStatus
from pathlib import Path

from gridsearch.core.errors import InputError
from gridsearch.core.text import listing
from gridsearch.data.public.download import TIMEOUTS, DownloadError, by_hand, data_folder, download

SERIES = "https://ftp.ncbi.nlm.nih.gov/geo/series"
ENDING = "_series_matrix.txt"


def accession(name: str) -> str | None:
    """``GSE14520`` or ``GSE14520-GPL571`` from such a name in any case, or from ArrayExpress's ``E-GEOD-14520``."""
    found = re.fullmatch(r"(?:GSE|E-GEOD-)([0-9]{1,9})(?:[-_](GPL[0-9]{1,9}))?", name.strip().upper())
    if found is None:
        return None
    series, platform = found.groups()
    return f"GSE{series}-{platform}" if platform else f"GSE{series}"


def address(accession: str) -> str:
    series = accession.partition("-")[0]
    return f"{SERIES}/GSE{series[3:-3]}nnn/{series}/matrix/{accession}{ENDING}.gz"


def locate(accession: str) -> Path:
    """The series' file in the data folder, downloaded if it is not there."""
    folder = data_folder()
    series = accession.partition("-")[0]
    url = address(accession)
    present = {path.name: path for path in folder.glob(f"{series}*{ENDING}*")}
    for name in (f"{accession}{ENDING}.gz", f"{accession}{ENDING}"):  # some browsers unpack what they download
        if name in present:
            return present[name]
    if accession == series and (parts := _parts(series, " ".join(present))):
        raise _choose(accession, parts)
    try:
        return download(url, folder, None, _check_gzip)
    except DownloadError as error:
        if error.status != HTTPStatus.NOT_FOUND:
            more = f'A series on several platforms has a file for each, and is named like "{series}-GPL570".'
            raise by_hand(accession, error, [url], more if accession == series else "") from None
    if parts := _parts(series, _index(url.rpartition("/")[0]), whole=True):
        raise _choose(accession, parts)
    raise InputError(f"GEO has no series matrix for {accession} at {url}. Check the accession, and that it is public.")


def _parts(series: str, text: str, whole: bool = False) -> list[str]:
    """The accessions of this series' files that are named in ``text``."""
    return sorted(set(re.findall(rf"\b({series}(?:-GPL[0-9]+){'?' if whole else ''}){ENDING}", text)))


def _choose(accession: str, parts: Iterable[str]) -> InputError:
    choices = listing(f'use = "{part}"' for part in parts)
    return InputError(
        f"GEO has no single file for {accession}: it keeps one for each platform. Choose from: {choices}."
    )


def _index(url: str) -> str:
    import requests

    try:
        return requests.get(f"{url}/", timeout=TIMEOUTS).text
    except requests.RequestException:
        return ""


def _check_gzip(path: str) -> None:
    """gzip's own checksum stands in for a published one, so that a proxy's login page is never kept as the series."""
    try:
        with gzip.open(path) as file:
            if not file.read(1):
                raise EOFError
            while file.read(2**20):
                pass
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise DownloadError("what arrived is cut short or is not a gzip file") from None
