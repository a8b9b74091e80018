"""Published gene lists: one id a line, a table with ids or symbols, or a set of a GMT file."""

from pathlib import Path

import numpy as np

from gridsearch.core.errors import InputError, unknown
from gridsearch.core.schema import located
from gridsearch.core.text import listing
from gridsearch.data import column_names
from gridsearch.data.placeholders import is_placeholder
from gridsearch.data.readers import delimited, excel
from gridsearch.data.readers._files import as_text, contents
from gridsearch.data.readers._hints import Hints
from gridsearch.data.readers._unsupported import check_supported

ListedGene = tuple[str, ...]  # the names that a list gives one gene, the most exact first

_ID = f"{column_names.GENE_ID}|ids?|affy.*|ensembl.*|refseq.*|gb acc"
_SYMBOL = f"{column_names.SYMBOL}|(ncbi|hugo|hgnc) gene symbol"
_KINDS = (_ID, _SYMBOL, column_names.ENTREZ)
_UNNAMED_VECTOR = "x|v1|0|names?"  # what R and pandas call a lone column
_HEADER_ROWS = 10  # a title may stand above the header


def read_gene_list(path: Path, set_name: str | None = None) -> list[ListedGene]:
    """The genes of a file, in its order. ``set_name`` chooses among the sets of a GMT file."""
    with located(path.name or str(path)):
        data = contents(path)
        check_supported(data)
        if excel.recognises(data):
            sheet = excel.read_sheet(data)
            genes = _from_cells(np.vstack([sheet.columns.to_numpy(object), sheet.to_numpy(object)]))
        elif set_name is not None or ".gmt" in path.name.lower():
            genes = _from_gmt(as_text(data).decode(), set_name)
        else:
            cells = delimited.cells(as_text(data), Hints(decimal="."))
            genes = _from_cells(cells.text(np.arange(len(cells.kinds)), np.arange(cells.width)))
        if not genes:
            raise InputError("It lists no gene. Write one id or symbol on each line.")
        return list(dict.fromkeys(genes))


def _from_gmt(text: str, set_name: str | None) -> list[ListedGene]:
    """Each line has a set's name, a description and then the genes, separated by tabs."""
    rows = [[cell.strip(' "') for cell in line.split("\t")] for line in text.splitlines()]
    sets = [(row[0], row[2:]) for row in rows if any(row[2:])]
    names = [name for name, _ in sets]
    if not sets:
        raise InputError("This is no GMT file, whose lines have a name, a description and genes, separated by tabs.")
    if set_name is None and len(sets) > 1:
        raise InputError(f"It has {len(sets):,} gene sets. Choose one with `set`: {listing(names)}.")
    chosen = names[0] if set_name is None else column_names.find(set_name, names)
    if chosen is None:
        raise unknown("gene set", set_name, names)
    if len({tuple(filter(None, genes)) for name, genes in sets if name == chosen}) > 1:
        raise InputError(f"It has different sets called '{chosen}'. Rename one.")
    return [(gene,) for gene in sets[names.index(chosen)][1] if gene]


def _from_cells(cells: np.ndarray) -> list[ListedGene]:
    cells = np.vectorize(_cleaned, otypes=[object])(cells)
    cells = cells[(cells != "").any(axis=1)][:, (cells != "").any(axis=0)]
    for number, row in enumerate(cells[:_HEADER_ROWS]):
        columns = [column for kind in _KINDS for column in np.flatnonzero(column_names.named(row, kind))]
        if columns:
            rows = cells[number + 1 :, columns]
            return [tuple(dict.fromkeys(filter(None, names))) for names in rows.tolist() if any(names)]
    is_written_across = len(cells) == 1
    return [(name,) for name in (cells[0] if is_written_across else _only_column_of_names(cells)) if name]


def _only_column_of_names(cells: np.ndarray) -> list[str]:
    """Without a known header: the one column there is, or the one that is not numbers."""
    if not cells.size:
        return []
    is_text = np.array([not column_names.named(column[1:], r"[-+]?[\d.,]*(e[-+]?\d+)?").all() for column in cells.T])
    if cells.shape[1] > 1 and is_text.sum() != 1:
        raise InputError(
            f"It is unclear which column has the genes ({listing(cells[0], 5)}). "
            "Head that column 'gene' or 'symbol', or keep no other."
        )
    names = cells[:, is_text.argmax()].tolist()
    has_header = column_names.named(names[:1], _UNNAMED_VECTOR)[0]
    return names[1:] if has_header else names


def _cleaned(cell: object) -> str:
    text = str(cell).strip()
    return "" if is_placeholder(text) and text != "UNK" else text  # UNK is a gene
