"""Excel and OpenDocument workbooks."""

import csv
import io
import re
import warnings
import zipfile

from gridsearch.core.errors import InputError, listing, unknown
from gridsearch.data.column_names import find
from gridsearch.data.dataset import Finding
from gridsearch.data.limits import check_bytes, check_values
from gridsearch.data.readers._cells import split
from gridsearch.data.readers._files import apart, extra
from gridsearch.data.readers._header import RawTable, find_header
from gridsearch.data.readers._hints import Hints
from gridsearch.data.readers.frame import spelt


def headed(data: bytes, hints: Hints, for_samples: bool = False) -> RawTable:
    """The worksheet that is asked for; else the largest, or for a sample sheet one that is named like it."""
    calamine = extra("python_calamine")

    def as_text() -> tuple[bytes, str, list[str]]:
        warnings.simplefilter("ignore", DeprecationWarning)  # about a default for merged cells, which are not used
        if data.startswith(b"PK"):
            _check_archive(data)
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = book.sheet_names
        if hints.worksheet is not None:
            if (name := find(hints.worksheet, names)) is None:
                raise unknown("worksheet", hints.worksheet, names)
            names = [name]
        elif for_samples:
            names = [name for name in names if re.search("(?i)sample|clinic|pheno|meta|label", name)] or names
        sheet = max(map(book.get_sheet_by_name, names), key=lambda sheet: sheet.height * sheet.width)
        last_row, last_column = sheet.end or (0, 0)  # one stray cell far out makes the whole rectangle up to it
        check_values((last_row + 1) * (last_column + 1))
        rows, text = sheet.to_python(skip_empty_area=False), io.StringIO()
        csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(spelt, row) for row in rows)
        return text.getvalue().replace("\r", "").encode(), sheet.name, names

    text, chosen, names = apart("a workbook", len(data), as_text)
    cells = split(text, "\t", hints.decimal)
    table = find_header(cells, hints, strict=not for_samples)
    if len(names) > 1:
        remark = f"The worksheet '{chosen}' was read, of {listing(names)}. To use another, set `worksheet`."
        table.findings.append(Finding("note", remark))
    return table


def _check_archive(data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if not any(name.startswith("xl/") or name == "content.xml" for name in archive.namelist()):
            raise InputError("This is a zip archive. Unpack it, and give the path of the table inside.")
        check_bytes(sum(member.file_size for member in archive.infolist()), len(data))
