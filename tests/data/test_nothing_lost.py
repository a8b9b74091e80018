"""Nothing vanishes or turns round in silence, and what is not read is named."""

import bz2
import io
import lzma
import pickle
import tarfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from gridsearch import InputError, load_dataset
from gridsearch.data.readers import _splitting, read, read_sheet

Y = ["tumour", "normal"] * 6


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def wide():
    X = np.random.default_rng(0).normal(25, 2, (12, 20)).round(2)
    return pd.DataFrame(X, [f"s{i}" for i in range(12)], [f"G{j}" for j in range(20)])


def saved(text):
    Path("file").write_bytes(text if isinstance(text, bytes) else text.encode())
    return Path("file")


def codes(table):
    return {finding.code for finding in table.findings}


@pytest.mark.parametrize("blank", [[0, 1, 2], [7], [0, 19]])
def test_a_gene_without_a_symbol_takes_its_other_id(wide, blank):
    rows = wide.T.rename_axis("Hugo_Symbol").reset_index()
    rows.insert(1, "Entrez_Gene_Id", np.arange(100, 120))
    rows.loc[blank, "Hugo_Symbol"] = ""
    table = read(saved(rows.to_csv(sep="\t", index=False)))
    np.testing.assert_array_equal(table.X, wide)
    assert table.genes[blank].tolist() == [str(100 + row) for row in blank]
    assert "genes_named_by_other_id" in codes(table)


def test_rows_without_any_id_are_reported(wide):
    table = read(saved(wide.rename(columns={"G0": "", "G5": ""}).T.to_csv(index_label="gene")))
    np.testing.assert_array_equal(table.X, wide.iloc[:, 1:])
    assert table.genes[4] == "gene_6" and {"rows_without_id", "rows_named_by_position"} <= codes(table)


@pytest.mark.parametrize("gene", ["G0", "G7", "G19"])
@pytest.mark.parametrize("missing", ["", "NA"])
@pytest.mark.parametrize("genes_in_rows", [False, True])
@pytest.mark.parametrize("separator", ",\t")
def test_a_gene_without_values_stays(wide, gene, missing, genes_in_rows, separator):
    wide[gene] = np.nan
    table = wide.T.rename_axis("gene") if genes_in_rows else wide.assign(label=Y)[["label", *wide]]
    result = read(saved(table.to_csv(sep=separator, na_rep=missing)))
    assert result.genes.tolist() == wide.columns.tolist()
    np.testing.assert_array_equal(result.X, wide)


def test_probe_categories_are_not_taken_for_classes(wide):
    rows = wide.T.assign(biotype=["coding", "lncRNA"] * 10)
    np.testing.assert_array_equal(read(saved(rows.to_csv())).X, wide)
    np.testing.assert_array_equal(read(wide.T.assign(Class=["Endogenous", "Positive"] * 10)).X, wide)
    assert "orientation_guessed" in codes(read(saved(rows.rename(columns={"biotype": "kind"}).to_csv())))


@pytest.mark.parametrize("has_ids", [True, False])
def test_nanostrings_collected_lanes(wide, has_ids):
    lines = [
        ["File Attributes"],
        ["File name", "", "", *(f"run_{name}" for name in wide.index)],
        ["Sample ID", "", "", *(wide.index if has_ids else ["same"] * 12)],
        ["Lane ID", "", "", *range(1, 13)],
        ["Code Class", "Name", "Accession"],
        *(["Positive" if gene == "G0" else "Endogenous", gene, f"NM_{gene}", *wide[gene]] for gene in wide),
    ]
    table = read(saved("".join(",".join(map(str, line)) + "\n" for line in lines)))
    np.testing.assert_array_equal(table.X, wide)
    assert (table.samples[1], table.genes[1], table.sheet["Lane ID"][1]) == ("s1" if has_ids else "run_s1", "G1", "2")


