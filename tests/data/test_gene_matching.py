"""One matcher finds genes across stacked files, cohorts, annotations and panels."""

import numpy as np
import pandas as pd
import pytest

import gridsearch
from gridsearch import InputError
from gridsearch.data.gene_matching import match, shared_genes

WRITTEN = ["HLA-A", "1007_s_at", "Cer(d16:1/20:0)", "ENSG00000000003.15", "Tp53", "MYC"]
FROM_R = ["HLA.A", "X1007_s_at", "Cer.d16.1.20.0.", "ENSG00000000003", "TP53", "MYC"]


def cohort(genes, seed):
    """Each column has a level of its own: 10 times its position."""
    X = np.random.default_rng(seed).normal(size=(12, len(genes))) + 10 * np.arange(len(genes))
    frame = pd.DataFrame(X, [f"s{seed}_{row}" for row in range(12)], genes)
    frame.insert(0, "label", ["normal", "tumour"] * 6)
    return frame


@pytest.mark.parametrize(
    ("wanted", "offered", "positions"),
    [
        (WRITTEN, FROM_R[::-1], [5, 4, 3, 2, 1, 0]),
        (FROM_R, WRITTEN[::-1], [5, 4, 3, 2, 1, 0]),
        (["Dl", "dl"], ["dl", "Dl"], [1, 0]),
        (["Dl", "dl"], ["DL", "x"], [-1, -1]),
        (["Dl"], ["dl", "DL"], [-1]),
        (["CD4+"], ["CD4-"], [-1]),
        (["CD4+", "CD4-"], ["CD4."], [-1, -1]),
        (["AC004.1"], ["AC004.2"], [-1]),
        (["ENSG01.2", "ENSG01.2_PAR_Y"], ["ENSG01.3_PAR_Y", "ENSG01.3"], [1, 0]),
        (["A", "B"], ["A", "A", "B"], [-1, 2]),
        (["A"], [], [-1]),
    ],
)
def test_ids_match_where_only_one_fits(wanted, offered, positions):
    assert match(np.array(wanted, object), np.array(offered, object)).tolist() == positions


def test_stacking_and_annotations_match_other_spellings():
    second = cohort(FROM_R, 1).iloc[:, ::-1]
    symbols = pd.DataFrame({"probe": FROM_R, "symbol": list("ABCDEF")})
    data = gridsearch.load_dataset([cohort(WRITTEN, 0), second], annotations=symbols)
    assert list(data.genes) == WRITTEN
    assert np.array_equal(data.X[12:], second[FROM_R])
    assert list(data.annotations["symbol"]) == list("ABCDEF")


@pytest.mark.parametrize(
    ("order", "kept"),
    [([0, 1, 2, 3], ["A", "A_2", "B", "C"]), ([3, 2, 1, 0], ["B", "C"]), ([1, 0, 2, 3], ["B", "C"])],
)
def test_repeated_ids_are_paired_only_between_tables_of_one_layout(order, kept):
    first = cohort(["A", "A", "B", "C"], 0)
    second = cohort(["A", "A", "B", "C"], 1).iloc[:, [0, *np.add(order, 1)]]
    stacked = gridsearch.load_dataset([first, second])
    assert list(stacked.genes) == kept
    assert ("ambiguous_gene_ids" in {finding.code for finding in stacked.findings}) == ("A" not in kept)
    loaded = [gridsearch.load_dataset(frame) for frame in (first, second)]
    assert list(loaded[0].genes[shared_genes(loaded).columns[0]]) == kept


def test_files_that_share_only_repeated_ids_are_refused():
    with pytest.raises(InputError, match="cannot be paired"):
        gridsearch.load_dataset([cohort(list("ABAB"), 0), cohort(list("BABA"), 1)])
