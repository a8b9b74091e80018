"""One figure: its table, its words, and the drawing that is made from the table."""

import base64
import io
import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import matplotlib.figure
import pandas as pd

from gridsearch.core.errors import InputError
from gridsearch.core.files import replacing
from gridsearch.outputs.figures.canvas import Canvas, styled

# Without dates, the same results give the same bytes.
_METADATA: dict[str, dict[str, Any]] = {
    "svg": dict.fromkeys(["Creator", "Date", "Format", "Type"]),
    "pdf": {"CreationDate": None},
    "png": {},
}


@dataclass(eq=False, repr=False)
class Figure:
    """A figure of the report.

    Attributes
    ----------
    title, caption : what it shows and how to read it.
    table : the numbers behind it.
    figure : the matplotlib figure, to restyle before ``save``. It is unknown to pyplot.
    warning : a line that is printed in the figure itself, so that no copy goes without it.
    """

    title: str
    caption: str
    table: pd.DataFrame
    draw: Callable[[pd.DataFrame], Canvas]
    warning: str = ""

    @cached_property
    def figure(self) -> matplotlib.figure.Figure:
        with styled():
            return self.draw(self.table).finish(self.warning)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the figure as ``.svg``, ``.pdf`` or ``.png`` (300 dots per inch), by the ending of ``path``."""
        file = Path(path).expanduser()
        if (kind := file.suffix[1:].lower()) not in _METADATA:
            raise InputError(f"Cannot save a figure as '{file.name}'. End its name in .svg, .pdf or .png.")
        with replacing(file) as draft:
            draft.write_bytes(self.render(kind))
        return file

    def render(self, kind: str = "svg") -> bytes:
        buffer, figure = io.BytesIO(), self.figure
        with styled(), warnings.catch_warnings():
            if kind == "svg":  # its text is set by the viewer, whose fonts have the letters that matplotlib's lack
                warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            figure.savefig(buffer, format=kind, dpi=300, metadata=_METADATA[kind])
        return buffer.getvalue()

    def __repr__(self) -> str:
        return f"Figure({self.title!r})"

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        svg, title = self.render(), escape(self.title)
        image = f'<img alt="{title}" src="{data_address(svg)}">'
        html = f'<p><b>{title}</b></p>{image}<p style="max-width: 45em">{escape(self.caption)}</p>'
        return {"text/html": html, "image/svg+xml": svg.decode()}


def data_address(svg: bytes) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()
