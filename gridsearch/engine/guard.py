"""How ``evaluate`` calls a method, so that a runner with processes can survive one that crashes or hangs."""

from collections.abc import Callable, Hashable
from typing import Any

FAILURES = (Exception, SystemExit)  # a plug-in that calls exit() has failed, and no more than that

Scopes = Callable[[], tuple[Hashable, ...]]  # a call's class labels, then its entry, setting and run


class Guard:
    """Makes a plain call. Runners hand a guard to each task, and those with processes hand a stricter one."""

    def call(self, label: str, scopes: Scopes, function: Callable[[], Any], portable: bool = True) -> Any:
        """Return ``function()``, on behalf of the entry ``label``. A ``portable`` result is cheap to pickle."""
        return function()


UNGUARDED = Guard()
