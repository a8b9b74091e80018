import pytest

import gridsearch
from gridsearch import Experiment, InputError
from tests.support import ROOT, frame, planted

CLEAN = """name = "trial"
gene_counts = [3, 5]
[datasets.data]
expression = "data.csv"
[selectors]
snr = {}
[classifiers]
linear_svm = { C = [0.1, 1] }
[validation]
kfold = { folds = 3 }
"""


@pytest.fixture
def write(tmp_path):
    frame(*planted(24, 20)).to_csv(tmp_path / "data.csv")

    def write(text, encoding="utf-8"):
        (tmp_path / "trial.toml").write_bytes(text.encode(encoding))
        return tmp_path / "trial.toml"

    return write


def runs(file):
    return gridsearch.run(file, file.parent / "out", track=False, report=False).leaderboard()["run"].tolist()


@pytest.mark.parametrize(
    "typed",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("snr", "SNR").replace("linear_svm", "Linear-SVM").replace("kfold", "KFold"),
        CLEAN.replace("gene_counts", "Gene-Counts").replace("[selectors]", "[Selectors]").replace("C =", "c ="),
        CLEAN.replace("[0.1, 1]", "[1.0, 0.1, 1]").replace("[3, 5]", "[5, 3, 3]"),
        CLEAN.replace('name = "trial"', 'metric = "Balanced Accuracy"'),
        CLEAN.replace("[selectors]\nsnr = {}\n", "").replace("gene_counts", 'selectors = ["snr"]\ngene_counts'),
    ],
)
def test_a_file_as_people_type_it_gives_the_same_runs(write, typed):
    assert runs(write(typed)) == runs(write(CLEAN))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("gene_counts", "gene_count", "Unknown key 'gene_count'. Did you mean 'gene_counts'"),
        ("snr =", "snrr =", r"\[selectors\] snrr: Unknown selector 'snrr'. Did you mean 'snr'"),
        ("C =", "cost =", "Unknown parameter 'cost'.*Choose from: C"),
        ("[0.1, 1]", "[0.1, -1]", "C = -1 is not valid"),
        ("[0.1, 1]", "[nan]", "C = nan is not valid"),
        ("[0.1, 1]", "[]", "nothing to try"),
        ("[3, 5]", "[0]", "gene_counts = .0. is not valid"),
        ("[3, 5]", "[true]", "gene_counts = .True. is not valid"),
        ("[3, 5]", '["auto"]', "snr is in no run"),
        ("folds = 3", "fold = 3", "Did you mean 'folds'"),
        ("folds = 3", "folds = 1", "folds = 1 is not valid"),
        ("folds = 3", 'select_on = "all"', "'train' or 'all_samples'"),
        ("kfold", "cv", "Unknown validation scheme 'cv'"),
        ("snr = {}", 'snr = { datasets = ["dta"] }', "Did you mean 'data'"),
        ("snr = {}", "snr = { n_genes = 4 }", "write gene_counts"),
        ("snr = {}", "snr = {}\nseed = 1", "Move it to the top"),
        ('"data.csv"', '"data.csv"\nmetric = "auc"', "Move it to the top"),
        ("snr = {}", "snr = true", r"Write snr = \{\}"),
        ("snr = {}", 'x = { use = "os.system" }', "not an estimator class"),
        ("snr = {}", 'x = { use = "sklearn.svm.SVC" }', "selector"),
        ("snr = {}", "", r"There are no \[selectors\]"),
        ('"trial"', '"../up"', "cannot name the folder"),
        ('"trial"', "trial", "not valid TOML.*line 1"),
        ("data.csv", "dat.csv", "dat.csv"),
        ('expression = "data.csv"', 'expression = "data.csv"\npreprocess = ["log2"]', "negative"),
        ("[0.1, 1] }", f"{list(range(1, 400))}, class_weight = {['balanced'] * 400} }}", "over 100,000 settings"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_is_named(write, old, new, message):
    with pytest.raises(InputError, match=message):
        runs(write(CLEAN.replace(old, new)))


def test_other_files_are_refused(write, tmp_path):
    with pytest.raises(InputError, match="Save the experiment file as UTF-8"):
        Experiment.read(write(CLEAN, "utf-16"))
    with pytest.raises(InputError, match="gridsearch init"):
        Experiment.read(tmp_path / "data.csv")
    with pytest.raises(InputError, match="No such file"):
        Experiment.read(tmp_path / "absent.toml")


@pytest.mark.parametrize("file", sorted((ROOT / "experiments").glob("*.toml")), ids=lambda file: file.name)
def test_the_shipped_experiments_are_valid(file):
    assert Experiment.read(file).name == file.stem
