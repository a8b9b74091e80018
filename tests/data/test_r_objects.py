"""R's files, as r_files/make.R wrote them."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gridsearch import InputError, load_dataset
from gridsearch.data.readers import read, read_sheet

FILES = Path(__file__).parent / "r_files"
COUNTS = np.add.outer(np.arange(1, 7), 10 * np.arange(1, 9))
GENES = [f"g{number}" for number in range(1, 9)]
SAMPLES = [f"s{number}" for number in range(1, 7)]
Y = ["tumour", "normal"] * 3


@pytest.mark.parametrize(
    ("name", "label", "has_symbols"),
    [
        ("data_frame.rds", "dx", False),
        ("workspace.RData", "dx", False),
        ("dge_list.rds", "group", True),
        ("expression_set.rda", "dx", True),
        ("summarized_experiment.rds", "dx", True),
        ("old_summarized_experiment.rds", "dx", True),
    ],
)
def test_values_come_with_their_sample_and_gene_tables(name, label, has_symbols):
    table = read(FILES / name)
    np.testing.assert_array_equal(table.X, COUNTS)
    assert (table.genes.tolist(), table.samples.tolist(), table.sheet[label].tolist()) == (GENES, SAMPLES, Y)
    assert table.annotations.to_dict("list") == ({"symbol": list("ABCDEFGH")} if has_symbols else {})


@pytest.mark.parametrize("name", ["list.rds", "dge_list.rds"])
def test_an_object_suggests_its_label(name):
    table = read(FILES / name)
    np.testing.assert_array_equal(table.X, COUNTS)
    assert table.sheet[table.defaults["label"]].tolist() == Y


def test_a_matrix_takes_the_labels_of_its_own_list():
    table = read(FILES / "two_lists.rds", layer="test$x")
    assert (table.samples.tolist(), table.sheet["y"].tolist()) == (SAMPLES[3:], Y[3:])


def test_a_missing_integer_is_missing():
    expected = COUNTS.astype(float)
    expected[2, 1] = np.nan
    np.testing.assert_array_equal(read(FILES / "matrix.rds", orientation="genes_in_rows").X, expected)


@pytest.mark.parametrize("sheet", ["sheet.rds", "workspace.RData", "expression_set.rda", "summarized_experiment.rds"])
def test_a_sheet_is_joined_by_its_row_names(sheet):
    data = load_dataset(FILES / "sparse.rds", samples=FILES / sheet, label="dx", are_genes=GENES)
    np.testing.assert_array_equal(data.X, COUNTS)
    assert data.y.tolist() == Y


def test_cells_read_as_r_writes_them():
    sheet = read_sheet(FILES / "sheet.rds").set_index("id")
    expected = [["normal", "", "FALSE", "2020-02-01", "Zürich"], ["tumour", "61", "", "2020-02-02", "Zürich"]]
    assert sheet.loc[["s2", "s3"]].to_numpy().tolist() == expected


@pytest.mark.parametrize("key", ["layer", "values"])
def test_an_assay_can_be_chosen(key):
    path = FILES / "summarized_experiment.rds"
    assert "assay counts, of counts, tpm" in read(path).findings[0].text
    np.testing.assert_array_equal(read(path, **{key: "tpm"}).X, COUNTS / 2)
    with pytest.raises(InputError, match="tpm"):
        read(path, **{key: "tmp"})


def test_a_file_may_be_compressed_twice(tmp_path):
    (tmp_path / "twice").write_bytes(gzip.compress((FILES / "dge_list.rds").read_bytes()))
    pd.testing.assert_frame_equal(read(tmp_path / "twice").sheet, read(FILES / "dge_list.rds").sheet)


def test_other_objects_and_broken_files_are_named(tmp_path):
    with pytest.raises(InputError, match=r"holds no matrix.*formula"):
        read(FILES / "formula.rds")
    (tmp_path / "half").write_bytes(gzip.decompress((FILES / "dge_list.rds").read_bytes())[:300])
    with pytest.raises(InputError, match="Cannot read it as an R object"):
        read(tmp_path / "half")


def test_a_table_with_ids_is_not_joined_by_position_to_a_matrix_without():
    with pytest.raises(InputError, match="samples is not used"):
        load_dataset(FILES / "list_without_ids.rds", label="dx")
