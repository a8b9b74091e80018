"""Excel and OpenDocument workbooks."""

import csv
import io
import re
import warnings
import zipfile
from functools import reduce

from gridsearch.core.errors import InputError, listing, unknown
from gridsearch.data.dataset import Finding
from gridsearch.data.limits import check_bytes, check_values
from gridsearch.data.names import find
from gridsearch.data.readers._cells import split
from gridsearch.data.readers._files import damaged, extra
from gridsearch.data.readers._header import Headed, find_header
from gridsearch.data.readers._hints import Hints
from gridsearch.data.readers.frame import spelt


def headed(data: bytes, hints: Hints, for_samples: bool = False) -> Headed:
    """The worksheet that is asked for; else the largest, or for a sample sheet one that is named like it."""
    calamine = extra("python_calamine")
    with damaged("a workbook"), warnings.catch_warnings():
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
        rows = sheet.to_python(skip_empty_area=False)
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(spelt, row) for row in rows)
    cells = split(text.getvalue().replace("\r", "").encode(), "\t", hints.decimal)
    table = find_header(cells, hints, strict=not for_samples)
    if len(names) > 1:
        remark = f"The worksheet '{sheet.name}' was read, of {listing(names)}. To use another, set `worksheet`."
        table.findings.append(Finding("note", remark))
    return table


def _check_archive(data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = archive.namelist()
        if not any(name.startswith("xl/") or name == "content.xml" for name in names):
            raise InputError("This is a zip archive. Unpack it, and give the path of the table inside.")
        check_bytes(sum(member.file_size for member in archive.infolist()), len(data))
        for name in names:
            with archive.open(name) as member:  # one stray cell far out makes the whole rectangle up to it
                if found := re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', member.read(4096)):
                    check_values(reduce(lambda total, letter: 26 * total + letter - 64, found[1], 0) * int(found[2]))
