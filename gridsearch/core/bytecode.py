"""What a function's bytecode says about it. Its source would not do: the file may have changed since it was run."""

import dis
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType
from typing import Any, NamedTuple

GLOBAL_LOADS = ("LOAD_GLOBAL", "LOAD_NAME")
ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD")
_PADDING = ("EXTENDED_ARG", "PUSH_NULL", "PRECALL", "NOP")


class Instruction(NamedTuple):
    """An operation's name, with the name or constant that it takes."""

    operation: str
    argument: Any


class Import(NamedTuple):
    """An import statement; ``module`` starts with dots if it is relative."""

    module: str
    members: tuple[str, ...]


def nested(code: CodeType) -> Iterator[CodeType]:
    """The code, and that of all functions, classes and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


@lru_cache(maxsize=4096)
def instructions(code: CodeType) -> tuple[Instruction, ...]:
    """The instructions of the code and of all code inside it."""
    steps = (step for part in nested(code) for step in dis.get_instructions(part))
    return tuple(Instruction(step.opname, step.argval) for step in steps if step.opname not in _PADDING)


def global_names(code: CodeType) -> list[str]:
    """The globals and builtins that the code reads."""
    return list(dict.fromkeys(step.argument for step in instructions(code) if step.operation in GLOBAL_LOADS))


def imports(code: CodeType) -> Iterator[Import]:
    """The import statements in the code."""
    steps = instructions(code)
    for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.operation == "IMPORT_NAME":
            yield Import("." * level.argument + step.argument, members.argument or ())


def content(code: CodeType) -> list[Any]:
    """All that the code does, without its file and line numbers."""
    return [
        [part.co_code, part.co_exceptiontable, part.co_names, part.co_varnames, _constants(part)]
        for part in nested(code)
    ]


def _constants(code: CodeType) -> list[Any]:
    return [
        sorted(map(repr, value)) if isinstance(value, frozenset) else repr(value)
        for value in code.co_consts
        if not isinstance(value, CodeType)
    ]
