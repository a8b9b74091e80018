from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gridsearch.core.errors import InputError
from gridsearch.data.audit.duplicates import duplicates_between
from gridsearch.data.loading.pipeline import load, load_unlabelled
from gridsearch.data.source import DataSource
from tests.support import frame, planted


@pytest.fixture
def table():
    return frame(*planted(24, 80))


def loaded(expression, folder=Path(), **keys):
    return load(DataSource.parse({"expression": expression, **keys}), folder)


def said(dataset):
    return "\n".join(finding.text for finding in dataset.findings)


def test_every_gene_keeps_its_identity_and_dates_are_reported(tmp_path):
    ids = ["A2M", "A2M", "NA", "2-Sep", "A2M_2", "44441"]
    rows = [f"{gene},{j}.5,{j * j},3.25,{j - 7}" for j, gene in enumerate(ids)]
    (tmp_path / "x.csv").write_text("\n".join(["gene,T1,T2,N1,N2", *rows]))
    data = loaded("x.csv", tmp_path, label={"pattern": "^[A-Z]"})
    assert list(data.genes) == ["A2M", "A2M_3", "NA", "2-Sep", "A2M_2", "44441"]
    assert data.X[0].tolist() == [0.5, 1.5, 2.5, 3.5, 4.5, 5.5]
    assert "into dates: 2-Sep, 44441" in said(data)


def test_a_sheet_is_joined_by_id_and_what_is_left_out_is_named(table):
    sheet = pd.DataFrame({"age": 50, "Name": [*table.index[:1:-1], "stranger"], "dx": [*table.label[:1:-1], "class0"]})
    data = loaded(table.drop(columns="label"), samples=sheet, label="DX")
    assert data.y.tolist() == table.label[2:].tolist()
    np.testing.assert_array_equal(data.X, table.iloc[2:, 1:])
    assert "2 samples (s0, s1)" in said(data) and "1 sample without values: stranger" in said(data)


def test_ids_that_r_changed_still_join(table):
    values = table.drop(columns="label").set_axis([f"X{i}.A" for i in range(24)])
    sheet = pd.DataFrame({"sample": [f"{i}-A" for i in range(24)], "label": table.label.to_numpy()})[::-1]
    assert loaded(values.T, samples=sheet).y.tolist() == table.label.tolist()


def test_a_sheet_that_contradicts_itself_or_shares_no_id_is_refused(table):
    values, sheet = table.drop(columns="label"), table[["label"]].reset_index()
    with pytest.raises(InputError, match="differing rows for s0"):
        loaded(values, samples=pd.concat([sheet, sheet[:1].assign(label="class1")]))
    with pytest.raises(InputError, match="No sample of the expression table"):
        loaded(values, samples=sheet.assign(sample="p" + sheet["sample"]), orientation="samples_in_rows")


def test_spellings_of_a_class_are_one_and_unlabelled_samples_are_named(table):
    data = loaded(table.assign(label=["Tumor", "tumor", "Tumor ", "Normal", "Normal", "NA"] * 4))
    assert dict(zip(data.classes, np.bincount(data.codes), strict=True)) == {"Normal": 8, "Tumor": 12}
    assert "no label: 4 samples (s5, s11" in said(data)


@pytest.mark.parametrize(
    ("common", "rare", "positive"),
    [
        ("Tumour", "normal", "Tumour"),
        ("tumor", "non-tumor", "tumor"),
        ("RCC", "healthy", "RCC"),
        ("relapse", "no relapse", "relapse"),
        ("ER+", "ER-", "ER+"),
        (1, 0, "1"),
        ("ALL", "AML", "AML"),
        ("adenocarcinoma", "mesothelioma", "mesothelioma"),
    ],
)
def test_the_positive_class(table, common, rare, positive):
    data = loaded(table.assign(label=[common, common, rare] * 8))
    assert data.positive == positive and f"positive class is '{positive}'" in said(data)


