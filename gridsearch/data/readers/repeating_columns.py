"""Tables with several columns for each sample, of which one is the measurement to use.

The columns are named by the measurement alone (``TPM``, in a file of one sample), by sample and measurement in either
order (``S1.AVG_Signal``, ``LFQ intensity S1``), or by two header rows. ``P1_tumour`` and ``P1_normal`` have the same
form, so a set of columns counts only if pipelines use their names or their values are plainly of different kinds.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gridsearch.core.errors import InputError
from gridsearch.core.text import listing
from gridsearch.data import column_names
from gridsearch.data.dataset import Finding
from gridsearch.data.probing import spread
from gridsearch.data.readers import measurement_names
from gridsearch.data.readers._hints import Hints
from gridsearch.data.readers._numbers import NUMBER, TEXT, has_fraction
from gridsearch.data.readers._raw_table import RawTable

MAX_MEASUREMENTS = 30
PROBED_ROWS = 300
PROBED_NAMES = 100
MIN_SHARE_OF_COLUMNS = 0.25  # MaxQuant writes many columns about the proteins beside those of the samples
MIN_SHARE_OF_DISTINCT_IDS = 0.6  # with fewer, it is a long table
MIN_SHARE_OF_KNOWN_NAMES = 1 / 3
MIN_SAMPLES_TO_COMPARE = 3
MIN_VALUES_TO_ORDER = 20
UNLIKE_MAGNITUDE = 20  # times; classes do not differ that much in depth or brightness

_SEPARATOR = re.compile(r"[\s._:|/()\[\]-]+")
_STAR_COLUMNS = ("gene_id", "unstranded", "stranded_first", "stranded_second")
_STAR_TOTALS = "n_(unmapped|multimapping|nofeature|ambiguous)"
_UNNAMED = "unnamed"  # the measurement in a column that has only its sample's name
_NAMELESS_SAMPLE = "the sample"
_OTHER_IDS = "(t )?names?|(protein|mirna) ids?"
_ABOUT_A_GENE = f"{column_names.GENE_ID}|{column_names.SYMBOL}|{column_names.ENTREZ}|{column_names.DESCRIPTION}"
_NOT_A_SAMPLE = (
    f"{column_names.ABOUT_GENES}|{measurement_names.KNOWN}|uq unstranded|pme|raw|normali[sz]ed|ci .*|coefficient .*"
)

# For each measurement, the position of each sample's column.
Columns = dict[str, dict[str, int]]


@dataclass(frozen=True)
class OneMeasurement:
    """A table cut down to one column for each sample, and the name of the measurement in those columns."""

    table: RawTable
    name: str
    names_samples: bool


def one_measurement(table: RawTable, hints: Hints) -> OneMeasurement | None:
    """Keep one column of each sample. None where every column of numbers is a sample or a gene of its own."""
    if hints.values == measurement_names.EVERY_COLUMN or _has_samples_in_rows(table, hints):
        return None
    table = _with_ids_first(_with_names(table, hints))
    numeric = _numeric_columns(table)
    columns = _under_two_headers(table, numeric)
    if columns:
        table = replace(table, rows=table.rows[1:])
    else:
        columns = _named_with_samples(table, numeric, hints)
        if len(columns) < 2 or _size(columns) == len(columns):  # raw_count and scaled_count are not two samples
            columns = _of_one_sample(table, numeric, hints) or columns
    if not columns:
        return None
    name = measurement_names.choose(list(columns), hints.values)
    _check_counts_are_whole(table, columns, name)
    return OneMeasurement(_narrowed(table, numeric, columns, name), name, _NAMELESS_SAMPLE not in columns[name])


def _has_samples_in_rows(table: RawTable, hints: Hints) -> bool:
    if hints.orientation is not None:
        return hints.orientation == "samples_in_rows"
    if len(table.names) > len(table.rows):  # splitting thousands of gene ids would be slow
        probed = table.names[spread(len(table.names), PROBED_NAMES)]
        parts = [*probed, *(part for name in probed for _, part, _ in _splits(name))]
        parts += table.cells.text(table.rows[0], table.columns[:MAX_MEASUREMENTS]).tolist()
        is_asked_for = hints.values is not None and column_names.find(hints.values, parts) is not None
        if not is_asked_for and not measurement_names.are_known(parts).any():
            return True
    has_label = column_names.named(table.names, f"{column_names.LABEL}|{column_names.OUTCOME}").any()
    return bool(has_label or column_names.among(table.names, hints.about_samples).any())


def _with_names(table: RawTable, hints: Hints) -> RawTable:
    """Name the columns of a file without a header: STAR's as GDC does, others by number if one is asked for."""
    if table.has_header and not column_names.named(table.names[:1], _STAR_TOTALS)[0]:
        return table
    first_ids = table.cells.text(table.rows[: len(_STAR_COLUMNS)], table.columns[0])
    if len(table.names) == len(_STAR_COLUMNS) and column_names.named(first_ids, _STAR_TOTALS).any():
        names = np.array(_STAR_COLUMNS, object)
    elif hints.values is not None and hints.values.startswith("column_"):
        names = column_names.numbered("column", len(table.names))
    else:
        return table
    return replace(table, names=names, has_header=True, findings=[])


