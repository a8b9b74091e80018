"""Keep an iterative fit's ConvergenceWarning from repeating in every cell of a sweep.

``catch_warnings`` swaps the filters of the whole process, so threads would undo each other's. One filter is left in
place instead, whose category matches only in a thread that is inside ``quiet_convergence``.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from sklearn.exceptions import ConvergenceWarning

_quiet = ContextVar("quiet", default=False)


class _WhileQuiet(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return _quiet.get() and issubclass(category, ConvergenceWarning)


class _QuietConvergence(Warning, metaclass=_WhileQuiet):
    pass


@contextmanager
def quiet_convergence() -> Iterator[None]:
    if not any(entry[2] is _QuietConvergence for entry in warnings.filters[:1]):
        warnings.simplefilter("ignore", _QuietConvergence)
    token = _quiet.set(True)
    try:
        yield
    finally:
        _quiet.reset(token)
