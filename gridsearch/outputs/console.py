"""Lines and tables for the terminal. Text is never read as markup, and control characters do not get through."""

import math
from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import Any

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

_PIPED_WIDTH = 160
_CONTROLS = dict.fromkeys([*range(32), *range(127, 160)], " ")


def say(text: str = "", style: str = "", indent: int = 0) -> None:
    """Print one line."""
    _console().print(Text(" " * indent + text.translate(_CONTROLS), style), soft_wrap=True)


def table(columns: Sequence[str], rows: Iterable[Iterable[Any]], header: bool = True) -> None:
    """Print rows, with columns of numbers aligned to the right."""
    cells = [list(row) for row in rows]
    grid = Table(box=None, show_header=header, header_style="dim", pad_edge=False)
    for position, name in enumerate(columns):
        numeric = bool(cells) and all(isinstance(row[position], Real) for row in cells)
        grid.add_column(_cell(name), justify="right" if numeric else "left", overflow="fold")
    for row in cells:
        grid.add_row(*map(_cell, row))
    _console().print(Padding(grid, (0, 0, 0, 2), expand=False))


def _cell(value: Any) -> Text:
    if isinstance(value, Integral):
        return Text(f"{value:,}")
    if isinstance(value, Real):
        return Text("" if math.isnan(value) else f"{value:.3f}")
    return Text(str(value).translate(_CONTROLS))


def _console() -> Console:
    console = Console(highlight=False)
    return console if console.is_terminal else Console(highlight=False, width=_PIPED_WIDTH)
