"""The errors that users are meant to read."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from gridsearch.core.text import listing

_MAX_CHOICES = 30


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy; the command line prints it and exits with 2."""


class RunError(RuntimeError):
    """The input is fine, but something around it failed, such as a server. The command line exits with 1."""


def unknown(kind: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that does not exist, with the nearest one and the choices."""
    choices = {str(choice).lower(): str(choice) for choice in known}
    nearest = get_close_matches(str(name).lower(), choices, n=1)
    hint = f" Did you mean '{choices[nearest[0]]}'?" if nearest else ""
    remedy = (
        f"Choose from: {listing(choices.values(), most=_MAX_CHOICES)}."
        if choices
        else "There are none here: remove it."
    )
    return InputError(f"Unknown {kind} '{name}'.{hint} {remedy}")


def invalid(key: str, value: object, problems: Sequence[Mapping[str, Any]]) -> InputError:
    """The error for a value of the wrong type or range, from pydantic's list of problems."""
    if problems[0]["type"] == "missing":
        return InputError(f"'{key}' is missing: add it.")
    wanted = dict.fromkeys(
        problem["msg"].removeprefix("Input ").removeprefix("Value error, ").removeprefix("should be ")
        for problem in problems
    )
    should = "it should be " if "should be" in problems[0]["msg"] else ""
    return InputError(f"{key} = {value!r:.80} is not valid: {should}{', or '.join(wanted)}.")