@pytest.mark.parametrize(
    "names", [["sample", "gene", "value"], ["cell_type", "gene", "count"], ["Var1", "Var2", "value"], None]
)
@pytest.mark.parametrize("by_gene", [False, True])
def test_a_long_table_is_known_by_its_values(wide, names, by_gene):
    long = (wide.T if by_gene else wide).stack().reset_index()
    long = long.iloc[:, [1, 0, 2]] if by_gene else long
    with pytest.raises(InputError, match=r"long table.*Pivot"):
        read(saved(long.iloc[1:].to_csv(index=False, header=names or False)))


@pytest.mark.parametrize(
    "change",
    [
        lambda long: long.assign(mouse=long["mouse"].str[1:]),
        lambda long: long.assign(a=0.5, b=0.5, c=0.5, d=0.5, e=0.5),
        lambda long: long.rename(columns={"gene": "what"}).assign(error=0.5),
        lambda long: long[long["gene"].isin(["G0", "G1"])].rename(columns={"mouse": "Sample", "gene": "Target"}),
    ],
    ids=["numbered samples", "many measurements", "no telling name", "two genes"],
)
def test_other_long_tables(wide, change):
    with pytest.raises(InputError, match="long table"):
        read(change(wide.stack().rename_axis(["mouse", "gene"]).rename("value").reset_index()))


def test_orientation_settles_that_a_time_course_is_no_long_table():
    course = pd.MultiIndex.from_product([list("abcde"), list("vwxyz")], names=["patient", "visit"]).to_frame(False)
    assert read(course.assign(G1=1.5, G2=2.5), orientation="samples_in_rows").X.shape == (25, 2)


def test_a_long_table_among_an_instruments_sections(wide):
    wells = wide.stack().rename_axis(["Sample Name", "Target Name"]).rename("CT").reset_index()
    body = wells.assign(Task="UNKNOWN", Threshold=0.2).to_csv(sep="\t", index_label="Well")
    with pytest.raises(InputError, match=r"long table.*'Sample Name' and 'Target Name'"):
        read(saved(f"Block Type\t384\n\n[Results]\n{body}\nAnalysis Type\tSingleplex\nConfidence\t95\n"))


def test_pairs_with_few_genes_are_no_long_table(wide):
    table = wide.iloc[:, :2].assign(patient=[f"p{i // 2}" for i in range(12)], target=Y)
    assert load_dataset(table.reset_index(drop=True), label="target").X.shape == (12, 2)


@pytest.mark.parametrize("n_undetermined", [1, 6, 12])
@pytest.mark.parametrize("genes_in_rows", [False, True])
def test_undetermined_gets_advice_that_keeps_its_signal(wide, n_undetermined, genes_in_rows):
    table = wide.astype(object)
    table.iloc[:n_undetermined, 3] = "Undetermined"
    table = table.T.rename_axis("gene") if genes_in_rows else table.assign(label=Y)
    with pytest.raises(InputError, match=r"G3.*cycle limit.*Do not empty"):
        read(saved(table.to_csv()))


def test_a_comment_may_follow_a_row_of_arff():
    head = "@relation r\n@attribute a real\n@attribute class {x, '5% y'}\n@data\n"
    table = read(saved(head + "1.5,x % it's odd, this one\n% alone\n2.5,'5% y'%too\n3.5,x\n"))
    assert (table.X.ravel().tolist(), table.sheet["class"].tolist()) == ([1.5, 2.5, 3.5], ["x", "5% y", "x"])


def test_only_an_unfinished_last_line_suggests_a_file_cut_short(wide):
    text = wide.assign(label=Y)[["label", *wide]].to_csv()
    with pytest.raises(InputError, match="may be cut short"):
        read(saved(text[:-30]))
    with pytest.raises(InputError, match="Line 14 has 2 cells") as error:
        read(saved(text + "Version,2\n"))
    assert "cut short" not in str(error.value)


def tar():
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("GSM1.CEL"))
    return file.getvalue()