def _with_ids_first(table: RawTable) -> RawTable:
    """Where the first column holds numbers and a later one is named as ids and holds text, that one comes first."""
    is_text = table.cells.kinds[table.rows[-1], table.columns] == TEXT
    could_be_ids = is_text & column_names.named(table.names, f"{column_names.GENE_ID}|{_OTHER_IDS}")
    if is_text[0] or not could_be_ids.any() or column_names.named(table.names[:1], _ABOUT_A_GENE)[0]:
        return table
    order = np.argsort(np.arange(len(is_text)) != could_be_ids.argmax(), kind="stable")
    return replace(table, columns=table.columns[order], names=table.names[order])


def _numeric_columns(table: RawTable) -> np.ndarray:
    """The positions of the columns that hold numbers and could be values, which the first one is not."""
    kinds = table.cells.kinds[np.ix_(table.rows[spread(len(table.rows), PROBED_ROWS)], table.columns)]
    is_numeric = (kinds == NUMBER).sum(axis=0) >= (kinds == TEXT).sum(axis=0)
    is_numeric[0] = False
    return np.flatnonzero(is_numeric & ~column_names.named(table.names, _ABOUT_A_GENE))


def _under_two_headers(table: RawTable, numeric: np.ndarray) -> Columns:
    """Samples in the header, repeated or in merged cells, above a row of measurements."""
    if not len(numeric) or (table.cells.kinds[table.rows[0], table.columns[numeric]] != TEXT).any():
        return {}
    second_row = table.cells.text(table.rows[0], table.columns)
    columns: Columns = defaultdict(dict)
    sample = ""
    for position in range(1, len(table.names)):
        sample = table.names[position] or sample
        if position in numeric:
            columns[second_row[position]][sample] = position
    is_grid = len({tuple(samples) for samples in columns.values()}) == 1
    is_whole = sum(map(len, columns.values())) == len(numeric)
    if is_grid and is_whole and len(columns) > 1 and measurement_names.are_known(list(columns)).any():
        return columns
    return {}


def _of_one_sample(table: RawTable, numeric: np.ndarray, hints: Hints) -> Columns:
    """Columns that are named by their measurement alone. The sample is named later, after its file."""
    names = table.names[numeric]
    if not 0 < len(names) <= MAX_MEASUREMENTS or not _has_a_row_for_each_gene(table):
        return {}
    is_asked_for = hints.values is not None and column_names.find(hints.values, names) is not None
    if not is_asked_for and not _are_named_as_measurements(names):
        return {}
    if len(set(names)) < len(names) and measurement_names.are_known(names).sum() > len(set(names)):
        raise InputError(
            f"Its columns repeat ({listing(dict.fromkeys(names))}) without the names of their samples. Give the "
            "samples' own files as `expression`, or name the columns as in S1_TPM."
        )
    return {name: {_NAMELESS_SAMPLE: position} for name, position in zip(names, numeric, strict=True)}


