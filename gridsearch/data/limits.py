"""How large a dataset may be."""

from contextlib import suppress
from pathlib import Path

import psutil

from gridsearch.core.errors import InputError

MAX_SAMPLES = 100_000
MAX_GENES = 2_000_000
MAX_VALUES = 1_000_000_000
MAX_BYTES = 8 * 2**30
MAX_PACKING = 300  # even sparse counts shrink less than this
BYTES_PER_VALUE = 32  # at the peak of loading: the cell's text and kind, its number, and the number's copy in X
COPIES_OF_FILE = 4
_BYTES_AT_ANY_PACKING = 2**26
_BYTES_THAT_ALWAYS_FIT = 2**24  # below these two, the free memory is not looked up
_VALUES_THAT_ALWAYS_FIT = 2**21
_GB = 2**30


def free_memory() -> int:
    free = int(psutil.virtual_memory().available)
    with suppress(OSError, ValueError):  # a container may be allowed less than the machine has
        free = min(free, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return free


def check_bytes(size: int, packed: int | None = None) -> None:
    """Refuse a file whose contents are, or have reached, ``size`` bytes, from ``packed`` if it is compressed."""
    if packed is not None and size > max(_BYTES_AT_ANY_PACKING, MAX_PACKING * packed):
        raise InputError(
            f"Its contents pass the limit of {MAX_PACKING} times its compressed size, as no real table's do. "
            "If it is one, give it uncompressed."
        )
    if size <= _BYTES_THAT_ALWAYS_FIT:
        return
    most = min(MAX_BYTES, free_memory() // COPIES_OF_FILE)
    if size > most:
        raise InputError(
            f"Its contents pass the limit of {most / _GB:.1f} GB (the lesser of {MAX_BYTES / _GB:.0f} GB and a "
            "quarter of the free memory). Keep fewer genes or samples, or use a machine with more memory."
        )


def check_values(count: int) -> None:
    """Refuse more values than the limit, or than the free memory can load."""
    if count > MAX_VALUES:
        raise InputError(f"{count:,} values pass the limit of {MAX_VALUES:,}. Keep fewer genes or samples.")
    if count <= _VALUES_THAT_ALWAYS_FIT:
        return
    free = free_memory()
    if count * BYTES_PER_VALUE > free:
        raise InputError(
            f"{count:,} values need about {count * BYTES_PER_VALUE / _GB:.1f} GB of memory to load, and "
            f"{free / _GB:.1f} GB is free. Keep fewer genes or samples, or use a machine with more memory."
        )


def check_axes(n_samples: int, n_genes: int) -> None:
    for count, most, what in (n_samples, MAX_SAMPLES, "samples"), (n_genes, MAX_GENES, "genes"):
        if count > most:
            raise InputError(f"{count:,} {what} pass the limit of {most:,}. Keep fewer, or check `orientation`.")


def check_shape(n_samples: int, n_genes: int) -> None:
    check_axes(n_samples, n_genes)
    check_values(n_samples * n_genes)
