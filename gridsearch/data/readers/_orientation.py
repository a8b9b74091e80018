"""Whether a table's rows are samples or genes: ordered rules, the strongest evidence first."""

import re

import numpy as np

from gridsearch.core.errors import InputError
from gridsearch.data import column_names
from gridsearch.data.column_names import ENTREZ, GENE_ID, LABEL, OUTCOME, SYMBOL, named
from gridsearch.data.probing import spread
from gridsearch.data.readers._numbers import TEXT
from gridsearch.data.readers._rules import PROBED, Columns, count_among, first_answer, has_classes, label_column
from gridsearch.data.source import Orientation

SAMPLES_IN_ROWS: Orientation = "samples_in_rows"
GENES_IN_ROWS: Orientation = "genes_in_rows"

_CLEAR_LEAD = 1 / 4  # by which one side's share of the sheet's ids must pass the other's
_MIN_PATTERN_MATCHES = 1 / 2
_MAX_SAMPLES_PER_GENE = 5  # in a taller table, a column of classes is likelier to describe genes
_MAX_SAMPLES_OF_ONE_GENE = 50
_TEXT_COLUMNS_PROBED = 9
_MIN_GENES_BY_SHAPE = 500
_MIN_GENES_PER_SAMPLE = 3
_GENE_IDS = f"{GENE_ID}|{SYMBOL}|{ENTREZ}"
_IDS_OF_EITHER = "(gene )?accession( number)?|target"
_PROBE_CLASSES = "endogenous[12]?|housekeeping|protein coding"
_GENE_CATEGORY = "code class|(gene |transcript |probe |feature )(bio)?type|biotype|chrom(osome)?|chr|strand"


def find_orientation(columns: Columns) -> Orientation:
    """Apply the rules in order, and ask where none tells."""
    orientation = columns.hints.orientation or first_answer(_RULES, columns)
    if orientation is not None:
        return orientation
    n_rows, n_columns = _shape(columns)
    sentences = [f"Cannot tell whether its {n_rows:,} rows or its {n_columns:,} columns are the samples."]
    if columns.hints.about_samples:
        sentences.append(f"It has no row or column called '{columns.hints.about_samples[0]}'.")
    if columns.hints.sheet_ids:
        sentences.append("No id of the sample sheet is in its header or first column.")
    sentences.append('Set orientation = "samples_in_rows" or "genes_in_rows".')
    raise InputError(" ".join(sentences))


def _where_the_known_genes_are(columns: Columns) -> Orientation | None:
    table, genes = columns.table, columns.hints.known_genes
    if not genes:
        return None
    down = max(count_among(columns.text(position), genes) for position in columns.id_candidates)
    return _likelier(samples_in_rows=count_among(table.names, genes), genes_in_rows=down)


def _one_column_in_each_of_several_files(columns: Columns) -> Orientation | None:
    """A sheet or a pattern that is meant for the files' names can fit the gene ids in them, so this comes first."""
    n_rows, n_columns = _shape(columns)
    if not columns.hints.is_one_of_several or n_rows <= _MAX_SAMPLES_OF_ONE_GENE:
        return None
    has_one_column = n_columns == 1 or (len(columns.is_text) == 2 and not columns.table.has_header)
    return GENES_IN_ROWS if has_one_column and _where_the_label_is(columns) is None else None


def _where_the_sheets_ids_are(columns: Columns) -> Orientation | None:
    if not columns.hints.sheet_ids:
        return None
    down = max(columns.share_in_sheet(columns.probe(position)) for position in _row_name_columns(columns))
    across = columns.share_in_sheet(columns.table.names[~columns.is_text])
    if abs(down - across) <= min(down, across) * _CLEAR_LEAD:
        return None
    return _likelier(samples_in_rows=down, genes_in_rows=across)


def _column_of_probe_classes(columns: Columns) -> Orientation | None:
    """Such a column may be called ``Class``, and must not pass for the label."""
    candidates = columns.id_candidates[columns.is_text[columns.id_candidates]]
    for position in candidates[named(columns.table.names[candidates], LABEL)]:
        if named(columns.probe(position), _PROBE_CLASSES).any():
            return GENES_IN_ROWS
    return None


def _where_the_label_is(columns: Columns) -> Orientation | None:
    def has_label(names: np.ndarray) -> bool:
        return bool((column_names.among(names, columns.hints.about_samples) | named(names, LABEL)).any())

    if has_label(columns.table.names):
        return SAMPLES_IN_ROWS
    if any(has_label(columns.text(position)) for position in _row_name_columns(columns)):
        return GENES_IN_ROWS
    return None


def _side_as_long_as_the_sheet(columns: Columns) -> Orientation | None:
    n_samples = columns.hints.n_samples
    if not n_samples:
        return None
    n_rows, n_columns = _shape(columns)
    columns_fit = n_columns in (n_samples, n_samples + 1)  # one may hold numeric gene ids
    return _likelier(samples_in_rows=n_rows == n_samples, genes_in_rows=columns_fit)


