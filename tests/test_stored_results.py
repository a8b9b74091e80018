"""Results that a release stored open, whole, in every later one. Add a sample for a new format; never remake one."""

import shutil

import pandas as pd
import pytest

import gridsearch
from tests.support import ROOT


@pytest.mark.parametrize("sample", sorted(ROOT.glob("tests/stored/results_*")), ids=lambda folder: folder.name)
def test_stored_results_open_and_nothing_is_computed_again(sample, tmp_path, monkeypatch):
    for method in ("logistic", "naive_bayes"):  # whose keys hold scikit-learn's release
        monkeypatch.setattr(f"gridsearch.classification.{method}.release_of", lambda package: "1.9")
    folder = shutil.copytree(sample, tmp_path / "moved")
    results = gridsearch.run(folder / "stored.toml", folder / "out", track=False, report=False)
    assert results.n_computed == 0 and results.permutation_test().n == 5
    then, now = pd.read_csv(folder / "leaderboard.csv"), pd.read_csv(results.folder / "leaderboard.csv")
    pd.testing.assert_frame_equal(now[then.columns], then)
    run = results.estimate().run
    for name, table in ("predictions", results.predictions(run)), ("genes", results.genes(run)):
        pd.testing.assert_frame_equal(table, pd.read_csv(folder / f"{name}.csv"), check_dtype=False)
