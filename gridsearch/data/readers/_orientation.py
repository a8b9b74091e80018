"""Whether a table's rows are samples or genes, and which column names them."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from gridsearch.core.errors import InputError, unknown
from gridsearch.data import column_names
from gridsearch.data.dataset import Finding
from gridsearch.data.readers._cells import spread
from gridsearch.data.readers._header import RawTable
from gridsearch.data.readers._hints import Hints
from gridsearch.data.readers._numbers import NUMBER, TEXT, has_fraction

_PROBED = 400


def samples_in_rows(table: RawTable, is_text: np.ndarray, hints: Hints) -> bool:
    """Weigh the evidence, the strongest first. ``is_text`` marks the columns that hold text."""
    if hints.orientation:
        return hints.orientation == "samples_in_rows"
    leading = _id_candidates(is_text)
    if hints.known_genes:
        down = max(_count(table.column(position), hints.known_genes) for position in leading)
        if down != (across := _count(table.names, hints.known_genes)):
            return across > down
    if hints.sheet_ids:
        ids = [position for position in leading if is_text[position] or position == 0]
        down_share = max(_listed(table.column(position, _PROBED), hints.sheet_ids) for position in ids)
        across_share = _listed(table.names[~is_text], hints.sheet_ids)
        if abs(down_share - across_share) > min(down_share, across_share) / 4:
            return down_share > across_share
    if _has_label(table.names[leading], hints) or _has_label(table.names, hints):
        return True
    if any(_has_label(table.column(position), hints) for position in leading if is_text[position] or position == 0):
        return False
    n_rows, n_columns = len(table.rows), int((~is_text).sum())
    if hints.n_samples and (as_rows := n_rows == hints.n_samples) != (0 <= n_columns - hints.n_samples <= 1):
        return as_rows
    if hints.pattern:
        by_row = any(_labels_some(table.column(position, _PROBED), hints.pattern) for position in leading[:2])
        if by_row != _labels_some(table.names[~is_text], hints.pattern):
            return by_row
    if column_names.named(
        table.names[leading], f"{column_names.GENE_ID}|{column_names.SYMBOL}|{column_names.ENTREZ}"
    ).any():
        if n_rows > n_columns or not column_names.named(table.names[:1], "(gene )?accession( number)?|target").any():
            return False
    elif n_columns > n_rows / 5 and any(_has_classes(table.column(at, _PROBED)) for at in np.flatnonzero(is_text)[:9]):
        return True
    if n_columns == 1 and len(is_text) == 2 and label_column(table) is None:  # one sample, as HTSeq writes it
        return False
    if max(n_rows, n_columns) >= max(500, 3 * min(n_rows, n_columns)):
        rows_are = "samples" if n_columns > n_rows else "genes"
        text = f"Rows were read as {rows_are}, since genes outnumber samples. If that is wrong, set `orientation`."
        table.findings.append(Finding("note", text))
        return n_columns > n_rows
    if column_names.named(table.names, f"{column_names.OUTCOME}|group|status").any():
        return True
    if not table.has_header and label_column(table) is not None:
        return True
    for row in table.rows[0], table.rows[-1]:  # a row of classes
        across = table.columns[~is_text]
        if (table.cells.kinds[row, across] == TEXT).all() and _has_classes(table.cells.text(row, across)):
            return False
    wanted = f" It has no row or column called '{hints.about_samples[0]}'." if hints.about_samples else ""
    wanted += " No id of the sample sheet is in its header or first column." if hints.sheet_ids else ""
    raise InputError(
        f"Cannot tell whether its {n_rows:,} rows or its {n_columns:,} columns are the samples.{wanted} "
        'Set orientation = "samples_in_rows" or "genes_in_rows".'
    )


def id_column(table: RawTable, is_text: np.ndarray, by_sample: bool, hints: Hints) -> int | None:
    """The column that names the rows, if one does."""
    names, candidates = table.names, _id_candidates(is_text)
    if by_sample and hints.sample_id:
        if (name := column_names.find(hints.sample_id, names)) is not None:
            return names.tolist().index(name)
        if not hints.sheet_ids:
            raise unknown("sample_id column", hints.sample_id, names[candidates])
    numbers = table.cells.values[np.ix_(table.rows[spread(len(table.rows), 50)], table.columns[candidates])]
    whole = has_fraction(numbers).sum(axis=0) == 0
    meant = (
        f"{column_names.SAMPLE_ID}|{column_names.PATIENT}"
        if by_sample
        else f"{column_names.GENE_ID}|{column_names.SYMBOL}|{column_names.ENTREZ}|ids?"
    )
    possible = candidates[
        is_text[candidates] | whole | (candidates == 0) & column_names.named(names[:1], column_names.SAMPLE_ID)
    ]
    is_named = column_names.named(names[possible], meant)
    unnamed = (names[possible] == "") & table.has_header | column_names.named(names[possible], column_names.ROW_NUMBER)
    plausible = possible[is_text[possible] | is_named | unnamed]
    plausible = np.concatenate([plausible[is_text[plausible]], plausible[~is_text[plausible]]])
    if by_sample and hints.sheet_ids:
        possible = np.concatenate([plausible, possible[possible == 0]])
        scores = [_listed(np.unique(table.column(at, _PROBED)), hints.sheet_ids, len(table.rows)) for at in possible]
        named_scores = np.array(scores) * np.where(np.isin(possible, plausible), 1, np.array(scores) > 0.9)
        if named_scores.any():
            return int(possible[np.argmax(named_scores + 0.01 * column_names.named(names[possible], meant))])
    if not by_sample and hints.known_genes:
        counts = [_count(table.column(position), hints.known_genes) for position in plausible]
        if any(counts):
            return int(plausible[np.argmax(counts)])
    order = (column_names.SAMPLE_ID,) if by_sample else (column_names.GENE_ID, "ids?")
    starts_with_ids = (
        is_text[0] and not column_names.named(names[:1], f"{column_names.DESCRIPTION}|{column_names.SYMBOL}").any()
    )
    if (found := column_names.first_named(names[possible], *order)) is not None and (by_sample or not starts_with_ids):
        return int(possible[found])
    for position in plausible:
        if column_names.named(names[[position]], f"{column_names.DESCRIPTION}|{column_names.LABEL}")[0]:
            continue
        has_other_use = by_sample and position > 1 and column_names.among(names[[position]], hints.about_samples)[0]
        share = 0.9 if by_sample and (names[position] or not table.has_header) else 0.2
        if not has_other_use and _mostly_distinct(table.column(position, _PROBED), share):
            return int(position)
    if is_text[0] and not by_sample:
        return 0
    listed = hints.sheet_ids and not any(column_names.loose_id(names[0]) in ids for ids in hints.sheet_ids)
    if not whole[0] or len(names) < 2 or not table.has_header or column_names.among(names[:1], hints.are_genes)[0]:
        return None
    if names[0] in hints.known_genes or not _mostly_distinct(table.column(0, _PROBED), 1):
        return None
    # Whole numbers in the first column are ids where they stand apart from the values.
    apart = is_text[1] or names[0] in ("ids", "IDs") if by_sample else listed or not whole[1:].any()
    if by_sample:
        use = (
            "sample ids. If it is a gene, list it in `are_genes`" if apart else "a gene. If not, set `sample_id` to it"
        )
        table.findings.append(Finding("note", f"The first column, '{names[0]}', was read as {use}."))
    return 0 if apart else None


def label_column(table: RawTable) -> int | None:
    """In a table without a header, the last or first column, or words after the ids, if it holds classes."""
    for position in len(table.columns) - 1, 0, min(1, len(table.columns) - 1):
        kinds = table.cells.kinds[table.rows, table.columns[position]]
        values = table.cells.values[table.rows, table.columns[position]]
        coded = (kinds == NUMBER).all() and not has_fraction(values).any() and np.abs(values).max() < 100
        coded &= position != 1 or len(table.columns) == 2
        if (coded or (kinds == TEXT).any()) and _has_classes(table.column(position)):
            return position
    return None


def _has_label(names: np.ndarray, hints: Hints) -> bool:
    return bool(
        column_names.among(names, hints.about_samples).any() or column_names.named(names, column_names.LABEL).any()
    )


def _id_candidates(is_text: np.ndarray) -> np.ndarray:
    return np.union1d(np.arange(min(3, len(is_text))), np.flatnonzero(is_text)[:6])


def _count(names: np.ndarray, genes: Collection[str]) -> int:
    return len(set(names.tolist()).intersection(genes))


def _listed(names: np.ndarray, sheet_ids: Sequence[Collection[str]], out_of: int | None = None) -> float:
    """The share of names that one column of the sheet holds."""
    keys = [column_names.loose_id(name) for name in names[spread(len(names), _PROBED)] if name]
    return max(sum(key in ids for key in keys) for ids in sheet_ids) / max(min(out_of or len(names), _PROBED), 1)


def _labels_some(names: np.ndarray, pattern: str) -> bool:
    matches = [re.search(pattern, name) for name in names[spread(len(names), _PROBED)]]
    found = [match[min(1, match.re.groups)] or "" for match in matches if match]
    return len(found) >= len(matches) / 2 and _has_classes(np.array(found, object))


def _has_classes(values: np.ndarray) -> bool:
    return 2 <= len(set(values.tolist())) <= min(len(values) * 2 / 3, 40)


def _mostly_distinct(values: np.ndarray, share: float) -> bool:
    return len(set(values.tolist())) >= share * len(values)
