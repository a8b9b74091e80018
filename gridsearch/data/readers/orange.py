"""Orange's tables: three header rows (names, types, flags), or one with prefixes such as ``cD#class``."""

import re
from dataclasses import replace

import numpy as np

from gridsearch.data.names import named
from gridsearch.data.readers._cells import Cells, spread
from gridsearch.data.readers._header import under
from gridsearch.data.readers._hints import Hints
from gridsearch.data.readers._layout import to_table
from gridsearch.data.readers._numbers import NUMBER
from gridsearch.data.table import Table

_CONTINUOUS = "c|continuous|numeric"
_PREFIX = re.compile(r"([cmi]?[CDST]?)#(.+)")


def recognises(cells: Cells) -> bool:
    if len(cells.kinds) < 3:
        return False
    probe = spread(cells.kinds.shape[1], 20)
    if not (cells.kinds[1:3] == NUMBER).any():
        types = cells.text(1, probe)
        if named(types, _CONTINUOUS).any() and named(types, rf"{_CONTINUOUS}|[dst]|discrete|string|time|.*\s.*|").all():
            return bool(named(cells.text(2, probe), r"(class|c|meta|m|ignore|i|weight|w)?(\s.*)?|.*=.*").all())
    return any(re.match(r"(?:[cm][CDST]|c|[CD])#.", name) for name in cells.text(0, probe))


def read(cells: Cells, hints: Hints) -> Table:
    every = np.arange(cells.kinds.shape[1])
    names = cells.text(0, every)
    prefixed = [_PREFIX.fullmatch(name) for name in names]
    if (cells.kinds[1] == NUMBER).any():
        names = np.array([found[2] if found else name for found, name in zip(prefixed, names, strict=True)], object)
        prefixes = [found[1] if found else "" for found in prefixed]
        about = np.array([prefix not in ("", "C") for prefix in prefixes])
        is_class, first_row = np.array(["c" in prefix for prefix in prefixes]), 1
    else:
        types, flags = cells.text([1, 2], every)
        about = ~named(types, f"{_CONTINUOUS}|") | named(flags, r"(class|c|meta|m|ignore|i|weight|w)(\s.*)?")
        is_class, first_row = named(flags, r"(class|c)(\s.*)?"), 3
    matrix = under(cells, names, first_row)
    table = to_table(matrix, replace(hints, orientation="samples_in_rows"), about=about[matrix.columns])
    if is_class.any():
        table.defaults["label"] = names[is_class.argmax()]
    return table
