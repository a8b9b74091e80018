"""R objects, instrument files and long tables as people bring them: read truly, or refused with the true cause."""

import tomllib
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from gridsearch import InputError
from gridsearch.data.loading.pipeline import load
from gridsearch.data.readers import read
from gridsearch.data.source import DataSource
from tests.support import cli, public_file


@pytest.mark.parametrize(
    ("name", "shape", "spot"),
    [
        ("data/wild/salmon.merged.gene_counts.rds", (6, 63140), ("X2O", "ENSG00000000003", 740.999)),
        ("data/wild/dge.rds", (9, 16624), ("10_6_5_11", "497097", 1)),
        ("data/wild/crcTCGAsubset.rda", (92, 16863), ("TCGA-4N-A93T-01A-11R", "1", 354)),
        ("data/wild/RCCCollector1_rat_tcdd.xls", (25, 68), ("HW1D-a", "POS_A(128)", 9917)),
        ("data/wild/cbioportal/data_expression_median.txt", (526, 6), ("TCGA-A1-A0SD-01", "CREB3L1", 1.4345)),
        ("data/wild/GSE164073_raw_counts_GRCh38.p13_NCBI.tsv.gz", (18, 39376), ("GSM4996085", "653635", 236)),
        ("cases/files/08_blank_hugo_symbol/data_mrna.txt", (12, 600), ("s01", "112", 6.665)),
        ("cases/files/09_nanostring_collector/collector.xlsx", (24, 94), ("T1", "P1", 395)),
    ],
)
def test_the_shape_and_a_value_of_a_pipelines_file(name, shape, spot):
    table = read(public_file(name))
    sample, gene, value = spot
    assert table.X.shape == shape
    assert pd.DataFrame(table.X, table.samples, table.genes).loc[sample, gene] == pytest.approx(value)


@pytest.mark.parametrize(
    ("folder", "keys", "sizes"),
    [
        ("data/wild", {"expression": "dge.rds"}, [3, 3, 3]),
        ("data/wild", {"expression": "crcTCGAsubset.rda", "label": "CMS.Syn"}, [8, 26, 10, 19]),
        (
            "data/wild",
            {
                "expression": "GSE164073_raw_counts_GRCh38.p13_NCBI.tsv.gz",
                "samples": "GSE164073_family.soft.gz",
                "label": "infection",
            },
            [9, 9],
        ),
        (
            "cases/files/15_family_soft_sheet",
            {"expression": "counts.tsv", "samples": "family.soft", "label": "tissue"},
            [4, 4],
        ),
    ],
)
def test_labels_from_r_objects_and_family_files(folder, keys, sizes):
    assert np.bincount(load(DataSource.parse(keys), public_file(folder)).codes).tolist() == sizes


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("data/wild/NanostringData.csv", "long table.*'cell_type' and 'gene'"),
        ("cases/files/11_long_table/long.csv", "long table"),
        ("cases/files/12_ct_undetermined/ct.csv", "G3.*cycle limit"),
        ("cases/files/16_nanostring_rcc/a.RCC", "NanoString RCC"),
        ("cases/files/18_tenx/matrix.mtx", "Matrix Market"),
        ("cases/files/18_tenx/matrix.h5", "10x Genomics"),
        ("cases/files/20_qpcr_export/sds.txt", "long table.*'Sample' and 'Detector'"),
    ],
)
def test_a_file_is_refused_with_its_true_cause(name, cause):
    with pytest.raises(InputError, match=cause):
        read(public_file(name))


def started(tmp_path, case, data, sheet=None):
    """The dataset and the preprocessing that `init` writes for a case."""
    folder = public_file(f"cases/files/{case}")
    cli("init", folder / data, *(["--samples", folder / sheet] if sheet else []), cwd=tmp_path)
    written = (tmp_path / "experiment.toml").read_text()
    (keys,) = tomllib.loads(written)["datasets"].values()
    steps = keys.pop("preprocess")
    return load(DataSource.parse(keys), tmp_path), steps


def test_fractional_counts_get_a_library_size_step(tmp_path):
    assert started(tmp_path, "05_fractional_counts", "est.gene_counts.tsv")[1] == ["log_cpm"]


def test_a_placeholder_is_no_third_class(tmp_path):
    data, _ = started(tmp_path, "07_placeholder_labels", "data_mrna.txt", "data_clinical.txt")
    assert Counter(data.y) == {"Negative": 25, "Positive": 25}


def test_death_is_the_positive_class(tmp_path):
    assert started(tmp_path, "14_positive_class", "d.csv")[0].positive == "1:DECEASED"
