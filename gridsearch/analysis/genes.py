"""What a run's gene lists say: how often each gene is chosen, which way it points, and what could replace it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gridsearch.analysis.sweep_results import SweepResults
from gridsearch.core.moments import class_moments
from gridsearch.data.dataset import Dataset
from gridsearch.experiment.sweep import PreparedData

_STAND_INS = 3
_WITH_STAND_INS = 200  # the most chosen genes; each costs a pass over the matrix


def by_frequency(lists: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Genes from the most chosen down, the share of lists that hold each, and its mean rank in those."""
    genes, places, counts = np.unique(np.concatenate(lists), return_inverse=True, return_counts=True)
    ranks = np.bincount(places, np.concatenate([np.arange(1, len(one) + 1) for one in lists])) / counts
    order = np.lexsort([ranks, -counts])
    return genes[order], counts[order] / len(lists), ranks[order]


def named(data: Dataset, columns: np.ndarray) -> pd.DataFrame:
    """The ids of these columns, with symbols and descriptions where the dataset has them."""
    ids = data.gene_ids(columns)
    about = data.annotations.reindex(ids).fillna("") if len(data.annotations.columns) else {}
    return pd.DataFrame({"gene": ids, **{name: about[name].to_numpy() for name in about}})


def gene_table(data: Dataset, prepared: PreparedData, lists: Sequence[np.ndarray]) -> pd.DataFrame:
    """Direction and stand-ins describe all samples, as preprocessed. They are no part of any score."""
    genes, frequencies, ranks = by_frequency(lists)
    X, kept = expression(prepared)
    places = pd.Index(kept).get_indexer(genes)  # −1 for a gene that a filter keeps in some folds only
    highest = class_moments(X[:, places], data.codes).means.argmax(axis=0)
    stand_ins = np.full(len(genes), "", object)
    stand_ins[:_WITH_STAND_INS] = _stand_ins(X, places[:_WITH_STAND_INS], data.gene_ids(kept))
    return named(data, genes).assign(
        frequency=frequencies,
        mean_rank=ranks,
        higher_in=np.where(places >= 0, data.classes[highest], ""),
        stand_ins=np.where(places >= 0, stand_ins, ""),
    )


def expression(prepared: PreparedData) -> tuple[np.ndarray, np.ndarray]:
    """All samples as preprocessed together, for describing them, and the dataset's column behind each of theirs."""
    if not prepared.fits:
        return prepared.X, np.arange(prepared.X.shape[1])
    fitted = prepared.preprocessing.fit(prepared.X, prepared.y, prepared.seed % 2**31)
    return fitted.transform(prepared.X), fitted.kept


def _stand_ins(X: np.ndarray, places: np.ndarray, ids: np.ndarray) -> list[str]:
    chosen = X[:, places] - X[:, places].mean(axis=0)
    products = chosen.T @ X  # one side centred is enough, and spares a copy of the matrix
    norms = np.sqrt(class_moments(X, np.zeros(len(X), np.int64)).squares[0])
    scale = np.outer(norms[places], norms)
    r = np.divide(products, scale, out=np.zeros_like(products), where=scale > 0)
    r[np.arange(len(places)), places] = 0
    near = np.argpartition(-np.abs(r), min(_STAND_INS, r.shape[1] - 1), axis=1)[:, :_STAND_INS]
    return [
        ", ".join(f"{ids[gene]} ({row[gene]:.2f})" for gene in sorted(genes, key=lambda g: -abs(row[g])) if row[gene])
        for row, genes in zip(r, near, strict=True)
    ]


def columns_named(data: Dataset, name: str) -> np.ndarray:
    """The columns with this id or, failing that, with it as their id or symbol in any letter case."""
    if len(exact := np.flatnonzero(data.genes == name)):
        return exact
    about = named(data, np.arange(len(data.genes))).filter(["gene", "symbol"])
    return np.flatnonzero((about.map(str.casefold) == name.casefold()).any(axis=1))


def shares(search: SweepResults, columns: np.ndarray) -> np.ndarray:
    """For each run, the share of its folds whose list holds any of these columns."""
    per_run = [
        one.holding(columns)[:, search.folds].mean(axis=1)[search.sweep.grid.selection_of]
        for one in search.cell_results
    ]
    if search.nested_run is not None:
        per_run.append(np.mean([np.isin(one, columns).any() for one in search.genes(search.nested_run)], keepdims=True))
    return np.concatenate(per_run)


def labels(about: pd.DataFrame) -> list[str]:
    """Genes as people read them: the id, with the symbol where there is another."""
    pairs = zip(about["gene"], about.get("symbol", about["gene"]), strict=True)
    return [gene if symbol in ("", gene) else f"{gene} ({symbol})" for gene, symbol in pairs]
