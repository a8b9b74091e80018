"""Files in the data folder: found there, or downloaded into it once."""

import hashlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from gridsearch.core.errors import InputError
from gridsearch.data.public.sets import File

TIMEOUTS = (4, 30)  # seconds to connect, so that a lack of network shows at once, and to wait for more bytes


class DownloadError(Exception):
    """Why a file did not arrive, in a few words, with the server's ``status`` if it answered."""

    def __init__(self, reason: str, status: int | None = None) -> None:
        super().__init__(reason)
        self.status = status


def cache_folder() -> Path:
    import platformdirs

    return platformdirs.user_cache_path("gridsearch")


def data_folder() -> Path:
    named = os.environ.get("GRIDSEARCH_DATA")
    return Path(os.path.expanduser(named)).absolute() if named else cache_folder()  # noqa: PTH111 (Path's can raise)


def sha256(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {path} ({error.strerror}): make it a file that you may read.") from None


def obtain(name: str, files: Sequence[File]) -> list[Path]:
    """The checked files of a named set."""
    folder = data_folder()
    missing = [file for file in files if not os.path.exists(folder / file.name)]  # noqa: PTH110 (Path's can raise)
    for file in files:
        # Never replaced, as pooch would: a file called actual.csv may well be the user's own.
        if file not in missing and sha256(folder / file.name) != file.sha256:
            raise InputError(
                f"{folder / file.name} is not the published file of '{name}': its checksum differs, as after saving "
                f"it from a spreadsheet. Move it away, or replace it with {file.url}"
            )
    for done, file in enumerate(missing):
        try:
            download(file.url, folder, file.sha256)
        except DownloadError as error:
            raise by_hand(name, error, [file.url for file in missing[done:]]) from None
    return [folder / file.name for file in files]


def by_hand(name: str, error: DownloadError, urls: Sequence[str], more: str = "") -> InputError:
    """The error that says which files to put where."""
    files = "this file" if len(urls) == 1 else "these files"
    lines = [
        f"Cannot download '{name}': {error}. Put {files} into {data_folder()}, or into another folder that you name "
        "in GRIDSEARCH_DATA:",
        *(f"  {url}" for url in urls),
        more,
    ]
    return InputError("\n".join(filter(None, lines)))


def download(url: str, folder: Path, checksum: str | None, check: Callable[[str], None] | None = None) -> Path:
    """Download under the file's own name, which appears only once it is whole and has passed its checks."""
    import pooch
    import requests

    def transfer(url: str, partial: str, registry: Any) -> None:
        pooch.HTTPDownloader(chunk_size=2**20, timeout=TIMEOUTS)(url, partial, registry)
        if check:
            check(partial)

    name = url.rpartition("/")[2]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        return Path(pooch.Pooch(folder, "", {name: checksum}, {name: url}).fetch(name, downloader=transfer))
    except requests.HTTPError as error:
        status = getattr(error.response, "status_code", None)
        raise DownloadError(f"the server answered {status}", status) from None
    except requests.RequestException:
        raise DownloadError("the server cannot be reached, or the connection broke") from None
    except OSError as error:
        raise DownloadError(f"{folder} cannot be written ({error.strerror or 'no permission'})") from None
    except ValueError:
        raise DownloadError("what arrived is not the published file (its checksum differs)") from None
