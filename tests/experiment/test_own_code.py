import configparser
import runpy

import numpy as np
import pytest

import gridsearch
from gridsearch import InputError
from tests.support import frame, planted, sweep

METHODS = """
import numpy as np
from neighbour import SIGN
from gridsearch.selection import Selector

def gap(X, y):
    return SIGN * np.abs(X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0))

class Last(Selector):
    skip: int = 0

    def rank(self, X, y, count):
        return np.arange(X.shape[1])[::-1][self.skip:]
"""
FILE = """gene_counts = [5]
classifiers = ["knn"]
[datasets.data]
expression = "data.csv"
[selectors]
gap = { use = "methods.py:gap" }
last = { use = "methods.Last", skip = [0, 1] }
"""


@pytest.fixture
def run(tmp_path):
    frame(*planted(shift=3)).to_csv(tmp_path / "data.csv")

    def run(methods=METHODS, neighbour="SIGN = 1", file=FILE):
        for name, text in {"methods.py": methods, "neighbour.py": neighbour, "own.toml": file}.items():
            (tmp_path / name).write_text(text)
        return gridsearch.run(tmp_path / "own.toml", tmp_path / "out", track=False, report=False)

    return run


def chosen(results, **axes):
    (run,) = results.leaderboard().query(" and ".join(f"{key} == {value!r}" for key, value in axes.items()))["run"]
    return set(results.genes(run)["gene"])


def test_a_function_and_a_class_beside_the_experiment_work(run):
    results = run()
    assert chosen(results, selector="gap") == {f"g{j}" for j in range(5)}
    assert chosen(results, selector_skip=1) == {f"g{j}" for j in range(294, 299)}


def test_an_edit_invalidates_that_method_alone(run):
    assert run().n_computed == 30 and run().n_computed == 0
    edited = run(METHODS.replace("[::-1]", "[::+1]"))
    assert edited.n_computed == 20 and chosen(edited, selector_skip=0) == {f"g{j}" for j in range(5)}
    turned = run(neighbour="SIGN = -1")
    assert turned.n_computed == 10 and "g0" not in chosen(turned, selector="gap")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"file": FILE.replace(":gap", ":gapp")}, "Did you mean 'gap'"),
        ({"file": FILE.replace("methods.py", "mine.py")}, "There is no file"),
        ({"methods": "def broken("}, "SyntaxError"),
    ],
)
def test_mistakes_are_explained(run, change, message):
    with pytest.raises(InputError, match=message):
        run(**change)


def test_two_lambdas_on_one_line_are_two_methods(tmp_path):
    selectors = {"first": lambda X, y: -np.arange(300), "last": lambda X, y: +np.arange(300)}
    results = sweep(tmp_path, selectors=selectors, gene_counts=[1], classifiers=["knn"])
    assert (chosen(results, selector="first"), chosen(results, selector="last")) == ({"g0"}, {"g299"})


def test_results_go_by_the_code_that_ran_not_by_its_file(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text("import numpy as np\ndef score(X, y):\n    return -np.arange(300)\n")
    loaded = runpy.run_path(str(file))["score"]
    file.write_text(file.read_text().replace("-np", "np"))
    for function, gene in (loaded, "g0"), (runpy.run_path(str(file))["score"], "g299"):
        assert chosen(sweep(tmp_path, selectors=[function], gene_counts=[1], classifiers=["knn"]), k=3) == {gene}


def test_the_arguments_of_a_partial_count(run):
    methods = METHODS.replace("SIGN *", "signed() *") + "import functools\nsigned = functools.partial(int, 1)\n"
    assert "g0" in chosen(run(methods), selector="gap")
    assert "g0" not in chosen(run(methods.replace("int, 1", "int, -1")), selector="gap")


def test_a_named_file_that_a_library_reads_counts(tmp_path):
    settings = str(tmp_path / "settings.ini")

    def score(X, y):
        parser = configparser.ConfigParser()
        parser.read(settings)
        return np.arange(300) == parser.getint("score", "gene")

    for gene in 3, 5:
        (tmp_path / "settings.ini").write_text(f"[score]\ngene = {gene}\n")
        assert chosen(sweep(tmp_path, selectors=[score], gene_counts=[1], classifiers=["knn"]), k=3) == {f"g{gene}"}
