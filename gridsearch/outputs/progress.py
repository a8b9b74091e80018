"""A progress bar, on the error stream."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(unit: str, total: int, shown: bool | None) -> Iterator[Callable[[int], None]]:
    """Yields the function that advances it. With ``shown`` unset, it appears only where someone is watching."""
    if shown is None:
        shown = sys.stderr.isatty()
    if not shown or not total:
        yield lambda steps: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

    columns = BarColumn(), MofNCompleteColumn(), unit, TimeElapsedColumn(), "left", TimeRemainingColumn()
    with Progress(*columns, console=Console(stderr=True), refresh_per_second=4) as progress:
        bar = progress.add_task(unit, total=total)
        yield lambda steps: progress.advance(bar, steps)