def _names_that_fit_the_label_pattern(columns: Columns) -> Orientation | None:
    pattern = columns.hints.pattern
    if not pattern:
        return None
    down = any(_yields_classes(columns.probe(position), pattern) for position in columns.id_candidates[:2])
    across = _yields_classes(columns.table.names[~columns.is_text], pattern)
    return _likelier(samples_in_rows=down, genes_in_rows=across)


def _column_of_gene_ids(columns: Columns) -> Orientation | None:
    n_rows, n_columns = _shape(columns)
    may_name_samples = n_rows <= n_columns and columns.is_named(0, _IDS_OF_EITHER)
    return GENES_IN_ROWS if _has_gene_ids(columns) and not may_name_samples else None


def _column_of_gene_categories(columns: Columns) -> Orientation | None:
    return GENES_IN_ROWS if named(columns.table.names[columns.is_text], _GENE_CATEGORY).any() else None


def _column_of_classes(columns: Columns) -> Orientation | None:
    n_rows, n_columns = _shape(columns)
    if _has_gene_ids(columns) or n_rows >= _MAX_SAMPLES_PER_GENE * n_columns:
        return None
    for position in np.flatnonzero(columns.is_text)[:_TEXT_COLUMNS_PROBED]:
        if has_classes(columns.probe(position)):
            if n_rows > n_columns:  # the shape suggests the opposite
                _say_why(columns, "samples", f"the column '{columns.table.names[position]}' holds classes")
            return SAMPLES_IN_ROWS
    return None


def _one_sample_as_htseq_writes_it(columns: Columns) -> Orientation | None:
    """One column of values, after the genes' ids and perhaps their symbols."""
    has_one_column = columns.is_text.any() and _shape(columns)[1] == 1
    return GENES_IN_ROWS if has_one_column and label_column(columns.table) is None else None


def _genes_outnumber_samples(columns: Columns) -> Orientation | None:
    n_rows, n_columns = _shape(columns)
    if max(n_rows, n_columns) < max(_MIN_GENES_BY_SHAPE, _MIN_GENES_PER_SAMPLE * min(n_rows, n_columns)):
        return None
    _say_why(columns, "samples" if n_columns > n_rows else "genes", "genes outnumber samples")
    return _likelier(samples_in_rows=n_columns, genes_in_rows=n_rows)


def _column_named_like_an_outcome(columns: Columns) -> Orientation | None:
    return SAMPLES_IN_ROWS if named(columns.table.names, f"{OUTCOME}|group|status").any() else None


def _unnamed_column_of_classes(columns: Columns) -> Orientation | None:
    table = columns.table
    return SAMPLES_IN_ROWS if not table.has_header and label_column(table) is not None else None


def _first_or_last_row_of_classes(columns: Columns) -> Orientation | None:
    table = columns.table
    numeric = table.columns[~columns.is_text]
    for row in table.rows[0], table.rows[-1]:
        if (table.cells.kinds[row, numeric] == TEXT).all() and has_classes(table.cells.text(row, numeric)):
            return GENES_IN_ROWS
    return None


_RULES = (
    _where_the_known_genes_are,
    _one_column_in_each_of_several_files,
    _where_the_sheets_ids_are,
    _column_of_probe_classes,
    _where_the_label_is,
    _side_as_long_as_the_sheet,
    _names_that_fit_the_label_pattern,
    _column_of_gene_ids,
    _column_of_gene_categories,
    _column_of_classes,
    _one_sample_as_htseq_writes_it,
    _genes_outnumber_samples,
    _column_named_like_an_outcome,
    _unnamed_column_of_classes,
    _first_or_last_row_of_classes,
)


def _likelier(samples_in_rows: float, genes_in_rows: float) -> Orientation | None:
    """The orientation with more evidence; None for a tie."""
    if samples_in_rows == genes_in_rows:
        return None
    return SAMPLES_IN_ROWS if samples_in_rows > genes_in_rows else GENES_IN_ROWS


def _shape(columns: Columns) -> tuple[int, int]:
    """The numbers of rows and of numeric columns."""
    return len(columns.table.rows), int((~columns.is_text).sum())


def _row_name_columns(columns: Columns) -> list[int]:
    return [position for position in columns.id_candidates if columns.is_text[position] or position == 0]


def _has_gene_ids(columns: Columns) -> bool:
    return bool(named(columns.table.names[columns.id_candidates], _GENE_IDS).any())


def _yields_classes(names: np.ndarray, pattern: str) -> bool:
    matches = [re.search(pattern, name) for name in names[spread(len(names), PROBED)]]
    found = [match[min(1, match.re.groups)] or "" for match in matches if match]
    return len(found) >= len(matches) * _MIN_PATTERN_MATCHES and has_classes(np.array(found, object))


def _say_why(columns: Columns, rows_are: str, reason: str) -> None:
    text = f"Rows were read as {rows_are}, since {reason}. If that is wrong, set `orientation`."
    columns.table.note(text, "orientation_guessed")
