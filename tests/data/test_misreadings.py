"""Files that are easy to misread: each gives the right dataset, or says what is in doubt."""

import gzip
import io
import os
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from gridsearch import InputError, load_dataset
from gridsearch.cli.starter import starter_experiment
from gridsearch.data.readers import read, read_sheet
from gridsearch.data.readers._files import in_subprocess

Y = ["tumour"] * 15 + ["normal"] * 15
CODES = [1] * 15 + [0] * 15


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def counts():
    rng = np.random.default_rng(0)
    X = rng.poisson(rng.lognormal(3, 1.5, 60), (30, 60))
    return pd.DataFrame(X, [f"s{i}" for i in range(30)], [f"g{j}" for j in range(60)])


@pytest.fixture
def logged(counts):
    return counts * 0 + np.random.default_rng(1).normal(7, 2, counts.shape)


def saved(text, name="file"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return Path(name)


def shuffled_sheet(table):
    return pd.DataFrame({"sample": table.index, "label": Y}).sample(frac=1, random_state=0)


def said(dataset):
    return "\n".join(finding.text for finding in dataset.findings)


def assert_holds(dataset, table):
    np.testing.assert_allclose(dataset.X, table.to_numpy(float))
    assert dataset.y.tolist() == Y


@pytest.mark.parametrize(
    "write",
    [
        lambda table: table.to_csv(),
        lambda table: table.to_csv(index=False),
        lambda table: table.T.to_csv(),
        lambda table: table.set_index("label", append=True).rename_axis(["id", "label"]).T.rename_axis("gene").to_csv(),
        lambda table: table.set_axis(np.arange(30) * 37 % 101).to_csv(index_label="ids"),
    ],
)
def test_the_gene_ids_is_a_gene_and_names_of_ids_are_not(counts, write):
    counts = counts.rename(columns={"g0": "IDS"})
    data = load_dataset(saved(write(counts.assign(label=Y))))
    assert_holds(data, counts)
    assert data.genes.tolist() == counts.columns.tolist()


def test_a_first_column_that_could_be_ids_is_named(counts):
    text = counts.assign(label=Y).set_axis(np.arange(30) * 37 % 101).to_csv(index_label="chart")
    assert "'chart', was read as a gene" in said(load_dataset(saved(text)))
    assert_holds(load_dataset("file", sample_id="chart"), counts)


def test_a_first_row_with_many_gaps_is_no_title(logged):
    logged.iloc[0, :40] = np.nan
    assert_holds(load_dataset(saved(logged.assign(label=Y).to_csv(header=False))), logged)


def test_columns_may_be_numbered(logged):
    assert_holds(load_dataset(logged.assign(label=Y).set_axis(range(61), axis=1), label=60), logged)


def test_names_that_differ_only_outside_utf_8_stay_different(counts):
    text = counts.assign(label=["bénin", "bânin"] * 15).to_csv().encode("latin-1")
    assert load_dataset(saved(text)).codes.tolist() == [1, 0] * 15


@pytest.mark.parametrize(
    "column",
    [[np.nan, *CODES[1:]], [0, *CODES[1:]], np.arange(30) * 7 % 30, np.delete(np.arange(33), [1, 8, 20])],
    ids=["label with a gap", "label with a slip", "shuffled row numbers", "row numbers with gaps"],
)
def test_impostors_among_counts_are_left_out(counts, column):
    data = load_dataset(counts.assign(other=column, label=Y))
    assert_holds(data, counts)
    assert "left out: other" in said(data)


def test_a_low_count_that_equals_a_tiny_class_by_chance_stays():
    X = np.random.default_rng(0).poisson(0.25, (14, 20_000))
    data = load_dataset(pd.DataFrame(X).add_prefix("g").assign(label=["a"] * 11 + ["b"] * 3))
    assert data.X.shape == X.shape and "can be chance" in said(data)


def test_a_copy_with_gaps_is_a_duplicate(logged):
    logged.iloc[20] = logged.iloc[2].mask(np.arange(60) % 20 == 1)
    groups = load_dataset(logged.assign(label=Y)).groups
    assert groups[2] == groups[20] and len(set(groups)) == 29


def test_htseq_files_are_joined_to_the_sheet_by_their_names(counts):
    rows = counts.assign(__no_feature=9).iterrows()
    files = [saved(row.to_csv(sep="\t", header=False), f"{name}.htseq.counts") for name, row in rows]
    assert_holds(load_dataset(files, samples=shuffled_sheet(counts)), counts)


def test_alignments_of_one_name_go_by_their_folders(counts):
    table = counts.rename("star/{}/Aligned.out.bam".format).T
    assert_holds(load_dataset(saved(table.to_csv(index_label="Geneid")), samples=shuffled_sheet(counts)), counts)


def test_a_sheet_of_one_column_as_r_writes_it(counts):
    text = pd.DataFrame({"condition": Y}, counts.index)[::-1].to_csv(sep=" ", index_label=False, quoting=2)
    assert_holds(load_dataset(counts, samples=saved(text), label="condition"), counts)


@pytest.mark.parametrize(
    ("names", "first", "second", "in_doubt"),
    [
        ("tumour normal", "0 ", "1 ", False),
        ("normal tumour", "TUMOUR ", "Normal ", False),
        ("normal tumour", "1 ", "0 ", True),
        ("tumour normal", "2 ", "1 ", True),
    ],
)
def test_styles_of_cls(counts, names, first, second, in_doubt):
    rows = counts.rename({"s0": "SD", "s1": "X"}).T
    rows.insert(0, "Description", "na")
    saved("#1.2\n60\t30\n" + rows.to_csv(sep="\t", index_label="NAME"))
    data = load_dataset("file", samples=saved(f"30 2 1\n# {names}\n{first * 15}{second * 15}\n", "cls"))
    assert_holds(data, counts)
    assert ("GSEA" in said(data)) == in_doubt


def test_geo_characteristics_with_a_quote_or_without_a_key():
    lines = ['"size: 5""\t"tissue: b"', '"tissue: a"\t""', '"male"\t"female"', '"sick"\t"well"']
    sheet = read_sheet(saved("".join(f"!Sample_characteristics_ch1\t{line}\n" for line in lines)))
    assert sheet.to_dict("list") == {
        "size": ['5"', ""],
        "tissue": ["a", "b"],
        "characteristics": ["male", "female"],
        "characteristics_2": ["sick", "well"],
    }


def test_orange_may_leave_the_types_blank(logged):
    header, _, body = logged.assign(dx=Y).to_csv(sep="\t", index=False).partition("\n")
    blank = "\t" * 60
    assert_holds(load_dataset(saved(f"{header}\n{blank}d\n{blank}class\n{body}")), logged)


def test_matlab_orientation(logged):
    savemat("x.mat", {"data": logged.to_numpy().T, "flag": np.arange(60) % 2, "dx": np.array(Y, object)})
    assert_holds(load_dataset("x.mat"), logged)
    savemat("x.mat", {"X": logged.to_numpy()[:, :30], "Y": CODES})
    assert "square" in said(load_dataset("x.mat"))


def test_small_tables_are_oriented_by_their_classes(counts):
    small = counts.iloc[10:20, :5]
    assert read(saved(small.assign(diagnosis=CODES[10:20]).to_csv())).X.shape == (10, 5)
    assert read(saved(small.assign(kind=Y[10:20]).T.to_csv())).X.shape == (10, 5)


def test_init_finds_a_label_of_numbers_under_any_name(logged):
    path = saved(logged.assign(ER=CODES).to_csv())
    text = starter_experiment(path, Path(), orientation="samples_in_rows")
    assert 'label = "ER"' in text and "30 samples × 60 genes" in text


def test_a_compressed_bomb_is_refused_early():
    with pytest.raises(InputError, match="300 times its compressed size"):
        read(saved(gzip.compress(b"1,2\n" * 2**18) * 10_000))


@pytest.mark.parametrize("death", [signal.SIGKILL, signal.SIGPROF])
def test_a_reader_that_dies_or_runs_out_of_time_gives_a_message(death):
    with pytest.raises(InputError, match="damaged"):
        in_subprocess("a file", 0, lambda: os.kill(os.getpid(), death))


def test_a_wrong_type_code_in_a_matlab_file_gives_a_message(logged):
    savemat(file := io.BytesIO(), {"X": logged.to_numpy(), "Y": CODES})
    data = bytearray(file.getvalue())
    data[176] = 0  # the type of the matrix's numbers, which SciPy looks up unchecked
    with pytest.raises(InputError, match="Cannot read it as a MATLAB file"):
        read(saved(bytes(data)))