def _are_named_as_measurements(names: np.ndarray) -> bool:
    could_be_samples = pd.unique(names[~column_names.named(names, column_names.ABOUT_GENES)])
    if column_names.first_named(names, *measurement_names.MEASUREMENTS) is None:
        return False
    n_known = column_names.named(could_be_samples, f"(.*[_. -])?({measurement_names.KNOWN})([_. -].*)?").sum()
    return bool(n_known >= max(2, MIN_SHARE_OF_KNOWN_NAMES * len(could_be_samples)))


def _has_a_row_for_each_gene(table: RawTable) -> bool:
    ids = table.cells.text(table.rows[:PROBED_ROWS], table.columns[0])
    spread_ids = table.column(0, PROBED_ROWS)
    return all(len(set(some.tolist())) >= MIN_SHARE_OF_DISTINCT_IDS * len(some) for some in (ids, spread_ids))


def _named_with_samples(table: RawTable, numeric: np.ndarray, hints: Hints) -> Columns:
    """The first convincing way to split the names into samples and measurements: known words, then most columns."""

    def merit(columns: Columns) -> tuple[int, int]:
        return min(measurement_names.are_known(list(columns)).sum(), 2), _size(columns)

    grids = [grid for grid in _grids(table.names, numeric) if _size(grid) >= MIN_SHARE_OF_COLUMNS * len(numeric)]
    grids.sort(key=merit, reverse=True)
    for columns in grids:
        if _are_measurements(columns, table, hints):
            return columns if _needs_narrowing(columns, table, hints) else {}
    return {}


def _splits(name: str) -> Iterator[tuple[str, str, str]]:
    """Each way to read a name as (where the measurement stands, measurement, sample)."""
    for separator in _SEPARATOR.finditer(name):
        start, end = name[: separator.start()], name[separator.end() :].rstrip(")]")
        if start.count("(") > start.count(")"):
            start += ")"
        if start and end:
            yield "first", start, end
            yield "last", end, start


def _grids(names: np.ndarray, numeric: np.ndarray) -> Iterator[Columns]:
    """Each set of samples that some measurement has, with all the measurements that those samples have."""
    positions: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    measurements_of: dict[str, set[tuple[str, str]]] = defaultdict(set)
    for position in numeric.tolist():
        for side, measurement, sample in [("", _UNNAMED, names[position]), *_splits(names[position])]:
            positions[side, measurement][sample] = position
            measurements_of[sample].add((side, measurement))
    fewest_samples = MIN_SHARE_OF_COLUMNS * len(numeric) / MAX_MEASUREMENTS
    for samples in dict.fromkeys(tuple(found) for found in positions.values() if len(found) >= fewest_samples):
        shared = set.intersection(*(measurements_of[sample] for sample in samples))
        if len(shared) <= MAX_MEASUREMENTS:
            in_order = sorted(shared, key=lambda key: positions[key][samples[0]])
            yield {key[1]: {sample: positions[key][sample] for sample in samples} for key in in_order}


def _size(columns: Columns) -> int:
    return sum(map(len, columns.values()))


def _are_measurements(columns: Columns, table: RawTable, hints: Hints) -> bool:
    names = list(columns)
    samples = list(columns[names[0]])
    if names == [_UNNAMED] or column_names.named(samples, _NOT_A_SAMPLE).all():
        return False
    if hints.values is not None and column_names.find(hints.values, names) is not None:
        return True
    n_known = int(measurement_names.are_known(names).sum())
    if n_known > 1 or (n_known == len(names) and len(samples) > 1):
        return True
    is_comparable = n_known == 1 or len(samples) >= MIN_SAMPLES_TO_COMPARE
    return is_comparable and _differ_in_kind(columns, table)


