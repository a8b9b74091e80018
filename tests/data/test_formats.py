"""A random dataset written in each format reads back equal, and damage to it gives a message, never a traceback."""

import gzip
import io
import random
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from gridsearch.core.errors import InputError
from gridsearch.data.audit.checks import audit
from gridsearch.data.loading.pipeline import load
from gridsearch.data.source import DataSource


def random_set(seed):
    rng = np.random.default_rng(seed)
    n_samples, n_genes = rng.integers(8, 14), rng.integers(6, 30)
    X = rng.normal(size=(n_samples, n_genes)) * 10.0 ** rng.integers(-7, 7, n_genes)
    X = np.round(X * 1e9 + rng.normal(size=X.shape) * 100) if seed % 3 == 0 else X
    X[rng.random(X.shape) < 0.05] = np.nan
    styles = ["G{}", "{}00_at", "HLA-{}", "gene {}", "ENSG0{}.5", "é{}"]
    genes = [styles[j % len(styles)].format(j) for j in range(n_genes)]
    y = [["tumour", "normal"][i % 2] for i in range(n_samples)]
    return SimpleNamespace(X=X, y=y, genes=genes, samples=[f"GSM{i + 100}" for i in range(n_samples)])


def wide(d):
    return pd.DataFrame(d.X, pd.Index(d.samples, name="sample"), d.genes).assign(label=d.y)


def tall(d):
    return pd.DataFrame(d.X.T, pd.Index(d.genes, name="gene"), d.samples)


def lines(*rows, mark="\t", missing=""):
    return "".join(mark.join(missing if cell != cell else str(cell) for cell in row) + "\n" for row in rows)


def by_gene(d):
    return zip(d.genes, d.X.T.tolist(), strict=True)


def series(d):
    head = lines(["!Series_title", '"x"'], ["!Sample_geo_accession", *d.samples])
    head += lines(["!Sample_characteristics_ch1", *(f'"class: {name}"' for name in d.y)])
    table = lines(['"ID_REF"', *d.samples], *([f'"{gene}"', *row] for gene, row in by_gene(d)), missing="null")
    return f"{head}!series_matrix_table_begin\n{table}!series_matrix_table_end\n"


def soft(d):
    head = "^DATASET = GDS1\n"
    for start in 0, 1:
        head += f"^SUBSET = {start}\n!subset_description = {d.y[start]}\n!subset_type = disease state\n"
        head += f"!subset_sample_id = {','.join(d.samples[start::2])}\n"
    rows = ([gene, "ABC", *row, 7157] for gene, row in by_gene(d))
    table = lines(["ID_REF", "IDENTIFIER", *d.samples, "GI"], *rows, missing="null")
    return f"{head}!dataset_table_begin\n{table}!dataset_table_end\n"


def gct(d):
    rows = ([gene, "na", *row] for gene, row in by_gene(d))
    return lines(["#1.2"], d.X.shape[::-1], ["Name", "Description", *d.samples], *rows)


def gct_13(d):
    rows = ([gene, 17, 3, *row] for gene, row in by_gene(d))
    head = lines(["#1.3"], [*d.X.shape[::-1], 2, 2], ["id", "a", "b", *d.samples], ["class", "na", "na", *d.y])
    return head + lines(["dose", "na", "na", *range(len(d.y))], *rows)


def res(d):
    rows = (["about", gene, *(cell for value in row for cell in (value, "P"))] for gene, row in by_gene(d))
    names = [cell for sample in d.samples for cell in (sample, "")]
    return lines(["Description", "Accession", *names[:-1]], ["", *names], [len(d.genes)], *rows)


def arff(d, sparse=False):
    head = "% a comment\n@relation x\n" + "".join(f"@attribute '{gene}' numeric\n" for gene in d.genes)
    rows = [[*row, f"'{name}'"] for row, name in zip(d.X.tolist(), d.y, strict=True)]
    if sparse:
        rows = [[f"{j} {cell}".replace("nan", "?") for j, cell in enumerate(row) if cell != "'tumour'"] for row in rows]
    body = lines(*rows, mark=", ", missing="?")
    body = "".join(f"{{{line}}}\n" for line in body.splitlines()) if sparse else body
    return f"{head}@attribute dx {{tumour, normal}}\n@data\n{body}"


def orange(d):
    n = len(d.genes)
    rows = ([name, 5, *row] for row, name in zip(d.X.tolist(), d.y, strict=True))
    return lines(["dx", "w", *d.genes], ["d", "c", *["c"] * n], ["class", "meta", *[""] * n], *rows, missing="?")


def feature_counts(d):
    rows = ([gene, "1;1", "5;9", 12, "+;+", 300, *row] for gene, row in by_gene(d))
    names = ["Geneid", "Chr", "Start", "End", "Strand", "Length", *(f"/a/b/{name}" + ".bam" for name in d.samples)]
    return '# Program:featureCounts; Command:"featureCounts" "-a" \n' + lines(names, *rows)


def binary(write):
    def made(d):
        write(d, buffer := io.BytesIO())
        return buffer.getvalue()

    return made


def matlab(d, file):
    from scipy.io import savemat

    names = {"genes": np.array(d.genes, object), "samples": np.array(d.samples, object)}
    savemat(file, {"data": d.X if len(d.y) == len(d.genes) else d.X.T, "Y": np.array(d.y, object), **names})


def annotated(d):
    import anndata

    index = pd.Index(d.samples, dtype=object)
    genes = pd.DataFrame(index=pd.Index(d.genes, dtype=object))
    return anndata.AnnData(d.X, pd.DataFrame({"label": pd.Categorical(d.y)}, index), genes)


