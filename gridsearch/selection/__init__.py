"""Gene selectors, one per file. Each is also a scikit-learn transformer."""

from typing import Any

from gridsearch.core.lookup import exported


def __getattr__(name: str) -> Any:
    return exported(__name__, name)