def test_keep_drop_and_merge(table):
    table["label"] = list("abcd") * 6
    assert set(loaded(table, keep=["A", "b"]).y) == {"a", "b"}
    data = loaded(table, merge={"ab": ["a", "b"]}, drop="d", positive="AB", drop_samples=["s0"])
    assert (data.y[:4].tolist(), data.samples[0], data.positive) == (["ab", "c", "ab", "ab"], "s1", "ab")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"label": "lable"}, "Did you mean 'label'"),
        ({"group": "donor"}, "Choose from: label"),
        ({"positive": "x"}, "class0, class1"),
        ({"keep": ["class0"]}, "two classes are needed"),
        ({"merge": {"x": ["y"]}}, "class0, class1"),
        ({"drop_samples": ["s99"]}, "s99"),
        ({"not_genes": ["g999"]}, "g999"),
        ({"label": {"pattern": "^z"}}, "matches none"),
        ({"label": "g1"}, "24 different values"),
        ({"collapse": "mean"}, "needs gene symbols"),
    ],
)
def test_a_wrong_name_lists_those_that_exist(table, keys, message):
    with pytest.raises(InputError, match=message):
        loaded(table, **keys)


@pytest.mark.parametrize("counts", [False, True])
def test_a_copy_of_the_label_a_patient_number_and_a_row_number_are_not_genes(table, counts):
    if counts:
        table.iloc[:, 1:] = np.round(2 ** (table.iloc[:, 1:] + 6))
    rows = np.arange(24)
    data = loaded(table.assign(c1=rows % 2, c2=rows + 1, Patient_No=rows // 2, c3=rows // 2 * 7))
    assert list(data.genes) == list(table.columns[1:])
    assert all(name in said(data) for name in ("c1", "c2", "Patient_No", "c3"))
    assert data.group_codes.tolist() == (rows // 2).tolist()


def test_doubtful_columns_are_reported_and_the_entry_decides(table):
    table = table.assign(c1=np.arange(24) % 2, c2=np.arange(24) * 37 % 101)
    assert "facts about the samples and left out: c1, c2" in said(loaded(table))
    assert list(loaded(table, are_genes="c1", not_genes="c2").genes[-2:]) == ["g79", "c1"]


def test_a_named_index_of_numbers_is_not_a_gene(table):
    data = loaded(table.set_axis(pd.Index(np.arange(24) * 37 % 101, name="eid")))
    assert (data.X.shape, data.samples[1]) == ((24, 80), "37")


def test_patients_are_grouped_unless_that_is_turned_off(table):
    barcodes = table.set_axis([f"TCGA-AB-{i // 2:04}-{i % 2}1" for i in range(24)])
    assert loaded(barcodes).group_codes.tolist() == (np.arange(24) // 2).tolist()
    assert loaded(barcodes, group=False).groups is None
    assert len(set(loaded(table.assign(who=["p", ""] * 12), group="who").groups)) == 13


@pytest.mark.parametrize("change", [lambda x: x, lambda x: np.round(x, 2), lambda x: 3 * x + 1, np.exp])
def test_the_same_sample_twice_shares_a_group(table, change):
    table.iloc[9, 1:] = change(table.iloc[3, 1:].to_numpy(float))
    data = loaded(table)
    assert data.groups[3] == data.groups[9] and len(set(data.groups)) == 23
    assert "s3 = s9" in said(data)
    assert loaded(table, duplicates="distinct").groups is None


def test_samples_that_are_merely_alike_are_not_duplicates():
    rng = np.random.default_rng(0)
    alike = rng.normal(size=500) * 100 + rng.normal(size=(30, 500))
    sparse = rng.poisson(0.002, (30, 3000)) + np.eye(30, 3000)
    for X in alike, sparse, planted(30, 100, shift=100)[0]:
        assert loaded(frame(X, np.arange(30) % 2)).groups is None


def test_stacked_files_match_genes_by_id_and_find_a_sample_in_both(table, tmp_path):
    table[:16].to_csv(tmp_path / "train.csv")
    table[15:].iloc[:, -2::-1].rename(index={"s15": "again"}).T.to_csv(tmp_path / "test.tsv", sep="\t")
    data = loaded(["train.csv", "test.tsv"], tmp_path)
    np.testing.assert_array_equal(data.X, pd.concat([table[:16], table[15:]]).iloc[:, 1:-1])
    assert data.sheet["file"].tolist() == ["train.csv"] * 16 + ["test.tsv"] * 9
    assert data.sheet["split"].tolist() == ["train"] * 16 + ["test"] * 9
    assert data.groups[15] == data.groups[16]
    assert duplicates_between(data.X[:16], data.X[16:]) == [(15, 0)]


def test_annotations_and_collapsing(table):
    about = pd.DataFrame({"Gene Symbol": ["B", "A", "A", "---"], "ID": ["g2", "g1", "g0", "g3"], "Gene Title": "t"})
    assert loaded(table, annotations=about).annotations.loc["g2"].to_dict() == {"symbol": "B", "description": "t"}
    data = loaded(table, annotations=about, collapse="mean")
    assert list(data.genes[:3]) == ["A", "B", "g3"]
    np.testing.assert_allclose(data.X[:, 0], (table.g0 + table.g1) / 2)


def test_infinite_values_are_refused(table):
    table.loc["s2", "g5"] = -np.inf
    with pytest.raises(InputError, match="g5 is infinite in sample s2"):
        loaded(table)


@pytest.mark.parametrize(
    "text",
    ["id,b,age\nnew,2,1.5\n", "x,new\nb,2\nage,1.5\n", ",new\nb,2\nage,1.5\n", "b,age\n2,1.5\n", "b,2\nage,1.5\n"],
)
def test_one_sample_alone_without_a_label(text, tmp_path):
    (tmp_path / "new.csv").write_text(text)
    data = load_unlabelled(DataSource(expression="new.csv", label="dx"), tmp_path, ["age", "b"])
    assert (data.X.tolist(), list(data.genes), list(data.y)) == ([[2, 1.5]], ["b", "age"], [""])


def test_samples_to_predict_are_all_kept(table):
    data = load_unlabelled(DataSource(expression=table.assign(label=["a", None] * 12)), Path(), ["g1"])
    assert data.y.tolist() == ["a", ""] * 12


def test_a_copy_is_found_in_sparse_data():
    X = np.eye(30, 3000, k=1)
    X[20] = X[10]
    data = loaded(frame(X, np.arange(30) % 2))
    assert data.groups[10] == data.groups[20] and len(set(data.groups)) == 29


def test_a_copy_is_found_among_many_samples():
    X, y = planted(600, 60)
    X[555] = X[301] + 1e-4 * X[0]
    assert "split: s301 = s555." in said(loaded(frame(X, y)))


def test_repeated_ids_share_a_group(table):
    assert (
        loaded(table.set_axis([f"p{i // 2}" for i in range(24)])).group_codes.tolist() == (np.arange(24) // 2).tolist()
    )


def test_a_tcga_barcode_finds_its_sample_in_the_sheet(table):
    ids = [f"TCGA-AB-{i:04}-01" for i in range(24)]
    values = table.drop(columns="label").set_axis([f"{name}A-11R" for name in ids])
    assert loaded(values, samples=table[["label"]].set_axis(ids)[::-1]).y.tolist() == table.label.tolist()


def test_a_gene_that_is_mostly_text_is_not_lost_unnoticed(table):
    assert "not used as genes: g3" in said(loaded(table.assign(g3=["failed", "Undetermined", 31.5] * 8)))


def test_a_long_table_is_refused(table):
    with pytest.raises(InputError, match="Pivot"):
        loaded(table.reset_index().melt(["sample", "label"], var_name="gene"))


def test_one_workbook_holds_values_and_labels(table, tmp_path):
    with pd.ExcelWriter(tmp_path / "x.xlsx") as book:
        table[["label"]].to_excel(book, sheet_name="Samples")
        table.iloc[:, 1:].T.to_excel(book, sheet_name="All")
        table.iloc[:, 1:9].to_excel(book, sheet_name="Panel")
    assert "'All' was read" in said(loaded("x.xlsx", tmp_path, samples="x.xlsx"))
    assert loaded("x.xlsx", tmp_path, samples="x.xlsx", worksheet="panel").X.shape == (24, 8)


def test_matlab_7_3(tmp_path):
    import h5py

    X, y = planted(10, 20)
    with h5py.File(tmp_path / "x.mat", "w", userblock_size=512) as file:
        file["fea"], file["gnd"] = X.T, y[None] + 1.0
    with (tmp_path / "x.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    data = loaded("x.mat", tmp_path)
    assert (data.X.tolist(), data.y.tolist()) == (X.tolist(), ["1", "2"] * 5)


def test_a_sparse_layer_of_anndata():
    import anndata
    from scipy.sparse import csr_matrix

    X, y = planted(10, 20)
    cells = anndata.AnnData(X, {"label": y}, {"gene_symbols": list("abcd") * 5}, layers={"counts": csr_matrix(2 * X)})
    data = loaded(cells, layer="counts")
    assert (data.X.tolist(), data.annotations["symbol"].iloc[1]) == ((2 * X).tolist(), "b")
