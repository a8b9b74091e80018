"""Describe parameters and code as JSON, so that a content key changes when they do.

Built-in methods are described by name, libraries by name and release, and the user's code by its bytecode and every
value that it reaches. A description of ordinary code must stay as it is, since stored results are found by it.
"""

from gridsearch.core.fingerprint._description import describe
from gridsearch.core.fingerprint._inputs import key_salt, unverifiable_parts
from gridsearch.core.fingerprint._packages import is_user_code, release_of

__all__ = ["describe", "is_user_code", "key_salt", "release_of", "unverifiable_parts"]