def hdf5(path):
    with h5py.File(file := io.BytesIO(), "w") as content:
        content[path] = [1]
    return file.getvalue()


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda: "%%MatrixMarket matrix coordinate integer general\n2 2 1\n1 1 5\n", "Matrix Market.*read_10x_mtx"),
        (lambda: "<Header>\r\nFileVersion,1.7\r\n</Header>\r\n", "RCC.*nSolver"),
        (lambda: "[CEL]\nVersion=3\n", "CEL.*rma"),
        (lambda: "TYPE\ttext\nFEPARAMS\tProtocol_Name\n", "Agilent"),
        (lambda: "@read1\nACGT\n+\nIIII\n", "FASTQ"),
        (lambda: "\n<!DOCTYPE html><html>", "web page"),
        (lambda: pickle.dumps([1]), "pickle"),
        (tar, "tar archive"),
        (lambda: hdf5("matrix/barcodes"), "10x.*read_10x_h5"),
        (lambda: hdf5("row_attrs/Gene"), "loom"),
        (lambda: hdf5("stuff"), "not h5ad: it holds stuff"),
    ],
)
def test_a_format_that_is_not_read_is_named(make, name):
    with pytest.raises(InputError, match=name):
        read(saved(make()))


@pytest.mark.parametrize("compress", [bz2.compress, lzma.compress, lambda data: pa.compress(data, "zstd", True)])
def test_other_compressions(wide, compress):
    packed = compress(wide.assign(label=Y).to_csv().encode())
    np.testing.assert_array_equal(read(saved(packed)).X, wide)
    with pytest.raises(InputError, match="damaged or cut short"):
        read(saved(packed[:-40]))


@pytest.mark.parametrize("values", [None, "X"])
def test_a_struct_in_matlab_7_3(wide, values):
    with h5py.File("file", "w", userblock_size=512) as file:
        file["study/X"] = wide.to_numpy().T
        file["study/genes"] = np.array([[ord(letter) for letter in name.ljust(3)] for name in wide], np.uint16).T
        file["study/genes"].attrs["MATLAB_class"] = np.bytes_("char")
        cells = [
            file.create_dataset(f"#refs#/{i}", data=np.array([[*map(ord, y)]], np.uint16)) for i, y in enumerate(Y)
        ]
        file.create_dataset("study/about/labels", data=[[cell.ref for cell in cells]], dtype=h5py.ref_dtype)
    saved(b"MATLAB 7.3" + Path("file").read_bytes()[10:])
    data = load_dataset("file", values=values)
    np.testing.assert_array_equal(data.X, wide)
    assert (data.y.tolist(), data.genes.tolist()) == (Y, wide.columns.tolist())
    assert len(data.samples) == 12


def test_both_channels_keep_their_keys_in_either_of_geos_formats():
    fields = {
        "geo_accession": ["GSM1", "GSM2"],
        "source_name_ch1": ["pool", "pool"],
        "characteristics_ch1": ["tissue: reference", "tissue: reference"],
        "source_name_ch2": ["a", "b"],
        "characteristics_ch2": ["tissue: tumour", "tissue: normal"],
    }
    matrix = "".join(f"!Sample_{tag}\t{cells[0]}\t{cells[1]}\n" for tag, cells in fields.items())
    family = "^DATABASE = GEO\n" + "".join(
        f"^SAMPLE = GSM{row + 1}\n" + "".join(f"!Sample_{tag} = {cells[row]}\n" for tag, cells in fields.items())
        for row in range(2)
    )
    for text in matrix, family:
        assert read_sheet(saved(text)).to_dict("list") == {
            "geo_accession": ["GSM1", "GSM2"],
            "source_name": ["pool", "pool"],
            "tissue": ["reference", "reference"],
            "source_name_ch2": ["a", "b"],
            "tissue_ch2": ["tumour", "normal"],
        }


@pytest.mark.parametrize("odd", ["plain", "a,b", 'say "x"', ""])
@pytest.mark.parametrize("quoting", [0, 1, 2])
def test_many_blocks_split_as_pandas_wrote_them(wide, monkeypatch, odd, quoting):
    monkeypatch.setattr(_splitting, "_BLOCK", 64)
    table = wide.assign(label=Y, remark=["plain"] * 11 + [odd])
    result = read(saved(table.to_csv(quoting=quoting)))
    np.testing.assert_array_equal(result.X, wide)
    assert result.samples.tolist() == wide.index.tolist()
    assert result.sheet.to_dict("list") == table[["label", "remark"]].to_dict("list")
