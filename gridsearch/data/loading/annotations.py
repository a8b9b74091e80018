"""Adding symbols from a table about the genes, and combining the probes or transcripts of each gene."""

import numpy as np
import pandas as pd

from gridsearch.core.errors import InputError
from gridsearch.core.text import listing
from gridsearch.data import column_names, gene_matching
from gridsearch.data.gene_ids import annotations_from, are_placeholders
from gridsearch.data.source import Collapse
from gridsearch.data.table import Table

SAMPLES_AT_ONCE = 64  # collapsing copies its input

_MAX_COLUMNS_WITHOUT_HEADER = 3  # transcript, gene and symbol
_GENE_OF_TRANSCRIPT = "(ensembl )?gene( stable)? ids?|ensembl( gene)?|ens gene|entrez( gene)?( id)?"


def fits(table: Table, sheet: pd.DataFrame) -> bool:
    """Whether a column of the sheet holds some of the table's gene ids, and another says more about them."""
    sheet = _with_first_row(sheet, table.genes)
    key, rows = _find_rows(table.genes, sheet)
    return bool((rows >= 0).any()) and not column_names.named([key], column_names.SYMBOL)[0]


def annotate(table: Table, sheet: pd.DataFrame) -> None:
    """Add symbols and descriptions from a sheet of which one column holds the gene ids.

    A sheet without symbols may give the gene of each transcript, which then stands in for its symbol.
    """
    sheet = _with_first_row(sheet, table.genes)
    key, rows = _find_rows(table.genes, sheet)
    if (rows < 0).all():
        raise InputError(
            f"No column of `annotations` holds gene ids such as {listing(table.genes[:3])}. Check the platform."
        )
    columns = {name: values.to_numpy(object) for name, values in table.annotations.items()}
    for name, column in _useful_columns(sheet.drop(columns=key), sheet).items():
        values = np.where(rows >= 0, column.to_numpy(object)[rows], "")
        columns[name] = np.where(values != "", values, columns.get(name, ""))
    table.annotations = pd.DataFrame(columns, dtype=object)
    if len(lacking := table.genes[rows < 0]):
        table.note(
            f"`annotations` lacks {len(lacking):,} of the {len(table.genes):,} genes: {listing(lacking, 5)}.",
            "genes_not_annotated",
        )


def _with_first_row(sheet: pd.DataFrame, genes: np.ndarray) -> pd.DataFrame:
    """A transcript-to-gene table often has no header, and its first row was then taken for one."""
    names = sheet.columns.to_numpy(object)
    if len(names) > _MAX_COLUMNS_WITHOUT_HEADER:
        return sheet
    has_made_up_names = names[0] == "column_1" and names[-1] in ("label", "column_3")
    if not has_made_up_names:
        if gene_matching.match(names[:1], pd.unique(_before_bars(genes)))[0] < 0:
            return sheet
        sheet = pd.DataFrame(np.vstack([names, sheet.to_numpy(object)]), dtype=object)
    return sheet.set_axis(["transcript", "gene id", "symbol"][: len(names)], axis=1)


def _useful_columns(others: pd.DataFrame, sheet: pd.DataFrame) -> pd.DataFrame:
    found = annotations_from(others)
    gene = column_names.first_named(others.columns.tolist(), _GENE_OF_TRANSCRIPT)
    if "symbol" not in found and gene is not None and (found.empty or others.iloc[:, gene].duplicated().any()):
        found["symbol"] = annotations_from(others.iloc[:, [gene]].set_axis(["symbol"], axis=1))["symbol"]
    if found.empty:
        raise InputError(
            f"`annotations` needs a column called symbol, gene_id or description. It has: {listing(sheet)}."
        )
    return found


def _before_bars(genes: np.ndarray) -> np.ndarray:
    """GENCODE's transcripts are named by their id, a bar, and more."""
    if not genes[0].startswith("ENS") or "|" not in genes[0]:
        return genes
    return np.array([gene.partition("|")[0] for gene in genes], object)


def _find_rows(genes: np.ndarray, sheet: pd.DataFrame) -> tuple[str, np.ndarray]:
    """The column of the sheet that holds most of the gene ids, and each gene's row in the sheet, or −1."""
    if not sheet.iloc[:, 0].isin(genes[:100]).any():
        genes = _before_bars(genes)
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


def symbols_or_ids(table: Table) -> np.ndarray:
    """Each gene's symbol, or its id where it has none."""
    if "symbol" not in table.annotations:
        return table.genes
    symbols = table.annotations["symbol"].to_numpy(object)
    return np.where(symbols != "", symbols, table.genes)


def are_bare_numbers(table: Table) -> np.ndarray:
    """Which probes have no symbol and only a number, which means something else on another platform."""
    if "symbol" not in table.annotations:
        return np.zeros(len(table.genes), bool)
    return (table.annotations["symbol"].to_numpy(object) == "") & column_names.named(table.genes, r"\d+")


def collapse(table: Table, how: Collapse, file: str = "") -> None:
    """Combine, within each sample, the probes or transcripts of one symbol. One without a symbol goes by its id."""
    names = symbols_or_ids(table).copy()
    is_nameless = are_placeholders(names)
    names[is_nameless] = column_names.unique(names[is_nameless])
    codes, genes = pd.factorize(names)
    if len(genes) == len(codes) and "symbol" not in table.annotations:
        raise InputError("`collapse` needs gene symbols, and the file has none. Give a table of them as `annotations`.")
    if np.array_equal(genes, table.genes):
        return
    collapsed = np.empty((len(table.X), len(genes)))
    for start in range(0, len(table.X), SAMPLES_AT_ONCE):
        rows = slice(start, start + SAMPLES_AT_ONCE)
        grouped = pd.DataFrame(table.X[rows].T).groupby(codes)
        collapsed[rows] = (grouped.sum(min_count=1) if how == "sum" else grouped.agg(how)).to_numpy(float).T
    where = f" of {file}" if file else ""
    what = "transcripts" if how == "sum" and "values" in table.defaults else "probes"
    table.note(f"{len(codes):,} {what}{where} were collapsed to {len(genes):,} genes by their {how}.", "collapsed")
    table.X = collapsed
    table.genes = np.asarray(genes, object)
    if len(table.annotations):
        table.annotations = table.annotations.iloc[np.unique(codes, return_index=True)[1]].reset_index(drop=True)
