"""Which column names a table's rows: ordered rules for rows of samples, and for rows of genes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gridsearch.core.errors import unknown
from gridsearch.data import column_names
from gridsearch.data.column_names import (
    DESCRIPTION,
    ENTREZ,
    GENE_ID,
    LABEL,
    PATIENT,
    ROW_NUMBER,
    SAMPLE_ID,
    SYMBOL,
    named,
)
from gridsearch.data.probing import spread
from gridsearch.data.readers._numbers import has_fraction
from gridsearch.data.readers._rules import Columns, count_among, first_answer

_ROWS_PROBED_FOR_FRACTIONS = 50
_MIN_DISTINCT_SAMPLE_IDS = 0.9
_MIN_DISTINCT_ROW_NAMES = 0.2  # gene ids repeat, and so do samples that are named by their class
_MIN_IN_SHEET_FOR_NUMBERS = 0.9  # a few values of a gene can equal numeric ids by chance
_MIN_GENE_NUMBERS = 100  # among so many counts, some repeat
_BONUS_FOR_NAME = 0.01  # decides between columns that the sheet lists equally


def find_id_column(columns: Columns, rows_are_samples: bool) -> int | None:
    """The position of the column that names the rows, if one does."""
    if rows_are_samples:
        candidates = _Candidates(columns.table, columns.is_text, columns.hints, f"{SAMPLE_ID}|{PATIENT}")
        return first_answer(_RULES_FOR_SAMPLES, candidates)
    candidates = _Candidates(columns.table, columns.is_text, columns.hints, f"{GENE_ID}|{SYMBOL}|{ENTREZ}|ids?")
    return first_answer(_RULES_FOR_GENES, candidates)


@dataclass(frozen=True)
class _Candidates(Columns):
    """The leading columns, sorted by how well they could hold ids. ``id_names`` is what such columns are called."""

    id_names: str

    @cached_property
    def is_whole(self) -> np.ndarray:
        """For each candidate, whether it is free of fractions."""
        table = self.table
        rows = table.rows[spread(len(table.rows), _ROWS_PROBED_FOR_FRACTIONS)]
        values = table.cells.values[np.ix_(rows, table.columns[self.id_candidates])]
        return has_fraction(values).sum(axis=0) == 0

    @cached_property
    def possible(self) -> np.ndarray:
        """Those with text or whole numbers, and a first column that is named like sample ids."""
        is_possible = self.is_text[self.id_candidates] | self.is_whole
        is_possible[0] |= self.is_named(0, SAMPLE_ID)
        return self.id_candidates[is_possible]

    @cached_property
    def plausible(self) -> np.ndarray:
        """Of the possible, those with text; then numbers that are named like ids or row numbers, or not at all."""
        names = self.table.names[self.possible]
        is_text = self.is_text[self.possible]
        is_unnamed = (names == "") & self.table.has_header
        name_fits = is_unnamed | named(names, f"{self.id_names}|{ROW_NUMBER}")
        return np.concatenate([self.possible[is_text], self.possible[name_fits & ~is_text]])

    def first_named(self, *patterns: str) -> int | None:
        found = column_names.first_named(self.table.names[self.possible], *patterns)
        return None if found is None else int(self.possible[found])

    def is_distinct(self, position: int, share: float) -> bool:
        values = self.probe(position)
        return len(set(values.tolist())) >= share * len(values)


def _column_that_was_asked_for(columns: _Candidates) -> int | None:
    names, wanted = columns.table.names, columns.hints.sample_id
    if not wanted:
        return None
    name = column_names.find(wanted, names)
    if name is not None:
        return names.tolist().index(name)
    if not columns.hints.sheet_ids:  # else it may be a column of the sheet
        raise unknown("sample_id column", wanted, names[columns.id_candidates])
    return None


def _column_with_the_sheets_ids(columns: _Candidates) -> int | None:
    if not columns.hints.sheet_ids:
        return None
    positions = np.concatenate([columns.plausible, columns.possible[columns.possible == 0]])
    n_rows = len(columns.table.rows)
    shares = np.array([columns.share_in_sheet(np.unique(columns.probe(position)), n_rows) for position in positions])
    shares[~np.isin(positions, columns.plausible) & (shares <= _MIN_IN_SHEET_FOR_NUMBERS)] = 0
    if not shares.any():
        return None
    shares[named(columns.table.names[positions], columns.id_names)] += _BONUS_FOR_NAME
    return int(positions[shares.argmax()])


def _column_named_like_sample_ids(columns: _Candidates) -> int | None:
    position = columns.first_named(SAMPLE_ID)
    if position is None or columns.is_text[position]:
        return position
    return None if columns.table.names[position] in column_names.FLY_GENES else position


def _first_column_of_distinct_samples(columns: _Candidates) -> int | None:
    table = columns.table
    for position in columns.plausible:
        has_other_use = position > 1 and column_names.among(table.names[[position]], columns.hints.about_samples)[0]
        if has_other_use or columns.is_named(position, f"{DESCRIPTION}|{LABEL}"):
            continue
        holds_row_names = table.has_header and not table.names[position]
        if columns.is_distinct(position, _MIN_DISTINCT_ROW_NAMES if holds_row_names else _MIN_DISTINCT_SAMPLE_IDS):
            return int(position)
    return None


def _sample_numbers_before_text(columns: _Candidates) -> int | None:
    if not _starts_with_distinct_whole_numbers(columns):
        return None
    name = columns.table.names[0]
    are_ids = columns.is_text[1] or name in ("ids", "IDs")
    use = "sample ids. If it is a gene, list it in `are_genes`" if are_ids else "a gene. If not, set `sample_id` to it"
    columns.table.note(f"The first column, '{name}', was read as {use}.", "first_column_guessed")
    return 0 if are_ids else None


def _column_with_the_known_genes(columns: _Candidates) -> int | None:
    genes = columns.hints.known_genes
    if not genes:
        return None
    counts = [count_among(columns.table.column(position), genes) for position in columns.plausible]
    return int(columns.plausible[np.argmax(counts)]) if any(counts) else None


def _column_named_like_gene_ids(columns: _Candidates) -> int | None:
    starts_with_ids = columns.is_text[0] and not columns.is_named(0, f"{DESCRIPTION}|{SYMBOL}")
    return None if starts_with_ids else columns.first_named(GENE_ID, "ids?")


def _first_column_of_distinct_genes(columns: _Candidates) -> int | None:
    for position in columns.plausible:
        is_other = columns.is_named(position, f"{DESCRIPTION}|{LABEL}")
        if not is_other and columns.is_distinct(position, _MIN_DISTINCT_ROW_NAMES):
            return int(position)
    return None


def _first_column_of_text(columns: _Candidates) -> int | None:
    return 0 if columns.is_text[0] else None


def _gene_numbers_unlike_the_samples(columns: _Candidates) -> int | None:
    if not _starts_with_distinct_whole_numbers(columns):
        return None
    key = column_names.loose_id(columns.table.names[0])
    sheet_ids = columns.hints.sheet_ids
    is_not_in_sheet = bool(sheet_ids) and not any(key in ids for ids in sheet_ids)
    return 0 if is_not_in_sheet or not columns.is_whole[1:].any() else None


def _gene_numbers_before_one_sample(columns: _Candidates) -> int | None:
    """HTSeq's two columns without a header, where the ids are Entrez's."""
    if columns.table.has_header or len(columns.is_text) != 2:
        return None
    ids = columns.table.cells.values[columns.table.rows, columns.table.columns[0]]
    numbers = ids[~np.isnan(ids)]
    are_distinct = len(numbers) >= _MIN_GENE_NUMBERS and len(np.unique(numbers)) == len(numbers)
    return 0 if are_distinct and columns.is_whole[0] else None


def _starts_with_distinct_whole_numbers(columns: _Candidates) -> bool:
    names, hints = columns.table.names, columns.hints
    if not columns.table.has_header or len(names) < 2 or not columns.is_whole[0]:
        return False
    is_gene = names[0] in hints.known_genes or column_names.among(names[:1], hints.are_genes)[0]
    return not is_gene and columns.is_distinct(0, share=1)


_RULES_FOR_SAMPLES = (
    _column_that_was_asked_for,
    _column_with_the_sheets_ids,
    _column_named_like_sample_ids,
    _first_column_of_distinct_samples,
    _sample_numbers_before_text,
)
_RULES_FOR_GENES = (
    _column_with_the_known_genes,
    _column_named_like_gene_ids,
    _first_column_of_distinct_genes,
    _first_column_of_text,
    _gene_numbers_unlike_the_samples,
    _gene_numbers_before_one_sample,
)
