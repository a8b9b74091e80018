"""The decorator for compiled kernels."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import is_jitted

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use and release the GIL. Division by zero gives inf or NaN, as in NumPy.

    Each NumPy function that a kernel calls is compiled too, so the common kernels fill arrays that the caller made.
    """
    return _compile(function, fastmath=False)


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered into SIMD lanes, so its last bits can differ between processors."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})


def inlined_kernel(function: Function) -> Function:
    """A part of other kernels that is compiled into them, which spares a hot loop the cost of passing arrays."""
    return cast(Function, numba.njit(error_model="numpy", inline="always")(function))


def awaits_caching(compiled: Any) -> bool:
    """Whether a kernel has a cache folder, and has not been compiled into it since its source last changed."""
    if not is_jitted(compiled) or compiled.stats.cache_path is None:
        return False
    source = Path(inspect.getfile(compiled.py_func))
    indexes = Path(compiled.stats.cache_path).glob(f"{source.stem}.{compiled.py_func.__name__}-*.nbi")
    return all(index.stat().st_mtime < source.stat().st_mtime for index in indexes)


def _compile(function: Function, fastmath: bool | set[str]) -> Function:
    options: dict[str, Any] = {"fastmath": fastmath, "no_cfunc_wrapper": True}  # no kernel is called from C
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # no writable cache folder, as in a read-only container: compile at each start
        compiled.enable_caching()
    return cast(Function, compiled)
