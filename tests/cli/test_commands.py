import subprocess
import sys

import pandas as pd
import pytest

from gridsearch.core.lookup import built_in_names
from tests.support import COMMAND, cli, frame, planted

QUIET = ["--no-track", "--no-report"]
FILE = """name = "trial"
gene_counts = [3, 5]
selectors = ["snr", "random"]
[datasets.data]
expression = "data.csv"
[classifiers]
knn = { k = [1, 3] }
[validation]
kfold = { folds = 3 }
paper = { use = "kfold", folds = 3, select_on = "all_samples" }
"""


@pytest.fixture
def folder(tmp_path):
    frame(*planted(30, 40, shift=3)).replace("class1", "[red]x\x1b[2J").to_csv(tmp_path / "data.csv")
    (tmp_path / "trial.toml").write_text(FILE)
    return tmp_path


def test_from_init_to_an_answer(tmp_path):
    assert cli("init", cwd=tmp_path).exit_code == 0
    assert " 0 done" in cli("check", "experiment.toml", cwd=tmp_path).stdout
    assert not (tmp_path / "results").exists()
    done = cli("run", "experiment.toml", *QUIET, cwd=tmp_path)
    assert done.exit_code == 0 and "Nested score" in done.stdout and "Recommended run" in done.stdout
    assert " 0 missing" in cli("check", "experiment.toml", cwd=tmp_path).stdout
    again = cli("init", cwd=tmp_path)
    assert again.exit_code == 2 and "left as it is" in again.stderr


def test_run_and_show(folder):
    done = cli("run", "trial.toml", "--out", "elsewhere", "--threads", 2, *QUIET, cwd=folder)
    board = pd.read_csv(folder / "elsewhere/trial/leaderboard.csv", dtype={"run": str})
    assert len(board) == 16 and "48 of 48 cells" in done.stdout
    assert "genes chosen on all samples (optimistic)" in done.stdout and "majority baseline: 0.500" in done.stdout
    assert "[red]x" in done.stdout and "\x1b" not in done.stdout

    def show(*options):
        return cli("show", "trial.toml", "--out", "elsewhere", *options, cwd=folder).stdout

    assert "Selectors on the same folds" in show() and board["run"][0] in show()
    assert "optimistic" in show("--run", board["run"][15][:8]) and "frequency" in show("--run", board["run"][0])
    assert board["run"][0] in show("--gene", "g0", "--top", 99) + show("--gene", "g1", "--top", 99)


def test_permute_joins_the_summary(folder):
    assert "p = 0.1 (9 permutations)" in cli("permute", "trial.toml", "-n", 9, *QUIET, cwd=folder).stdout
    assert "p = 0.1 " in cli("show", "trial.toml", cwd=folder).stdout


def test_a_grid_under_the_papers_protocol_alone_says_why_it_has_no_estimate(folder):
    (folder / "trial.toml").write_text(FILE.replace("kfold = { folds = 3 }\n", ""))
    done = cli("run", "trial.toml", *QUIET, cwd=folder)
    assert done.exit_code == 0 and "No estimate" in done.stdout and "Top runs under paper (genes chosen" in done.stdout


@pytest.mark.parametrize("others", ["", "knn = {}"])
def test_failed_cells_exit_with_1(folder, others):
    broken = 'broken = { use = "sklearn.naive_bayes.MultinomialNB" }'
    (folder / "trial.toml").write_text(FILE.replace("knn = { k = [1, 3] }", f"{broken}\n{others}"))
    done = cli("run", "trial.toml", *QUIET, cwd=folder)
    assert done.exit_code == 1 and "Not ranked" in done.stdout and "Negative values" in done.stdout
    assert ("Corrected score" in done.stdout) == bool(others)
    assert cli("show", "trial.toml", cwd=folder).exit_code == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "absent.toml"], "No such file"),
        (["run", "trial.toml", "--threads", 0], "threads = 0 is not valid"),
        (["run", "trial.toml", "--threads", 2, "--workers", 2], "give one of them"),
        (["run", "trial.toml", "--out", "data.csv"], "is a file"),
        (["run", "trial.toml", "--out", "data.csv/below"], "Cannot make"),
        (["show", "trial.toml"], "gridsearch run"),
        (["permute", "trial.toml", "--dataset", "dta"], "Did you mean 'data'"),
        (["methods", "snrr"], "Did you mean 'snr'"),
    ],
)
def test_bad_input_exits_with_2_and_one_message(folder, arguments, message):
    done = cli(*arguments, cwd=folder)
    assert done.exit_code == 2 and message in done.stderr and len(done.stderr.splitlines()) == 1


def test_the_catalogues_list_everything(tmp_path):
    listed = {line.split()[0] for line in cli("methods", cwd=tmp_path).stdout.splitlines() if line.strip()}
    assert listed > {*built_in_names("gridsearch.selection"), *built_in_names("gridsearch.classification"), "nested"}
    assert "criterion" in cli("methods", "mrmr", cwd=tmp_path).stdout
    assert "golub_train" in cli("datasets", cwd=tmp_path).stdout


def test_a_scheme_shows_its_parameters_before_its_first_use():
    done = subprocess.run([*COMMAND, "methods", "holdout"], capture_output=True, text=True)
    assert "test_size=0.33" in done.stdout


@pytest.mark.parametrize("arguments", [["--help"], ["run", "--help"], ["run", "wrong.toml"]])
def test_help_and_mistakes_import_nothing_heavy(tmp_path, arguments):
    (tmp_path / "wrong.toml").write_text(FILE.replace("knn", "kn"))
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported and ("Usage" in done.stdout or "Did you mean 'knn'" in done.stderr)
    assert not imported & {"pandas", "sklearn", "numba", "dask", "mlflow", "scipy", "pyarrow", "matplotlib"}


def test_init_takes_the_keys_that_a_file_needs(tmp_path):
    rows = [["id", *(f"{kind}{n}" for kind in ("Tumor", "Normal") for n in range(4))]]
    rows += [[f"g{gene}", *(f"{gene + n + 1},{100 + 37 * n * gene % 900}" for n in range(8))] for gene in range(3)]
    (tmp_path / "odd.tsv").write_text("\n".join(map("\t".join, rows)))
    assert cli("init", "odd.tsv", cwd=tmp_path).exit_code == 2
    assert cli("init", "odd.tsv", "--orientation", "genes_in_rows", "--decimal", ",", cwd=tmp_path).exit_code == 0
    assert "8 samples × 3 genes" in cli("check", "experiment.toml", cwd=tmp_path).stdout


def test_permute_prints_its_answer_where_there_is_no_estimate(folder):
    (folder / "trial.toml").write_text(FILE.replace("kfold = { folds = 3 }\n", ""))
    assert "(4 permutations)" in cli("permute", "trial.toml", "-n", 4, *QUIET, cwd=folder).stdout


def test_findings_on_a_dataset_that_is_only_tested_are_shown(folder):
    table = frame(*planted(40, 40, seed=1)).replace("class1", "[red]x\x1b[2J")
    table.assign(label=["", *table["label"][1:]]).to_csv(folder / "other.csv")
    outside = 'cross_dataset = { train = "data", test = "other" }\n[datasets.other]\nexpression = "other.csv"\n'
    (folder / "trial.toml").write_text(FILE[: FILE.index("kfold")] + outside)
    shown = cli("run", "trial.toml", *QUIET, cwd=folder).stdout
    assert "other (tested only): 39 samples" in shown and "s0" in shown
