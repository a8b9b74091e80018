"""Files as they were published, against their known shapes, class sizes and first and last values."""

import numpy as np
import pandas as pd
import pytest

from gridsearch.core.errors import InputError
from gridsearch.data.loading.pipeline import load
from gridsearch.data.scale import value_scale
from gridsearch.data.source import DataSource
from tests.support import public_file

LETTERS = {"label": {"pattern": "^[A-Za-z]+"}}
GOLUB = {"samples": "published/actual.csv", "label": "cancer"}
TITLE = {"label": {"pattern": "Control|Vemurafenib", "column": "title"}}
KIDNEY = {"samples": "wild/KIRC_clinicalMatrix.gz", "label": "sample_type"}
CELLS = [129, 95, 13, 68, 8, 19, 31, 54, 43, 240]


@pytest.mark.parametrize(
    ("name", "keys", "n_genes", "sizes", "corners", "scale"),
    [
        ("published/data_set_ALL_AML_train.csv", GOLUB, 7129, [27, 11], (-214, -10), "raw"),
        ("published/data_set_ALL_AML_independent.csv", GOLUB, 7129, [20, 14], (-342, -60), "raw"),
        ("published/CarcinomaNormaldatasetCancerResearch.csv", LETTERS, 7457, [18, 18], (2, -3), "raw"),
        (
            "wild/GSE14520-GPL571_series_matrix.txt.gz",
            {"label": "tissue"},
            22268,
            [19, 22, 1, 1],
            (6.471, 3.059),
            "logged",
        ),
        ("wild/GSE42872_series_matrix.txt.gz", TITLE, 33297, [3, 3], (7.24559, 12.0653), "logged"),
        ("wild/GDS507.soft.gz", {}, 22645, [9, 8], (4254, 12.7), "raw"),
        ("wild/all_aml_train.gct", {"samples": "wild/all_aml_train.cls"}, 7129, [27, 11], (-214, -10), "raw"),
        ("wild/all_aml_test.res", {"samples": "wild/all_aml_test.cls"}, 7129, [21, 14], (-214, -60), "raw"),
        ("wild/Colon.arff", {}, 2000, [22, 40], (8589.416, 39.63125), "raw"),
        ("wild/colon.mat", {}, 2000, [40, 22], (2, 0), "logged"),
        ("wild/DLBCL.tab", {}, 7070, [58, 19], (-1, -53), "raw"),
        ("wild/colonTumor.data", {}, 2000, [40, 22], (8589.4163, 39.63125), "raw"),
        ("wild/miRNA_HiSeq_gene.gz", KIDNEY, 2048, [1, 240, 70], (1.0552, 2.519046281), "logged"),
        ("wild/counts.txt", LETTERS, 3683, [3, 3, 3], (11588, 3791), "counts"),
        ("wild/SRBCT.xlsx", {}, 2308, [29, 11, 18, 25], (3.2025, 0.148), "raw"),
        ("wild/10x_pbmc68k_reduced.h5ad", {"label": "bulk_labels"}, 765, CELLS, (-0.326, -0.49), "logged"),
    ],
)
def test_a_published_file(name, keys, n_genes, sizes, corners, scale):
    data = load(DataSource.parse({"expression": name, **keys}), public_file("data"))
    assert (data.X.shape[1], np.bincount(data.codes).tolist(), value_scale(data.X)) == (n_genes, sizes, scale)
    assert (data.X[0, 0], data.X[-1, -1]) == pytest.approx(corners)


def test_a_sequencing_series_is_refused():
    with pytest.raises(InputError, match="supplementary files"):
        load(DataSource(expression="wild/GSE99709_series_matrix.txt.gz"), public_file("data"))


def test_the_sample_in_both_of_genepatterns_sets_is_found():
    files = {
        "expression": ["all_aml_train.gct", "all_aml_test.res"],
        "samples": ["all_aml_train.cls", "all_aml_test.cls"],
    }
    data = load(DataSource.parse(files), public_file("data/wild"))
    assert data.groups[0] == data.groups[38] and len(set(data.groups)) == 72


def test_values_equal_those_that_pandas_reads():
    path = public_file("data/tidy/west.csv.gz")
    expected = pd.read_csv(path, index_col=[0, 1], dtype=str).astype(float)
    np.testing.assert_array_equal(load(DataSource(expression=path), path.parent).X, expected)
