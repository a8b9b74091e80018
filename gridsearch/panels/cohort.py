"""New samples: reading them, and finding a panel's genes and classes among theirs."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gridsearch.core.errors import InputError, listing
from gridsearch.core.keys import digest
from gridsearch.data import gene_matching
from gridsearch.data.dataset import Dataset
from gridsearch.data.loading.labels import class_named
from gridsearch.data.loading.pipeline import load_unlabelled
from gridsearch.data.public import is_public
from gridsearch.data.source import DataSource

_FEWEST_TO_RECOGNISE = 10  # distinct values; fewer are equal in two samples by chance


def read(data: Any, genes: np.ndarray, keys: Mapping[str, Any]) -> Dataset:
    """Samples from whatever ``load_dataset`` takes, or one sample as a Series. They need no labels."""
    if isinstance(data, Dataset):
        if keys:
            raise InputError(f"A loaded dataset has its '{next(iter(keys))}' already: pass it to load_dataset instead.")
        return data
    if isinstance(data, np.ndarray):
        raise InputError("An array has no gene ids to match. Give a DataFrame with the ids as columns, or a file.")
    if isinstance(data, pd.Series):
        data = data.to_frame("sample_1" if data.name is None else data.name).T.infer_objects()
    public = isinstance(data, str) and is_public(data) and not Path(data).is_file()
    source = DataSource.parse({"use" if public else "expression": data, **keys})
    for file in source.files(Path()):
        if not file.exists():
            raise InputError(f"There is no file {file}. Check its name, and the folder that you are in.")
    samples = load_unlabelled(source, Path(), gene_matching.spellings(genes))
    if source.label is not None and not (samples.y != "").any():  # labels that were asked for must not go unnoticed
        said = (finding.text for finding in samples.findings if finding.text.startswith("The samples have no labels"))
        raise InputError(next(said, "The label is empty for every sample. Name another, or leave it out."))
    return samples


def left_out(data: Dataset) -> list[str]:
    """What the reader said of rows that it took for no samples, and which therefore get no row of calls."""
    return [finding.text for finding in data.findings if "are not samples" in finding.text]


def check_repeated_ids(wanted: np.ndarray, data: Dataset, gene_order: str) -> None:
    """Repeats of an id are told apart by their order alone, which holds only if the genes come as in training."""
    columns = gene_matching.match(wanted, data.genes)
    repeated_ids = set(data.renamed_genes.values())
    repeated = [gene for gene in data.written_genes[columns[columns >= 0]] if gene in repeated_ids]
    if repeated and digest(data.genes) != gene_order:
        raise InputError(
            f"The data repeats the ids {listing(dict.fromkeys(repeated))}, and its genes are not in the training "
            f"data's order, so it is unclear which the panel means. Name each once, as training did: the first "
            f"{repeated[0]}, the second {repeated[0]}_2."
        )


def in_panel_spelling(y: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Labels as the panel spells its classes. Others stay as they are."""
    spellings = {}
    for name in set(y.tolist()) - {""}:
        with suppress(InputError):
            spellings[name] = class_named(name, classes, "label")
    return np.array([spellings.get(name, name) for name in y], object)


def marks(raw: np.ndarray, optional: np.ndarray, samples: np.ndarray) -> list[set[str]]:
    """Digests by which to know a training sample again: its id with the panel's genes, and all its values."""
    with np.errstate(over="ignore"):
        rounded = np.nan_to_num(raw.astype(np.float32)) + np.float32(0)  # files seldom keep every digit
    return [
        {digest(sample, row[~optional]), *([digest(row)] if len(np.unique(row)) >= _FEWEST_TO_RECOGNISE else [])}
        for sample, row in zip(samples, rounded, strict=True)
    ]
