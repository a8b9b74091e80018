"""Gene ids, what is known of them, and collapsing probes to genes."""

import re

import numpy as np
import pandas as pd

from gridsearch.core.errors import InputError, listing
from gridsearch.core.text import counted
from gridsearch.data import column_names, gene_matching
from gridsearch.data.table import Table

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE = rf"\d\d?[-/. ]{_MONTH}([-/. ]\d+)?|{_MONTH}-\d\d|\d{{4}}-\d\d-\d\d([ t][\d:]+)?|\d\d?[/.]\d\d?[/.](\d\d)?\d\d"
_SPREADSHEET_DAY = r"(3[6-9]|4[0-7])\d{3}"  # the years 1998 to 2031, as spreadsheets count days
_NO_SYMBOL = ("", "-", "--", "---", "NA", "na", "N/A", "null", "nan")


def annotations_from(columns: pd.DataFrame) -> pd.DataFrame:
    """The symbols and descriptions among columns of text about genes."""
    found = {}
    for name, patterns in (
        ("symbol", (column_names.SYMBOL, "genes?|names?")),
        ("description", (column_names.DESCRIPTION,)),
    ):
        if (position := column_names.first_named(columns.columns.tolist(), *patterns)) is not None:
            values = columns.iloc[:, position]
            found[name] = values.mask(values.isin(_NO_SYMBOL), "").to_numpy(object)
    return pd.DataFrame(found, dtype=object)


def annotate(table: Table, sheet: pd.DataFrame) -> None:
    """Add symbols and descriptions from a table of which one column holds the gene ids."""
    genes = table.genes
    key, rows = _annotation_rows(genes, sheet)
    if (rows < 0).all():
        raise InputError(f"No column of `annotations` holds gene ids such as {listing(genes[:3])}. Check the platform.")
    found = annotations_from(sheet.drop(columns=key))
    if found.empty:
        raise InputError(f"`annotations` needs a column called symbol or description. It has: {listing(sheet)}.")
    columns = {name: values.to_numpy(object) for name, values in table.annotations.items()}
    for name, column in found.items():
        values = np.where(rows >= 0, column.to_numpy(object)[rows], "")
        columns[name] = np.where(values != "", values, columns.get(name, ""))
    table.annotations = pd.DataFrame(columns, dtype=object)
    if (rows < 0).any():
        table.note(
            f"`annotations` lacks {(rows < 0).sum():,} of the {len(genes):,} genes: {listing(genes[rows < 0], 5)}."
        )


def _annotation_rows(genes: np.ndarray, sheet: pd.DataFrame) -> tuple[str, np.ndarray]:
    """The column of the sheet that holds most of the gene ids, and each gene's row in the sheet, or −1."""
    ids = set(genes.tolist())
    likeliest = max(sheet.columns, key=lambda name: len(ids.intersection(sheet[name].tolist())))
    listed = set(sheet[likeliest].tolist())
    if len(ids) < len(genes) and listed.issuperset(column_names.unique(genes)):
        genes = column_names.unique(genes)
    codes, distinct = pd.factorize(genes)
    rows = {}
    for name in [likeliest] if len(ids & listed) > len(ids) / 2 else sheet.columns:
        first_rows = np.flatnonzero(~sheet[name].duplicated())
        found = gene_matching.match(distinct, sheet[name].to_numpy(object)[first_rows])
        rows[name] = np.append(first_rows, -1)[found][codes]
    key = max(rows, key=lambda name: (rows[name] >= 0).sum())
    return key, rows[key]


def collapse(table: Table, how: str) -> None:
    """Combine, within each sample, the probes of one symbol. A probe without a symbol goes by its id."""
    symbols = table.annotations["symbol"].to_numpy(object) if "symbol" in table.annotations else table.genes
    codes, genes = pd.factorize(np.where(symbols != "", symbols, table.genes))
    if symbols is table.genes and len(genes) == len(codes):
        raise InputError("`collapse` needs gene symbols, and the file has none. Give a table of them as `annotations`.")
    grouped = pd.DataFrame(table.X.T).groupby(codes)
    table.X = np.ascontiguousarray((grouped.sum(min_count=1) if how == "sum" else grouped.agg(how)).to_numpy(float).T)
    table.note(f"{len(codes):,} probes were collapsed to {len(genes):,} genes by their {how}.")
    table.genes = np.asarray(genes, object)
    if len(table.annotations):
        table.annotations = table.annotations.iloc[np.unique(codes, return_index=True)[1]].reset_index(drop=True)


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
