"""Formats that show only once text or a worksheet has been split into cells."""

from gridsearch.core.errors import InputError
from gridsearch.data.readers import nanostring, orange
from gridsearch.data.readers._cells import Cells
from gridsearch.data.readers._header import find_header
from gridsearch.data.readers._hints import Hints
from gridsearch.data.readers._layout import lay_out
from gridsearch.data.readers._long_tables import check_no_long_section
from gridsearch.data.table import Table

CELL_FORMATS = (orange, nanostring)


def read_cells(cells: Cells, hints: Hints) -> Table:
    """Read cells as the first format that recognises them, or else as a plain table."""
    for reader in CELL_FORMATS:
        if reader.recognises(cells):
            return reader.read(cells, hints)
    try:
        table = find_header(cells, hints)
    except InputError:
        check_no_long_section(cells)
        raise
    return lay_out(table, hints)
