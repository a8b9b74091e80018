"""A fold in which no gene passes a selector counts, and is reported."""

import numpy as np
import pytest

import gridsearch
from gridsearch.selection import Selector
from gridsearch.selection.base import is_fallback
from tests.support import cli, frame, planted

FDR = {"use": "sklearn.feature_selection.SelectFdr", "alpha": 1e-4}
FILE = """gene_counts = ["auto"]
classifiers = ["knn"]
datasets.data = { expression = "data.csv", preprocess = [{ use = "sklearn.feature_selection.VarianceThreshold" }] }
validation.kfold = { folds = 4 }
[selectors]
strict = { use = "sklearn.feature_selection.SelectFdr", alpha = 1e-30 }
lenient = { use = "sklearn.feature_selection.SelectFdr", alpha = 0.05 }
"""


@pytest.mark.parametrize("n_constant", [0, 2])
@pytest.mark.parametrize(
    ("selector", "count"),
    [
        ("chi2", "auto"),
        ("chi2_mrmr", 3),
        (FDR, "auto"),
        ({"use": "cascade", "first": "snr", "pool": 4, "then": FDR}, "auto"),
    ],
)
def test_only_lists_without_a_passing_gene_are_fallbacks(selector, count, n_constant):
    y = np.arange(40) % 2
    noise = np.repeat(np.random.default_rng(0).normal(size=(20, 8)), 2, axis=0)  # the same in both classes
    noise[:, :n_constant] = 1
    choose = Selector.build(selector).choose
    assert is_fallback(choose(noise, y, [count])[0])
    assert not is_fallback(choose(np.column_stack([noise, noise[:, -1] + 9 * y]), y, [count])[0])


def test_run_and_show_report_it(tmp_path):
    frame(*planted()).to_csv(tmp_path / "data.csv")
    (tmp_path / "e.toml").write_text(FILE)
    warning = "No gene passed strict in 4 of 4 folds"
    for command in ["run", "e.toml", "--no-track", "--no-report"], ["show", "e.toml"]:
        output = cli(*command, cwd=tmp_path).stdout
        assert warning in output
        assert "passed lenient" not in output
    results = gridsearch.load_results(tmp_path / "e.toml", tmp_path / "results")
    assert results.failures().empty
    for run, selector in results.leaderboard()[["run", "selector"]].to_numpy():
        assert (warning in cli("show", "e.toml", "--run", run, cwd=tmp_path).stdout) == (selector == "strict")
