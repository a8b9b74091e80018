"""MATLAB files: the largest matrix holds the values, and vectors as long as its sides describe them."""

import io
import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gridsearch.core.errors import InputError
from gridsearch.data import column_names
from gridsearch.data.limits import check_shape, check_values
from gridsearch.data.readers import frame
from gridsearch.data.readers._files import extra, in_subprocess
from gridsearch.data.readers._hints import Hints
from gridsearch.data.readers._layout import to_table
from gridsearch.data.table import Table

_LABELS = f"{column_names.LABEL}|y|gnd|targets?|classes|groups?|grp"


def recognises(data: bytes) -> bool:
    return data.startswith((b"MATLAB 5.0", b"MATLAB 7.3"))


def read(data: bytes, hints: Hints) -> Table:
    reader = _version_7_3 if data.startswith(b"MATLAB 7.3") else _variables
    variables = in_subprocess("a MATLAB file", len(data), lambda: reader(data))
    matrices = {name: item for name, item in variables.items() if item.ndim == 2 and item.dtype.kind in "biuf"}
    if (hints.layer is not None and hints.layer not in matrices) or not matrices:
        raise InputError(f"It has no such matrix of numbers. Its variables are: {', '.join(variables) or 'none'}.")
    name = hints.layer or max(matrices, key=lambda name: matrices[name].size)
    X = matrices[name].astype(float)
    vectors = {
        key: [frame.spelt(value) for value in item.tolist()] for key, item in variables.items() if item.ndim == 1
    }
    vectors = {key: values for key, values in vectors.items() if len(values) in X.shape}
    keys = sorted(vectors, key=lambda key: len(vectors[key]))  # samples are the fewer
    at = column_names.first_named(keys, _LABELS)
    label = next((key for key in keys if key in hints.about_samples), None if at is None else keys[at])
    label = label or next((key for key in keys if 2 <= len(set(vectors[key])) <= len(vectors[key]) / 2), None)
    if label is None:
        return to_table(frame.raw_table(X), hints)
    by_gene = hints.orientation == "genes_in_rows" if hints.orientation else len(vectors[label]) != len(X)
    X = np.ascontiguousarray(X.T if by_gene else X)
    check_shape(*X.shape)
    sheet = {key: values for key, values in vectors.items() if len(values) == len(X)}
    about_genes = [key for key in keys if len(vectors[key]) == X.shape[1] and key != label]
    table = Table(
        X, column_names.numbered("gene", X.shape[1]), column_names.numbered("sample", len(X)), defaults={"label": label}
    )
    if (
        at := column_names.first_named(
            about_genes, f"{column_names.GENE_ID}|{column_names.SYMBOL}", ".*(gene|probe|feat|name).*"
        )
    ) is not None:
        table.genes = np.array(vectors[about_genes[at]], object)
    if (at := column_names.first_named(list(sheet), column_names.SAMPLE_ID, "ids")) is not None:
        table.samples = np.array(sheet.pop(list(sheet)[at]), object)
    if len(X) == X.shape[1] and not hints.orientation:
        table.warn("The matrix is square, and its rows were read as samples. To be sure, set `orientation`.")
    if len(matrices) > 1:
        table.note(f"The values are the variable {name}, of {', '.join(matrices)}. To use another, set `layer`.")
    return replace(table, sheet=pd.DataFrame(sheet, dtype=object), has_ids=at is not None)


def _variables(data: bytes) -> dict[str, np.ndarray]:
    from scipy.io import loadmat, whosmat

    check_values(sum(math.prod(shape) for _, shape, _ in whosmat(io.BytesIO(data))))
    return _flattened(loadmat(io.BytesIO(data), simplify_cells=True))


def _flattened(struct: dict[str, Any]) -> dict[str, np.ndarray]:
    found: dict[str, np.ndarray] = {}
    for name, item in struct.items():
        if isinstance(item, dict):
            found |= _flattened(item)
        elif not name.startswith("__"):
            found[name] = item.toarray() if hasattr(item, "toarray") else np.asarray(item)
    return found


def _version_7_3(data: bytes) -> dict[str, np.ndarray]:
    """These are HDF5 files, with matrices transposed and text as references to arrays of code points."""
    h5py = extra("h5py")
    with h5py.File(io.BytesIO(data)) as file:
        arrays = {name: item for name, item in file.items() if isinstance(item, h5py.Dataset)}
        check_values(sum(item.size for item in arrays.values()))
        found = {name: item[()].T.squeeze() for name, item in arrays.items()}
        for name, item in found.items():
            if item.dtype == object:
                found[name] = np.array(["".join(map(chr, file[cell][()].ravel())) for cell in item.ravel()], object)
        return found
