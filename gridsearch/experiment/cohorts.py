"""Two datasets as one, so that training on the first and testing on the second is a fold like any other."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gridsearch.core.errors import InputError, listing
from gridsearch.core.keys import digest
from gridsearch.data.audit.duplicates import duplicates_between, linked
from gridsearch.data.dataset import Dataset, DatasetSnapshot, Finding
from gridsearch.data.gene_matching import shared_genes
from gridsearch.data.scale import value_scale
from gridsearch.experiment.sweep import PreprocessedDataset
from gridsearch.validation.schemes.cross_dataset import CrossDataset


def join(
    scheme: CrossDataset,
    first: Dataset,
    preprocessings: list[PreprocessedDataset],
    second: Dataset,
    own: list[PreprocessedDataset] | None,
) -> tuple[Dataset, list[PreprocessedDataset], list[Finding]]:
    """The joint dataset on the shared genes, and its variants. ``own`` are the second's, if it has its own steps."""
    common = shared_genes([first, second])
    ambiguous = common.check_ambiguous()
    shared, test_columns = common.columns
    if scheme.train == scheme.test:
        raise InputError("train and test name the same dataset. Name two, or use kfold.")
    if not len(shared):
        raise InputError(
            f"{scheme.train} ({listing(first.genes, 3)}) and {scheme.test} ({listing(second.genes, 3)}) share no gene "
            "id. Give both the same kind of ids, for instance with `collapse`."
        )

    def stacked(train: np.ndarray, test: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(np.vstack([train[:, shared], test[:, test_columns]]))

    patients = _shared_groups(first, second)
    advice = f"If they are other patients, name them apart, or give {scheme.test} group = false."
    if len(patients) == len(second.y):
        raise InputError(f"Every group of {scheme.test} is in {scheme.train} too, so nobody is left to test. {advice}")
    clash = np.isin(second.samples, first.samples).any()
    samples = np.concatenate([first.samples, f"{scheme.test}:" + second.samples if clash else second.samples])
    data = DatasetSnapshot(
        stacked(first.X, second.X),
        np.concatenate([first.y, _labels(scheme, first, second)]),
        first.genes[shared],
        samples,
        first.positive,
        _groups(first, second, patients),
        sheet=pd.DataFrame({"split": np.repeat(["train", "test"], [len(first.y), len(second.y)])}, index=samples),
        annotations=first.annotations,
    )
    findings = [Finding("note", f"{scheme.train} and {scheme.test} share {len(shared):,} genes, matched by id.")]
    findings += ambiguous
    if patients:
        findings.append(Finding("warning", f"Groups of one name in both datasets count as one patient. {advice}"))
    joint = []
    for preprocessed in preprocessings:
        train, test = preprocessed.prepared, _counterpart(scheme, preprocessed, second, own)
        if (value_scale(train.X) == "logged") != (value_scale(test.prepared.X) == "logged"):
            text = f"Of {scheme.train} and {scheme.test}, only one looks logged once preprocessed. Give each a"
            findings.append(Finding("stop", f"{text} `preprocess` that brings it to the same scale."))
        X = stacked(train.X, test.prepared.X)
        one = PreprocessedDataset.of(preprocessed.name, data, train.preprocessing, X, train.scale, train.seed)
        joint.append(replace(one, key=digest(one.key, preprocessed.key, test.key)))
    return data, joint, findings


def _counterpart(
    scheme: CrossDataset, preprocessed: PreprocessedDataset, second: Dataset, own: list[PreprocessedDataset] | None
) -> PreprocessedDataset:
    steps = preprocessed.prepared.preprocessing
    if own is None:
        return PreprocessedDataset.of("", second, steps, steps.prepare(second.X, second.genes, second.samples), True, 0)
    match = own[0] if len(own) == 1 else next((other for other in own if other.name == preprocessed.name), None)
    if match is None:
        raise InputError(f"{scheme.test} has no preprocessing called '{preprocessed.name}'. Give both the same names.")
    theirs = match.prepared.preprocessing
    if theirs.learns and theirs.identity() != steps.identity():
        raise InputError(
            f"Steps are fitted on {scheme.train} alone. Give {scheme.test} the same `preprocess`, none, "
            "or only steps that treat each sample by itself, such as log2."
        )
    return match


def _labels(scheme: CrossDataset, first: Dataset, second: Dataset) -> np.ndarray:
    spellings = {name.casefold(): name for name in first.classes}
    if strange := [name for name in second.classes if name.casefold() not in spellings]:
        raise InputError(
            f"{scheme.test} has classes that {scheme.train} lacks: {listing(strange)}, against "
            f"{listing(first.classes)}. Rename them with `merge`, or leave them out with `drop`."
        )
    return np.array([spellings[name.casefold()] for name in second.y], object)


def _shared_groups(first: Dataset, second: Dataset) -> list[tuple[int, int]]:
    """Pairs of rows, one in each, whose groups have the same name. A group named after a sample names no patient."""
    if first.groups is None or second.groups is None:
        return []
    own = {*first.samples, *second.samples}
    rows = {group: row for row, group in enumerate(first.groups) if group not in own}
    return [(rows[group], row) for row, group in enumerate(second.groups) if group in rows]


def _groups(first: Dataset, second: Dataset, shared: list[tuple[int, int]]) -> np.ndarray:
    """Each dataset keeps its own groups; a patient or a sample that is in both joins two of them."""
    codes = np.concatenate([first.group_codes, second.group_codes + len(first.y)])
    rows = pd.Index(first.samples), pd.Index(second.samples)
    pairs = [*shared, *((rows[0].get_loc(a), rows[1].get_loc(b)) for a, b in duplicates_between(first, second))]
    return linked(codes.astype(str).astype(object), [(a, len(first.y) + b) for a, b in pairs])
