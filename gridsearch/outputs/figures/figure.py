"""One figure: its table, its words, and the drawing that is made from the table."""

import base64
import io
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import matplotlib.figure
import pandas as pd
from matplotlib.axes import Axes

from gridsearch.core.errors import InputError
from gridsearch.core.files import replacing
from gridsearch.outputs.figures.canvas import VERMILION, styled

# Without dates, the same results give the same bytes.
_METADATA: dict[str, dict[str, Any]] = {
    "svg": dict.fromkeys(["Creator", "Date", "Format", "Type"]),
    "pdf": {"CreationDate": None},
    "png": {},
}
_DOTS_PER_INCH = 300
_WARNING_HEIGHT = 0.25  # inches


@dataclass(eq=False, repr=False)
class Figure:
    """A figure of the report.

    ``gridsearch.figures`` makes these. As the last line of a cell, one shows in Jupyter.

    Attributes
    ----------
    title, caption : str
        What it shows, and how to read it.
    table : pandas.DataFrame
        The numbers behind it.
    figure : matplotlib.figure.Figure
        The drawing, to restyle before ``save``. It is unknown to pyplot.
    warning : str
        A line that is printed in the figure itself, so that no copy goes without it.
    """

    title: str
    caption: str
    table: pd.DataFrame
    draw: Callable[[pd.DataFrame], Axes]
    warning: str = ""

    @cached_property
    def figure(self) -> matplotlib.figure.Figure:
        """The drawing, made when first used."""
        with styled():
            figure = self.draw(self.table).figure
            assert isinstance(figure, matplotlib.figure.Figure)
            if self.warning:
                figure.suptitle(self.warning, color=VERMILION, weight="bold", size="medium")
                figure.set_figheight(figure.get_figheight() + _WARNING_HEIGHT)
        return figure

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the figure to a file.

        Parameters
        ----------
        path : str or path
            Its ending sets the format: ``.svg``, ``.pdf`` or ``.png`` (300 dots per inch).

        Returns
        -------
        pathlib.Path
            The file.

        Raises
        ------
        InputError
            If the ending is another.
        """
        file = Path(path).expanduser()
        kind = file.suffix[1:].lower()
        if kind not in _METADATA:
            raise InputError(f"Cannot save a figure as '{file.name}'. End its name in .svg, .pdf or .png.")
        with replacing(file) as draft:
            draft.write_bytes(self.render(kind))
        return file

    def render(self, kind: str = "svg") -> bytes:
        """The figure as a file's content.

        Parameters
        ----------
        kind : {"svg", "pdf", "png"}, default="svg"
            The format.

        Returns
        -------
        bytes
            The same for the same results.
        """
        buffer = io.BytesIO()
        with styled(), warnings.catch_warnings():
            if kind == "svg":  # its text is set by the viewer, whose fonts have the letters that matplotlib's lack
                warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            with _laid_out(self.figure):
                self.figure.savefig(buffer, format=kind, dpi=_DOTS_PER_INCH, metadata=_METADATA[kind])
        return buffer.getvalue()

    def __repr__(self) -> str:
        return f"Figure({self.title!r})"

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        svg = self.render()
        title = escape(self.title)
        image = f'<img alt="{title}" src="{data_url(svg)}">'
        html = f'<p><b>{title}</b></p>{image}<p style="max-width: 45em">{escape(self.caption)}</p>'
        return {"text/html": html, "image/svg+xml": svg.decode()}


@contextmanager
def _laid_out(figure: matplotlib.figure.Figure) -> Iterator[None]:
    """Lay the figure out now. With a layout engine in place, ``savefig`` would draw it twice."""
    engine = figure.get_layout_engine()
    if engine is not None:
        engine.execute(figure)
    figure.set_layout_engine(None)
    try:
        yield
    finally:
        figure.set_layout_engine(engine)


def data_url(svg: bytes) -> str:
    """An image's source that holds the image."""
    return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()


def capital(text: str) -> str:
    """Unlike ``str.capitalize``, it leaves "AUC" and users' names as they are."""
    return text[:1].upper() + text[1:]


def partly_shown(total: int, n_shown: int, which: str) -> str:
    """The end of the caption of a figure that leaves rows out."""
    return f" The {n_shown} {which} are shown; the table has all." if total > n_shown else ""
