"""A loaded dataset."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from gridsearch.core.keys import digest


@dataclass(frozen=True)
class Finding:
    """Something about a dataset that its user should know. A ``stop`` would make the score wrong, so it ends a run.

    ``code`` names the kind of finding. Logic goes by the code, never by the wording of ``text``.
    """

    level: Literal["note", "warning", "stop"]
    text: str
    code: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Expression values as read, before any preprocessing, with what is known of the samples and genes.

    Attributes
    ----------
    X : samples × genes, C-ordered float64, NaN where missing.
    y : the class name of each sample.
    genes, samples : unique ids.
    positive : the class that a high score stands for; None with three classes or more.
    groups : samples that share a value stay on one side of every split. Duplicate samples share one.
    batches : the batch or site of each sample.
    sheet : the other columns about samples, as text, indexed by sample id.
    annotations : ``symbol`` and ``description``, where known, indexed by gene id.
    findings : what loading noticed and did.
    batches_inferred : True where ``batches`` were found in a column or in the files, and not declared with ``batch``.
    renamed_genes : the id as written, such as ``A2M``, for each that a repeat was given, such as ``A2M_2``.
    """

    X: np.ndarray
    y: np.ndarray
    genes: np.ndarray
    samples: np.ndarray
    positive: str | None = None
    groups: np.ndarray | None = None
    batches: np.ndarray | None = None
    sheet: pd.DataFrame = field(default_factory=pd.DataFrame)
    annotations: pd.DataFrame = field(default_factory=pd.DataFrame)
    findings: tuple[Finding, ...] = ()
    batches_inferred: bool = False
    renamed_genes: dict[str, str] = field(default_factory=dict)

    @property
    def written_genes(self) -> np.ndarray:
        """The gene ids as the file has them, repeats included."""
        if not self.renamed_genes:
            return self.genes
        return np.array([self.renamed_genes.get(gene, gene) for gene in self.genes], object)

    @cached_property
    def classes(self) -> np.ndarray:
        """Class names in scikit-learn's order."""
        return np.unique(self.y)

    @cached_property
    def codes(self) -> np.ndarray:
        """Each sample's position in ``classes``."""
        return np.searchsorted(self.classes, self.y).astype(np.int64)

    @cached_property
    def group_codes(self) -> np.ndarray:
        """Each sample's group, numbered from 0 in order of appearance; without groups each sample is its own."""
        return np.arange(len(self.y)) if self.groups is None else pd.factorize(self.groups)[0]

    @cached_property
    def key(self) -> str:
        """A digest of the values and ids. Labels are part of each fold's key instead."""
        return digest(self.X, self.genes, self.samples)

    def gene_ids(self, columns: np.ndarray) -> np.ndarray:
        """Ids for column numbers. Numbers past the last gene are features that a transformer such as PCA made."""
        made = [f"feature_{number + 1}" for number in range(int(columns.max(initial=0)) + 1 - len(self.genes))]
        return (np.concatenate([self.genes, np.array(made, dtype=object)]) if made else self.genes)[columns]

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name} {size}" for name, size in zip(self.classes, np.bincount(self.codes), strict=True))
        return f"Dataset({self.X.shape[0]:,} samples × {self.X.shape[1]:,} genes; {sizes})"
