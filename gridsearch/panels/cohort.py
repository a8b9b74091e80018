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
from gridsearch.panels.inputs import Inputs

_ABSENT_GENES_SHOWN = 20
_IDS_SHOWN = 3


def read(data: Any, genes: np.ndarray, keys: Mapping[str, Any], values: str | None = None) -> Dataset:
    """Samples from whatever ``load_dataset`` takes, or one sample as a Series. They need no labels.

    ``values`` is the measurement used in training, which is taken again unless the keys name another.
    """
    if isinstance(data, Dataset):
        if keys:
            raise InputError(f"A loaded dataset has its '{next(iter(keys))}' already: pass it to load_dataset instead.")
        return data
    if isinstance(data, np.ndarray):
        raise InputError("An array has no gene ids to match. Give a DataFrame with the ids as columns, or a file.")
    if isinstance(data, pd.Series):
        data = data.to_frame("sample_1" if data.name is None else data.name).T.infer_objects()
    is_public_name = isinstance(data, str) and is_public(data) and not Path(data).is_file()
    source = DataSource.parse({"use" if is_public_name else "expression": data, "values": values, **keys})
    for file in source.files(Path()):
        if not file.exists():
            raise InputError(f"There is no file {file}. Check its name, and the folder that you are in.")
    samples = load_unlabelled(source, Path(), gene_matching.spellings(genes))
    if source.label is not None and not (samples.y != "").any():  # labels that were asked for must not go unnoticed
        said = (finding.text for finding in samples.findings if finding.code == "no_labels")
        raise InputError(next(said, "The label is empty for every sample. Name another, or leave it out."))
    return samples


def left_out(data: Dataset) -> list[str]:
    """What the reader said of rows that it took for no samples, and which therefore get no row of predictions."""
    return [finding.text for finding in data.findings if finding.code == "not_samples"]


def gather(data: Dataset, inputs: Inputs, about: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """The data's values of a panel's genes, and which of those it lacks. Raises ``InputError`` if it lacks too much."""
    columns = gene_matching.match(inputs.genes, data.genes)
    is_absent = columns < 0
    if not inputs.can_do_without(is_absent):
        raise InputError(_absent_genes_message(data, inputs, is_absent, about["collapse"]))
    _check_repeated_ids(inputs.genes[inputs.is_essential], data, about["gene_order"])
    return np.where(is_absent, np.nan, data.X.take(columns, axis=1)), is_absent


def _absent_genes_message(data: Dataset, inputs: Inputs, is_absent: np.ndarray, collapse: str | None) -> str:
    if (is_absent & inputs.is_essential).any():
        wanted = inputs.is_essential
        which = f"the panel's {wanted.sum():,} genes"
    else:
        wanted = ~inputs.is_background
        which = f"the {wanted.sum():,} genes that preprocessing reads, which is too many to leave out"
    absent = inputs.genes[is_absent & wanted]
    text = f"The data lacks {len(absent):,} of {which}: {listing(absent, _ABSENT_GENES_SHOWN)}."
    if is_absent[wanted].all():
        text += f" Its ids look like {listing(data.genes, _IDS_SHOWN)}: check that they are of the same kind."
        if collapse:
            text += f" Training collapsed probes to genes, as --collapse {collapse} does."
    return f"{text} For a panel refitted on the shared genes: gridsearch panel FILE -o PANEL --shared-with DATA"


def _check_repeated_ids(wanted: np.ndarray, data: Dataset, gene_order: str) -> None:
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
