"""A selection's genes as MLflow gets them: a tag to search, and two files with the whole truth."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from gridsearch.analysis.gene_frequency import by_frequency
from gridsearch.analysis.genes import named
from gridsearch.analysis.sweep_results import SweepResults
from gridsearch.core.csv import as_cells
from gridsearch.outputs.tracking.records import GENES_FILE, LONGEST_TAG, Files

CUT = "…"


class GeneList(NamedTuple):
    tag: str
    files: Files


class GeneLists:
    """The gene lists of one search. Ids are made safe for spreadsheets once, as there may be thousands of files."""

    def __init__(self, search: SweepResults) -> None:
        self._search = search
        folds = [search.sweep.splits.folds[fold] for fold in search.folds]
        self._fold_names = [f"repeat {fold.repeat} fold {fold.number}" for fold in folds]
        self._name(len(search.sweep.data.genes))

    def of(self, run: int) -> GeneList:
        lists = self._search.genes(run)
        genes, frequencies, ranks = by_frequency(lists)
        if genes.max() >= len(self._ids):  # a transformer's features are numbered after the genes
            self._name(genes.max() + 1)
        rows = zip(self._about[genes], map(_rounded, frequencies.tolist()), map(_rounded, ranks.tolist()), strict=True)
        files = {GENES_FILE: _lines([self._header, *map(",".join, rows)]), "genes_by_fold.csv": self._by_fold(lists)}
        return GeneList(genes_tag(self._ids[genes[: self._search.n_genes_of(run)]].tolist()), files)

    def _by_fold(self, lists: Sequence[np.ndarray]) -> bytes:
        names = self._fold_names
        if len(lists) > 1 and all(np.array_equal(one, lists[0]) for one in lists):
            names, lists = ["every fold"], lists[:1]
        ranks = map(str, range(1, max(map(len, lists)) + 1))
        rows = zip_longest(ranks, *(self._cells[one].tolist() for one in lists), fillvalue="")
        return _lines([",".join(["rank", *names]), *map(",".join, rows)])

    def _name(self, count: int) -> None:
        about = named(self._search.sweep.data, np.arange(count))
        cells = [as_cells(about[column]) for column in about]
        self._ids, self._cells = about["gene"].to_numpy(), np.array(cells[0], object)
        self._about = np.array(list(map(",".join, zip(*cells, strict=True))), object)
        self._header = ",".join([*about.columns, "frequency", "mean_rank"])


def genes_tag(ids: Sequence[str]) -> str:
    """Commas on both sides of every id let ``LIKE '%,ID,%'`` match whole ids."""
    text = f",{','.join(ids)},"
    if len(text) <= LONGEST_TAG:
        return text
    ends = np.cumsum([1, *(len(gene) + 1 for gene in ids)])
    return text[: ends[ends <= LONGEST_TAG - len(CUT)][-1]] + CUT


def _lines(lines: Sequence[str]) -> bytes:
    return ("\n".join(lines) + "\n").encode()


_rounded = "{:.6g}".format