def _needs_narrowing(columns: Columns, table: RawTable, hints: Hints) -> bool:
    """One measurement beside statistics such as p-values is read as it is, unless the sheet has the bare names."""
    names = [table.names[list(samples.values())] for samples in columns.values()]
    measured = [written for written in names if not column_names.named(written, column_names.ABOUT_GENES).all()]
    if len(measured) > 1 or column_names.find(hints.values or "", columns) is not None:
        return True

    def count_listed(samples: Iterable[str]) -> int:
        return sum(any(column_names.loose_id(sample) in ids for ids in hints.sheet_ids) for sample in samples)

    return bool(measured) and count_listed(next(iter(columns.values()))) > count_listed(measured[0])


def _differ_in_kind(columns: Columns, table: RawTable) -> bool:
    """Whether, in every sample, one measurement is far larger than another, whole where it is not, or a rescaling."""
    rows = table.rows[spread(len(table.rows), PROBED_ROWS)]
    positions = np.array([list(samples.values()) for samples in columns.values()])
    values = np.abs(np.nan_to_num(table.cells.values[rows[:, None, None], table.columns[positions]]))
    magnitudes = values.mean(axis=0)  # measurements × samples
    largest, smallest = magnitudes.min(axis=1).max(), magnitudes.max(axis=1).min()
    fractional = has_fraction(values).sum(axis=0) > 0
    within_one = values.max(axis=0) <= 1
    is_far_larger = bool(largest > UNLIKE_MAGNITUDE * smallest)
    return is_far_larger or _divides(fractional) or _divides(within_one) or _are_rescaled(values)


def _are_rescaled(values: np.ndarray) -> bool:
    """Whether two measurements differ but put each sample's genes in one order, as raw and normalised values do."""
    if values.shape[1] < 2 or len(np.unique(values[:, 0, 0])) < MIN_VALUES_TO_ORDER:
        return False
    first, second = values[:, 0], values[:, 1]
    in_order = np.take_along_axis(second, np.lexsort((second, first), axis=0), axis=0)
    return bool((np.diff(in_order, axis=0) >= 0).all()) and not np.array_equal(first, second)


def _divides(has_trait: np.ndarray) -> bool:
    """Whether one measurement has a trait in all samples and another in none."""
    return bool(has_trait.all(axis=1).any() and (~has_trait).all(axis=1).any())


def _check_counts_are_whole(table: RawTable, columns: Columns, name: str) -> None:
    """STAR counts whole reads, so a fraction shows that a spreadsheet wrote 1085 as 1.085."""
    if name.lower() in _STAR_COLUMNS:
        values = table.cells.values[np.ix_(table.rows, table.columns[list(columns[name].values())])]
        if len(fractions := values[has_fraction(values)]):
            raise InputError(
                f"'{name}' counts whole reads, but holds {fractions[0]:g}. If points set off thousands, set "
                'decimal = ","; if the values are no longer counts, rename the column.'
            )


def _narrowed(table: RawTable, numeric: np.ndarray, columns: Columns, name: str) -> RawTable:
    """The table with the genes' ids and symbols, and one measurement under the names of its samples."""
    names = table.names.copy()
    names[list(columns[name].values())] = list(columns[name])
    is_kept = column_names.named(table.names, f"{_ABOUT_A_GENE}|names?")
    is_kept[[0, *columns[name].values()]] = True
    others = [other for other in columns if other != name]
    text = f"The values are those of '{name}'."
    if others:
        text += f" To use another of a sample's columns ({listing(others)}), set `values`."
    repeating = [position for samples in columns.values() for position in samples.values()]
    if len(strays := np.setdiff1d(numeric, repeating)):
        text += f" Columns of no sample are left out: {listing(table.names[strays])}."
    lacks_samples = any(name in stray for stray in table.names[strays] if stray != name)
    findings = [*table.findings, Finding("warning" if lacks_samples else "note", text, "measurement_chosen")]
    if column_names.named(names[:1], "transcript ids?")[0] and not column_names.named(names, column_names.SYMBOL).any():
        names[column_names.named(names, "gene ids?")] = "gene name"  # by which `collapse` sums the transcripts
    kept = np.flatnonzero(is_kept)
    kept = kept[np.argsort(table.columns[kept])]  # the reader takes columns in the order of the file
    return replace(table, columns=table.columns[kept], names=names[kept], findings=findings)