def h5ad(d, file):
    import anndata
    import h5py

    with h5py.File(file, "w") as store:
        anndata.io.write_elem(store, "/", annotated(d))


TEXT = {
    "csv": lambda d: wide(d).to_csv(),
    "tsv_with_bom": lambda d: "\ufeff" + wide(d).to_csv(sep="\t", lineterminator="\r\n", na_rep="NA"),
    "semicolons": lambda d: wide(d).to_csv(sep=";", decimal=","),
    "quoted_decimal_commas": lambda d: wide(d).to_csv(decimal=","),
    "title": lambda d: (
        "My study, 2020\n\n# note\n" + wide(d).to_csv().replace("\n", ",\n,,\n") + "Exported by a tool\n"
    ),
    "r_spaces": lambda d: wide(d).to_csv(sep=" ", index_label=False, quoting=2, na_rep="NA"),
    "r_genes": lambda d: tall(d).to_csv(sep="\t", index_label=False),
    "label_row": lambda d: wide(d).T.to_csv(),
    "classes_above": lambda d: lines(["class", *d.y], mark=",") + tall(d).to_csv(),
    "xena": lambda d: tall(d).to_csv(sep="\t", index_label="sample", na_rep="NA"),
    "series": series,
    "soft": soft,
    "gct": gct,
    "gct_13": gct_13,
    "res": res,
    "arff": arff,
    "sparse_arff": lambda d: arff(d, sparse=True),
    "orange": orange,
    "orange_prefixes": lambda d: wide(d).rename(columns={"label": "cD#dx"}).to_csv(sep="\t"),
    "feature_counts": feature_counts,
}
BINARY = {
    "excel": binary(lambda d, file: wide(d).to_excel(file, startrow=2, startcol=1)),
    "parquet": binary(lambda d, file: wide(d).to_parquet(file)),
    "matlab": binary(matlab),
    "h5ad": binary(h5ad),
}
WITHOUT_IDS = {"arff", "sparse_arff", "orange"}


def entry(kind, d, folder):
    if kind in ("gct", "res"):
        codes = " ".join(str(i % 2) for i in range(len(d.y)))
        (folder / "labels").write_text(f"{len(d.y)} 2 1\n# tumour normal\n{codes}\n")
    elif kind in ("r_genes", "xena", "feature_counts"):
        wide(d)[["label"]][::-1].to_csv(folder / "labels")
    else:
        return DataSource(expression="data")
    return DataSource(expression="data", samples="labels")


@pytest.mark.parametrize("kind", [*TEXT, *BINARY])
def test_a_random_dataset_reads_back_equal(kind, tmp_path):
    for seed in range(6 if kind in TEXT else 2):
        d = random_set(seed)
        data = TEXT[kind](d).encode() if kind in TEXT else BINARY[kind](d)
        (tmp_path / "data").write_bytes(gzip.compress(data) if seed % 2 else data)
        found = load(entry(kind, d, tmp_path), tmp_path)
        np.testing.assert_allclose(found.X, d.X, rtol=1e-15 if kind == "excel" else 0)
        assert (found.y.tolist(), found.genes.tolist()) == (d.y, d.genes)
        assert kind in WITHOUT_IDS or [name.removesuffix(".bam") for name in found.samples] == d.samples
        assert found.X.flags.c_contiguous


@pytest.mark.parametrize("make", [wide, annotated, lambda d: wide(d).reset_index(), lambda d: wide(d).T])
def test_tables_in_memory(make, tmp_path):
    d = random_set(1)
    found = load(DataSource(expression=make(d)), tmp_path)
    np.testing.assert_array_equal(found.X, d.X)
    assert (found.y.tolist(), found.genes.tolist(), found.samples.tolist()) == (d.y, d.genes, d.samples)


def mutated(data, rng):
    for _ in range(rng.randint(1, 3)):
        rows = data.split(b"\n")
        at, row = rng.randrange(len(data) + 1), rng.randrange(len(rows))
        scrap = rng.choice([b'"', b",", b"\t", b"\n", b";", b" ", b"\xff", b"inf", b"1e999", b"#", b"'", b"-", b"{"])
        data = rng.choice(
            [
                data[:at],
                data[at:],
                data[:at] + scrap + data[at:],
                data[:at] + data[at + rng.randint(1, 40) :],
                b"\n".join(rows[:row] + rows[row + 1 :]),
                b"\n".join(rows[: row + 1] + rows[row:]),
                b"\n".join(rows[:row]),
                b"\n".join(line[: at % 30] for line in rows),
                data.replace(rng.choice([b",", b"\t", b".", b"1", b"GSM"]), scrap),
            ]
        )
    return data


@pytest.mark.parametrize("kind", [*TEXT, "excel", "parquet"])
def test_a_damaged_file_gives_a_dataset_or_a_message(kind, tmp_path, rounds=25):
    rng, d = random.Random(kind), random_set(2)
    data = TEXT[kind](d).encode() if kind in TEXT else BINARY[kind](d)
    source = entry(kind, d, tmp_path)
    originals = {"data": data} | ({"labels": (tmp_path / "labels").read_bytes()} if source.samples else {})
    for _ in range(rounds):
        victim = rng.choice(list(originals))
        for name, whole in originals.items():
            (tmp_path / name).write_bytes(mutated(whole, rng) if name == victim else whole)
        try:
            found = load(source, tmp_path)
        except InputError as error:
            assert len(str(error)) > 30
        else:
            assert found.X.shape == (len(set(found.samples)), len(set(found.genes)))
            assert len(found.y) == len(found.sheet) == len(found.X) and not np.isinf(found.X).any()
            assert audit(found, logs=False)
