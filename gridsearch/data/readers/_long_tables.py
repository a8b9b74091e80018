"""Recognising a long table, which has a row for each pair of sample and gene, by its two crossed columns of keys."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np
import pandas as pd

from gridsearch.core.errors import InputError
from gridsearch.data.column_names import GENE_ID, PATIENT, SAMPLE_ID, SYMBOL, among, named
from gridsearch.data.readers._cells import Cells, spread
from gridsearch.data.readers._numbers import EMPTY, NUMBER, TEXT, has_fraction
from gridsearch.data.readers._raw_table import RawTable

_GENE_KEY = f"{GENE_ID}|{SYMBOL}|(detector|assay|protein|marker|mirna|analyte|variable)( (id|name))?"
_SAMPLE_KEY = f"{SAMPLE_ID}|{PATIENT}"
_MAX_COLUMNS = 100
_MAX_KEYS = 8
_MAX_MEASUREMENTS = 4  # columns of numbers, where no name says which column holds the samples
_MAX_PREAMBLE = 200  # rows of settings above an instrument's table
_ROWS_PROBED = 50
_MIN_PAIRS_PRESENT = 0.8  # of all pairs of a gene and a sample
_MIN_GENES = 3  # fewer are likelier to be classes, as in a column called target
_MIN_UNNAMED_KEYS = 5


def check_not_long(table: RawTable, about_samples: Sequence[str] = ()) -> None:
    """Refuse a long table, and say how to pivot it. Columns known to be ``about_samples`` name no genes."""
    if len(table.columns) > _MAX_COLUMNS:
        return
    keys = _crossed_keys(table, about_samples)
    if keys is not None:
        gene, sample = (table.names[position] or f"column {position + 1}" for position in keys)
        raise InputError(
            f"It is a long table, with a row for each pair of '{sample}' and '{gene}' (or for each well of an "
            "instrument's export). Pivot it, so that each sample is one row and each gene one column, as with "
            "pivot_table in pandas, pivot_wider in R or a spreadsheet's pivot table."
        )


def check_no_long_section(cells: Cells) -> None:
    """Refuse an instrument's export that has a long table between other sections."""
    if cells.width > _MAX_COLUMNS:
        return
    columns = np.arange(cells.width)
    for top in np.flatnonzero(~(cells.kinds[:_MAX_PREAMBLE] == NUMBER).any(axis=1)).tolist():
        names = cells.row(top)
        if named(names, _GENE_KEY).any() and named(names, _SAMPLE_KEY).any():
            is_full = (cells.kinds[top + 1 :] != EMPTY).sum(axis=1) > (names != "").sum() / 2
            if is_full.any():
                check_not_long(RawTable(cells, top + 1 + np.flatnonzero(is_full), columns, names))


def _crossed_keys(table: RawTable, about_samples: Sequence[str]) -> tuple[int, int] | None:
    """The columns of genes and of samples. The less their names tell, the more their values must."""
    probed = np.ix_(table.rows[spread(len(table.rows), _ROWS_PROBED)], table.columns)
    is_text = (table.cells.kinds[probed] == TEXT).any(axis=0)
    is_key = ~has_fraction(table.cells.values[probed]).any(axis=0)
    is_gene = is_key & named(table.names, _GENE_KEY) & ~among(table.names, about_samples)
    is_sample = is_key & named(table.names, _SAMPLE_KEY)
    n_measurements = (~is_text & ~is_gene & ~is_sample & (table.names != "")).sum()
    if not table.has_header:
        n_measurements = (~is_text).sum()
    codes: dict[int, np.ndarray] = {}

    def coded(position: int) -> np.ndarray:
        if position not in codes:
            codes[position] = pd.factorize(table.column(position))[0]
        return codes[position]

    for gene, sample in permutations(np.flatnonzero(is_text | is_gene | is_sample)[:_MAX_KEYS].tolist(), 2):
        if is_gene[gene] and is_sample[sample]:
            is_long = _both_repeat(coded(gene), coded(sample))
        elif is_gene[gene] and n_measurements <= _MAX_MEASUREMENTS:
            is_long = _are_crossed(coded(gene), coded(sample))
        else:
            is_long = n_measurements == 1 and _are_crossed_once(coded(gene), coded(sample))
        if is_long:
            return gene, sample
    return None


def _both_repeat(genes: np.ndarray, samples: np.ndarray) -> bool:
    """Whether each gene comes with several samples, and each sample with several genes."""
    n_keys = max(genes.max(), samples.max()) + 1
    return bool(genes.max() + 1 >= _MIN_GENES and _n_pairs(genes, samples) >= 2 * _MIN_PAIRS_PRESENT * n_keys)


def _are_crossed(genes: np.ndarray, samples: np.ndarray) -> bool:
    n_genes, n_samples = int(genes.max()) + 1, int(samples.max()) + 1
    if n_genes < _MIN_GENES or n_samples < 2:
        return False
    return _n_pairs(genes, samples) >= _MIN_PAIRS_PRESENT * n_genes * n_samples


def _are_crossed_once(genes: np.ndarray, samples: np.ndarray) -> bool:
    has_many = min(genes.max(), samples.max()) + 1 >= _MIN_UNNAMED_KEYS
    return bool(has_many and _are_crossed(genes, samples) and _n_pairs(genes, samples) == len(genes))


def _n_pairs(genes: np.ndarray, samples: np.ndarray) -> int:
    return len(pd.unique(genes.astype(np.int64) * (samples.max() + 1) + samples))
