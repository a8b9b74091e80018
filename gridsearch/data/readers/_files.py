"""The contents of a file."""

import faulthandler
import gzip
import importlib
import os
import signal
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Pipe
from pathlib import Path
from types import ModuleType
from typing import TypeVar

from gridsearch.core.errors import InputError
from gridsearch.data.limits import check_bytes

T = TypeVar("T")


def contents(path: Path) -> bytes:
    """The bytes of a plain or gzipped file, within the limit of size."""
    try:
        if not path.is_file():
            cause = "This is a folder or a device" if path.exists() else f"There is no such file in {path.parent}"
            raise InputError(f"{cause}. Give the path of a file, relative to the experiment file.")
        check_bytes(path.stat().st_size)
        with path.open("rb") as file:
            if not file.peek(2).startswith(b"\x1f\x8b"):
                return path.read_bytes()
            parts, size = [], 0
            with gzip.open(file) as unpacked:
                while part := unpacked.read(2**23):
                    check_bytes(size := size + len(part), file.tell())
                    parts.append(part)
            return b"".join(parts)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"The compressed file is damaged or cut short ({error}). Download it again.") from None
    except OSError as error:
        raise InputError(f"Cannot read it ({error.strerror}). Check its path and permissions.") from None


def as_text(data: bytes) -> bytes:
    """Valid UTF-8 with plain line ends. Other bytes are spelt out, so that names that differ in them still do."""
    if b"\0" in data:
        raise InputError(
            "This is not UTF-8 text, nor Excel, Parquet, MATLAB or h5ad, plain or gzipped. Save it as 'CSV UTF-8'."
        )
    data = data if data.isascii() else data.decode("utf-8-sig", errors="backslashreplace").encode()
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def extra(module: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise InputError(f"This format needs {module}: run pip install 'gridsearch[formats]'.") from None


@contextmanager
def wrap_reader_errors(kind: str) -> Iterator[None]:
    """Around a library's reader, which may raise anything on a broken file."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"Cannot read it as {kind} ({error!s:.200}). Save or download it again.") from None


def in_subprocess(kind: str, size: int, read: Callable[[], T]) -> T:
    """``read()`` in a fork, since one wrong byte in a file of this ``size`` can crash or hang compiled readers."""
    if not hasattr(os, "fork"):  # Windows
        with wrap_reader_errors(kind):
            return read()
    ours, theirs = Pipe(duplex=False)
    if (pid := os.fork()) == 0:
        try:
            faulthandler.disable()
            signal.signal(signal.SIGPROF, signal.SIG_DFL)
            signal.setitimer(signal.ITIMER_PROF, 5 + size / 1e5)  # CPU seconds: a busy machine does not count
            with wrap_reader_errors(kind):
                theirs.send(read())
        except InputError as error:
            theirs.send(InputError(str(error)))
        finally:
            os._exit(0)
    try:
        theirs.close()
        result = ours.recv()
    except (EOFError, OSError):
        raise InputError(f"Cannot read it as {kind}: it is damaged or too large. Save or download it again.") from None
    finally:
        ours.close()
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
    if isinstance(result, InputError):
        raise result
    return result
