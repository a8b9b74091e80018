"""Gene ids as files give them: repeated, spoilt by a spreadsheet, or with symbols beside them."""

import re

import numpy as np
import pandas as pd

from gridsearch.core.text import counted, listing
from gridsearch.data import column_names
from gridsearch.data.table import Table

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE = rf"\d\d?[-/. ]{_MONTH}([-/. ]\d+)?|{_MONTH}-\d\d|\d{{4}}-\d\d-\d\d([ t][\d:]+)?|\d\d?[/.]\d\d?[/.](\d\d)?\d\d"
_SPREADSHEET_DAY = r"(3[6-9]|4[0-7])\d{3}"  # the years 1998 to 2031, as spreadsheets count days


def annotations_from(columns: pd.DataFrame) -> pd.DataFrame:
    """The symbols and descriptions among columns of text about genes."""
    found = {}
    for name, patterns in (
        ("symbol", (column_names.SYMBOL, "genes?|names?")),
        ("description", (column_names.DESCRIPTION,)),
    ):
        position = column_names.first_named(columns.columns.tolist(), *patterns)
        if position is not None:
            values = columns.iloc[:, position]
            found[name] = values.mask(values.isin(column_names.NO_SYMBOL), "").to_numpy(object)
    return pd.DataFrame(found, dtype=object)


def are_placeholders(ids: np.ndarray) -> np.ndarray:
    """Which ids stand for none. They must repeat, since ``NA`` alone is influenza's neuraminidase."""
    found = pd.Index(ids, dtype=object).isin(column_names.NO_SYMBOL)
    found[found] = pd.Index(ids[found], dtype=object).duplicated(keep=False)
    return found | (ids == "")


def settle_ids(table: Table) -> dict[str, str]:
    """Give every gene an id of its own, and report those that a spreadsheet has spoilt.

    Returns the id as written for each id that had to be made up.
    """
    _check_dates(table)
    distinct = column_names.unique(table.genes)
    if distinct is table.genes:
        return {}
    is_renamed = distinct != table.genes
    renamed = dict(zip(distinct[is_renamed], table.genes[is_renamed], strict=True))
    table.note(
        f"Repeated gene ids are kept apart by a number ({len(renamed):,} in all): {listing(renamed, 3)}.",
        "repeated_gene_ids",
    )
    table.genes = distinct
    return renamed


def _check_dates(table: Table) -> None:
    dates = table.genes[column_names.named(table.genes, rf"{_DATE}|\d+")]
    is_number = np.char.isdigit(dates.astype(str))
    are_days = all(re.fullmatch(_SPREADSHEET_DAY, number) for number in dates[is_number])
    if is_number.sum() > len(table.genes) / 2 or not are_days:
        dates = dates[~is_number]
    if len(dates):
        table.warn(
            f"A spreadsheet seems to have turned {counted(len(dates), 'gene id')} into dates: {listing(dates)}. "
            "The values are used; restore the names (2-Sep was SEPT2, 1-Mar was MARCH1 or MARC1) from the source.",
            "gene_ids_are_dates",
        )
