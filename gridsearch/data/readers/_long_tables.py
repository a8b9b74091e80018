"""Recognising a long table, which has a row for each pair of sample and gene, by its two crossed columns of keys."""

from functools import cache

import numpy as np
import pandas as pd

from gridsearch.core.errors import InputError
from gridsearch.data.column_names import GENE_ID, SAMPLE_ID, SYMBOL, among, named
from gridsearch.data.probing import spread
from gridsearch.data.readers._cells import Cells
from gridsearch.data.readers._hints import Hints
from gridsearch.data.readers._numbers import EMPTY, NUMBER, TEXT, has_fraction
from gridsearch.data.readers._raw_table import RawTable

_GENE_KEY = f"{GENE_ID}|{SYMBOL}|(detector|assay|protein|marker|mirna|analyte|variable)( (id|name))?"
_SAMPLE_KEY = f"{SAMPLE_ID}|.*[ _.]sample (id|name)"
_MAX_COLUMNS = 100
_MAX_KEYS = 8
_MAX_MEASUREMENTS = 4  # columns of numbers, where no name says which column holds the samples
_MAX_PREAMBLE = 200  # rows of settings above an instrument's table
_ROWS_PROBED = 50
_MIN_PAIRS_PRESENT = 0.8  # of all pairs of a gene and a sample
_MIN_GENES = 3  # fewer are likelier to be classes, as in a column called target
_MIN_UNNAMED_KEYS = 5
_DRAWS_PER_ROOT = 10


def check_not_long(table: RawTable, hints: Hints) -> None:
    """Refuse a long table, and say how to pivot it."""
    if len(table.columns) > _MAX_COLUMNS:
        return
    keys = _crossed_keys(table, hints)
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
                check_not_long(RawTable(cells, top + 1 + np.flatnonzero(is_full), columns, names), Hints())


def _crossed_keys(table: RawTable, hints: Hints) -> tuple[int, int] | None:
    """The columns of genes and of samples. The less their names tell, the more their values must."""
    probed = np.ix_(table.rows[spread(len(table.rows), _ROWS_PROBED)], table.columns)
    is_text = (table.cells.kinds[probed] == TEXT).any(axis=0)
    is_key = ~has_fraction(table.cells.values[probed]).any(axis=0)
    is_gene = is_key & named(table.names, _GENE_KEY) & ~among(table.names, hints.about_samples)
    is_sample = is_key & named(table.names, _SAMPLE_KEY)
    has_few_measurements = (~is_text & ~is_gene & ~is_sample).sum() <= _MAX_MEASUREMENTS
    # A study of patients at several times, with very few genes, looks the same. `orientation` settles that.
    names_are_needless = has_few_measurements and hints.orientation is None and is_text.sum() > 1

    @cache
    def codes(position: int) -> np.ndarray:
        if is_text[position]:
            return pd.factorize(table.column(position))[0]
        return pd.factorize(table.cells.values[table.rows, table.columns[position]], use_na_sentinel=False)[0]

    def is_long(gene: int, sample: int) -> bool:
        if is_gene[gene] and is_sample[sample]:
            return _both_repeat(codes(gene), codes(sample))
        if is_gene[gene] and is_text[sample] and has_few_measurements:
            return _are_crossed(codes(gene), codes(sample))
        if is_gene[gene]:
            return _are_crossed_once(codes(gene), codes(sample))
        if not (is_text[gene] and is_text[sample]):
            return False
        n_keys = min(codes(gene).max(), codes(sample).max()) + 1
        return n_keys >= _MIN_UNNAMED_KEYS and _are_crossed_once(codes(gene), codes(sample))

    is_likely = is_text | is_gene | is_sample
    keys = [*np.flatnonzero(is_likely), *np.flatnonzero(is_key & ~is_likely)][:_MAX_KEYS]
    genes = [key for key in keys if is_gene[key]]
    if names_are_needless:
        genes += [key for key in keys if is_text[key] and not is_gene[key]]
    repeating = (gene for gene in genes if _has_repeats(table, gene))
    pairs = ((gene, sample) for gene in repeating for sample in keys if sample != gene)
    return next((pair for pair in pairs if is_long(*pair)), None)


def _has_repeats(table: RawTable, position: int) -> bool:
    """A quick first test. If each of n ids occurs twice, 10 √n rows drawn at random hold about 50 such pairs."""
    n_drawn = min(len(table.rows), round(_DRAWS_PER_ROOT * len(table.rows) ** 0.5))
    rows = np.random.default_rng(0).choice(table.rows, n_drawn, replace=False)
    return len(set(table.cells.text(rows, table.columns[position]).tolist())) < n_drawn


def _both_repeat(genes: np.ndarray, samples: np.ndarray) -> bool:
    """Whether each gene comes with several samples, and each sample with several genes."""
    n_keys = max(genes.max(), samples.max()) + 1
    return bool(_n_pairs(genes, samples) >= 2 * _MIN_PAIRS_PRESENT * n_keys)


def _are_crossed(genes: np.ndarray, samples: np.ndarray) -> bool:
    """Whether nearly every gene comes with nearly every sample."""
    n_genes, n_samples = int(genes.max()) + 1, int(samples.max()) + 1
    if n_genes < _MIN_GENES or n_samples < 2:
        return False
    return _n_pairs(genes, samples) >= _MIN_PAIRS_PRESENT * n_genes * n_samples


def _are_crossed_once(genes: np.ndarray, samples: np.ndarray) -> bool:
    return _are_crossed(genes, samples) and _n_pairs(genes, samples) == len(genes)


def _n_pairs(genes: np.ndarray, samples: np.ndarray) -> int:
    return len(pd.unique(genes.astype(np.int64) * (samples.max() + 1) + samples))
