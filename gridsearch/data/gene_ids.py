"""Gene ids, what is known of them, and collapsing probes to genes."""

import re

import numpy as np
import pandas as pd

from gridsearch.core.errors import InputError, listing
from gridsearch.core.text import counted
from gridsearch.data import column_names
from gridsearch.data.table import Table

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE = rf"\d\d?[-/. ]{_MONTH}([-/. ]\d+)?|{_MONTH}-\d\d|\d{{4}}-\d\d-\d\d([ t][\d:]+)?|\d\d?[/.]\d\d?[/.](\d\d)?\d\d"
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
    ids = set(table.genes.tolist())
    key = max(sheet.columns, key=lambda name: len(ids.intersection(sheet[name].tolist())))
    genes = table.genes
    listed = set(sheet[key].tolist())
    if len(ids) < len(genes) and listed.issuperset(renamed := column_names.unique(genes)):
        genes = renamed
    if not listed & ids:  # Ensembl ids come with and without a version
        genes = np.array([re.sub(r"^(ENS\w+)\.\d+$", r"\1", gene) for gene in genes], object)
        sheet = sheet.replace(r"^(ENS\w+)\.\d+$", r"\1", regex=True)
        key = max(sheet.columns, key=lambda name: sheet[name].isin(genes).sum())
    sheet = sheet.drop_duplicates(key)
    rows = pd.Index(sheet[key]).get_indexer(genes)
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


def settle_ids(table: Table) -> None:
    """Give every gene an id of its own, and report those that a spreadsheet has spoilt."""
    dates = table.genes[column_names.named(table.genes, rf"{_DATE}|\d+")]
    numbers = np.char.isdigit(dates.astype(str))
    if numbers.sum() > len(table.genes) / 2 or not all("36" < day < "48" and len(day) == 5 for day in dates[numbers]):
        dates = dates[~numbers]  # numbers are ids, unless they are few and all count days as spreadsheets do
    if len(dates):
        table.warn(
            f"A spreadsheet seems to have turned {counted(len(dates), 'gene id')} into dates: {listing(dates)}. "
            "The values are used; restore the names (2-Sep was SEPT2, 1-Mar was MARCH1 or MARC1) from the source."
        )
    if (distinct := column_names.unique(table.genes)) is not table.genes:
        renamed = distinct[distinct != table.genes]
        table.note(f"Repeated gene ids are kept apart by a number ({len(renamed):,} in all): {listing(renamed, 3)}.")
        table.genes = distinct
