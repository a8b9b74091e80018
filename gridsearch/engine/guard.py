"""How ``evaluate`` calls a method, so that a runner with subprocesses can survive one that crashes or hangs."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple

FAILURES = (Exception, SystemExit)  # a method that calls exit() has failed, and no more than that


class CallFailed(Exception):
    """A call failed in another process. The text is the whole reason."""


def reason(error: BaseException) -> str:
    return str(error) if isinstance(error, CallFailed) else f"{type(error).__name__}: {error}"


class MethodCall(NamedTuple):
    """What is being called: some settings of the entry ``label``, for some gene lists, on ``PreparedData``."""

    role: str
    label: str
    prepared: Any
    settings: Iterable[int] = ()
    selections: Iterable[int] = ()

    @property
    def is_portable(self) -> bool:
        """Whether the result is cheap to pickle."""
        return self.role != "preprocessing"

    def scopes(self) -> tuple[Hashable, tuple[Hashable, ...]]:
        """A key of the class labels, and of what a guard may give up on: the entry, these settings, and their runs."""
        X = self.prepared.X
        entry = hash((self.role, self.label, X.shape, X[0].tobytes(), self.prepared.preprocessing.describe()))
        settings = (entry, tuple(self.settings))
        runs = (settings, tuple(self.selections))
        return hash(self.prepared.y.tobytes()), (entry, settings, runs)


class Guard:
    """Makes a plain call. A runner hands a guard to each task; in a subprocess it hands a stricter one."""

    def call(self, about: MethodCall, function: Callable[[], Any]) -> Any:
        return function()


UNGUARDED = Guard()
