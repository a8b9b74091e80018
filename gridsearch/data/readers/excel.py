"""Excel and OpenDocument workbooks."""

import csv
import io
import re
import warnings
import zipfile
from typing import NamedTuple

import pandas as pd

from gridsearch.core.errors import InputError, unknown
from gridsearch.core.text import listing
from gridsearch.data.column_names import find
from gridsearch.data.limits import check_bytes, check_values
from gridsearch.data.readers._cell_formats import read_cells
from gridsearch.data.readers._files import extra, in_subprocess
from gridsearch.data.readers._header import sheet_from_cells
from gridsearch.data.readers._hints import Hints
from gridsearch.data.readers._splitting import split
from gridsearch.data.readers.frame import spelt
from gridsearch.data.table import Table

_ZIP = b"PK\x03\x04"
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_VALUES_WORKSHEET = "^RCC Collection$"  # NanoString's collector has a larger one that lists all its probes
_SAMPLES_WORKSHEET = "(?i)sample|clinic|pheno|meta|label"


class _Worksheet(NamedTuple):
    text: bytes  # tab-separated, since numbers that are stored as text must be parsed as in any other table
    name: str
    choices: list[str]


def recognises(data: bytes) -> bool:
    return data.startswith((_ZIP, _OLD_OFFICE))


def read(data: bytes, hints: Hints) -> Table:
    worksheet = _worksheet(data, hints.worksheet, _VALUES_WORKSHEET)
    table = read_cells(split(worksheet.text, "\t", hints.decimal), hints)
    if len(worksheet.choices) > 1:
        choices = listing(worksheet.choices)
        text = f"The worksheet '{worksheet.name}' was read, of {choices}. To use another, set `worksheet`."
        table.note(text, "worksheet_chosen")
    return table


def read_sheet(data: bytes) -> pd.DataFrame:
    return sheet_from_cells(split(_worksheet(data, None, _SAMPLES_WORKSHEET).text, "\t", "."))


def _worksheet(data: bytes, wanted: str | None, preferred: str) -> _Worksheet:
    """The worksheet that is wanted; else the largest of those with a preferred name, or of all."""
    calamine = extra("python_calamine")

    def load() -> _Worksheet:
        warnings.simplefilter("ignore", DeprecationWarning)  # about a default for merged cells, which are not used
        if data.startswith(_ZIP):
            _check_archive(data)
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = _choices(book.sheet_names, wanted, preferred)
        sheet = max(map(book.get_sheet_by_name, names), key=lambda sheet: sheet.height * sheet.width)
        last_row, last_column = sheet.end or (0, 0)  # one stray cell far out makes the whole rectangle up to it
        check_values((last_row + 1) * (last_column + 1))
        text = io.StringIO()
        rows = sheet.to_python(skip_empty_area=False)
        csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(spelt, row) for row in rows)
        return _Worksheet(text.getvalue().replace("\r", "").encode(), sheet.name, names)

    return in_subprocess("a workbook", len(data), load)


def _choices(names: list[str], wanted: str | None, preferred: str) -> list[str]:
    if wanted is None:
        return [name for name in names if re.search(preferred, name)] or names
    name = find(wanted, names)
    if name is None:
        raise unknown("worksheet", wanted, names)
    return [name]


def _check_archive(data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if not any(name.startswith("xl/") or name == "content.xml" for name in archive.namelist()):
            raise InputError("This is a zip archive. Unpack it, and give the path of the table inside.")
        check_bytes(sum(member.file_size for member in archive.infolist()), len(data))
