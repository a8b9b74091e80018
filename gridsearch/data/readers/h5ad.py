"""AnnData, in memory or as an h5ad file."""

import io
import warnings
from typing import Any

import numpy as np

from gridsearch.core.errors import InputError, unknown
from gridsearch.data.gene_ids import annotations_from
from gridsearch.data.limits import check_bytes, check_shape
from gridsearch.data.readers._files import apart, extra
from gridsearch.data.readers._hints import Hints
from gridsearch.data.readers.frame import as_text
from gridsearch.data.table import Table


def read(data: bytes, hints: Hints) -> Table:
    anndata, h5py = extra("anndata"), extra("h5py")

    def table() -> Table:
        warnings.simplefilter("ignore")  # about old layouts and repeated names, both of which are fine here
        with h5py.File(io.BytesIO(data)) as file:
            sizes: list[int] = []
            file.visititems(lambda _, item: sizes.append(getattr(item, "nbytes", 0)))
            check_bytes(sum(sizes))
        return from_anndata(anndata.read_h5ad(io.BytesIO(data)), hints)

    return apart("an h5ad file", len(data), table)


def from_anndata(annotated: Any, hints: Hints) -> Table:
    layers = dict(annotated.layers) | ({} if annotated.raw is None else {"raw": annotated.raw.X})
    if hints.layer is not None and hints.layer not in layers:
        raise unknown("layer", hints.layer, layers)
    matrix = annotated.X if hints.layer is None else layers[hints.layer]
    if matrix is None:
        raise InputError(f"It has no matrix X. Set `layer` to one of: {', '.join(layers) or '(there are none)'}.")
    genes = annotated.raw.var if hints.layer == "raw" and "raw" not in annotated.layers else annotated.var
    samples = annotated.obs
    check_shape(*matrix.shape)
    matrix = matrix.to_memory() if hasattr(matrix, "to_memory") else matrix
    X = np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix)
    if hints.orientation == "genes_in_rows":
        X, genes, samples = X.T, samples, genes
    gene_ids, sample_ids = (np.array([str(name) for name in about.index], object) for about in (genes, samples))
    X = np.array(X, float, order="C")
    return Table(X, gene_ids, sample_ids, as_text(samples), annotations_from(as_text(genes)))
