"""Which rows and columns of a table are genes and samples, and which say something about them."""

from dataclasses import dataclass

import numpy as np

from gridsearch.core.text import listing
from gridsearch.data import column_names
from gridsearch.data.readers._hints import Hints
from gridsearch.data.table import Table


@dataclass
class Axis:
    """The rows or the columns of a table's body: where they are, their names, and what they hold."""

    positions: np.ndarray
    names: np.ndarray
    is_text: np.ndarray
    has_numbers: np.ndarray
    set_apart: np.ndarray  # known to hold ids or metadata
    is_rows: bool

    @property
    def is_blank(self) -> np.ndarray:
        return ~(self.is_text | self.has_numbers)

    @property
    def noun(self) -> str:
        return "rows" if self.is_rows else "columns"

    def listing(self, chosen: np.ndarray) -> str:
        return listing(name or "(no name)" for name in self.names[chosen])


def choose_genes(genes: Axis, hints: Hints, result: Table) -> np.ndarray:
    """Which entries are genes. What holds numbers and is left out is reported in ``result``."""
    is_metadata = genes.set_apart | column_names.among(genes.names, hints.about_samples)
    is_suspect = _is_named_unlike_a_gene(genes, hints)
    left_out = is_suspect & genes.has_numbers & ~genes.is_text & ~is_metadata
    left_out[left_out] = ~column_names.named(genes.names[left_out], column_names.LABEL)
    if left_out.any():
        result.note(
            f"These {genes.noun} hold numbers, but their names are not those of genes, so they are left out: "
            f"{genes.listing(left_out)}. List any that is a gene in `are_genes`.",
            "not_named_like_genes",
        )
    mostly_text = genes.is_text & genes.has_numbers & ~is_metadata & ~is_suspect
    if mostly_text.any():
        result.warn(
            f"These hold more text than numbers, so they are not used as genes: {genes.listing(mostly_text)}. "
            "If the text marks missing values, empty those cells.",
            "mostly_text",
        )
    return ~(genes.is_text | is_metadata | is_suspect)


def _is_named_unlike_a_gene(genes: Axis, hints: Hints) -> np.ndarray:
    is_suspect = column_names.name_facts(genes.names) | (genes.names == "")
    # Under a header of several rows, pandas gives the name of the index a row of its own.
    is_suspect[genes.is_blank] |= column_names.named(genes.names[genes.is_blank], column_names.GENE_ID)
    for position in np.flatnonzero(is_suspect):
        name = genes.names[position]
        is_suspect[position] = name not in hints.known_genes and column_names.find(name, hints.are_genes) is None
    return is_suspect


def choose_samples(samples: Axis, hints: Hints, known_by_format: bool, result: Table) -> np.ndarray:
    """Which entries are samples. Names decide only where the format does not say which hold values."""
    is_suspect = samples.names == ""
    if not known_by_format:
        pattern = column_names.SUMMARY if samples.is_rows else column_names.ABOUT_GENES
        is_suspect |= column_names.named(samples.names, pattern)
    for position in np.flatnonzero(is_suspect):
        key = column_names.loose_id(samples.names[position])
        is_suspect[position] = not any(key in ids for ids in hints.sheet_ids)
    is_sample = ~(is_suspect | samples.is_blank | samples.is_text | samples.set_apart)
    is_sample |= column_names.among(samples.names, hints.dropped_samples) & ~samples.set_apart  # dropped later
    left_out = ~is_sample & ~samples.set_apart
    if not samples.is_rows:
        left_out &= ~samples.is_text  # columns of text annotate the genes
    if left_out.any():
        text = f"These {samples.noun} are empty or are not samples, and are left out: {samples.listing(left_out)}."
        result.note(text, "not_samples")
    return is_sample
