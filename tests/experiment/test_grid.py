from collections import Counter

import numpy as np
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.svm import SVC

import gridsearch
from gridsearch import InputError
from gridsearch.selection import SNR
from tests.support import experiment, frame, planted, sweep


def test_a_parameter_belongs_to_its_method(tmp_path):
    board = sweep(tmp_path, selectors={"snr": {}, "kmeans_snr": {"pool": [20, 40]}}).leaderboard()
    assert len(board) == board["run"].nunique() == 3 * 2 * 4
    assert board.loc[board["classifier"] == "knn", "C"].isna().all()
    assert set(board["selector_pool"].dropna()) == {20, 40}
    assert "k=3, selector_pool=40" in set(board["parameters"])


def test_auto_goes_to_selectors_with_a_count_and_all_runs_once(tmp_path):
    keys = {"selectors": ["snr", "chi2"], "classifiers": ["knn"], "gene_counts": [4, "auto", "all", 1000]}
    board = sweep(tmp_path, **keys).leaderboard().set_index(["selector", "gene_count"])
    expected = [("snr", 4), ("snr", 1000), ("chi2", 4), ("chi2", "auto"), ("chi2", 1000), ("none", "all")]
    assert Counter(board.index) == Counter(expected)
    assert board["n_genes"]["snr", 1000] == board["n_genes"]["none", "all"] == 300
    assert 5 <= board["n_genes"]["chi2", "auto"] < 40


def test_entries_limit_themselves(tmp_path):
    board = sweep(
        tmp_path,
        datasets={"a": frame(*planted()), "b": frame(*planted(seed=1))},
        selectors={"snr": {"gene_counts": [7]}, "chi2": {"datasets": ["b"]}},
        classifiers={"knn": {"selectors": ["snr"]}, "dlda": {}},
        validation={"kfold": {"folds": 3}, "holdout": {"datasets": "a", "classifiers": ["dlda"]}},
    ).leaderboard()
    rows = board[["dataset", "validation", "selector", "gene_count", "classifier"]].astype(str).agg(" ".join, axis=1)
    assert sorted(rows) == [
        "a holdout snr 7 dlda",
        "a kfold snr 7 dlda",
        "a kfold snr 7 knn",
        "b kfold chi2 10 dlda",
        "b kfold chi2 3 dlda",
        "b kfold snr 7 dlda",
        "b kfold snr 7 knn",
    ]


def test_rows_are_sorted_by_dataset_then_scheme_then_score(tmp_path):
    validation = {"paper": {"use": "kfold", "select_on": "all_samples"}, "leave_one_out": {}, "holdout": {}}
    datasets = {"z": frame(*planted(30, shift=1)), "a": frame(*planted(30, shift=1, seed=1))}
    results = sweep(tmp_path, datasets=datasets, validation=validation)
    blocks = results.leaderboard().groupby(["dataset", "validation"], sort=False)
    assert [key for key, _ in blocks] == [(d, v) for d in "za" for v in ("leave_one_out", "holdout", "paper")]
    assert all(block["balanced_accuracy"].is_monotonic_decreasing for _, block in blocks)
    assert results.estimate("z").validation == "leave_one_out"


def test_objects_serve_in_python_and_equal_their_names(tmp_path):
    table = frame(*planted())
    named = sweep(tmp_path, table, classifiers={"svm": {"use": "sklearn.svm.SVC", "C": [1, 2], "kernel": "linear"}})
    built = gridsearch.Experiment(
        gene_counts=np.array([3, 10]),
        datasets={"data": gridsearch.load_dataset(table)},
        selectors=[SNR(), SelectKBest()],
        classifiers={"svm": {"use": SVC(kernel="linear"), "C": range(1, 3)}},
        validation={"kfold": {"folds": 5}},
    )
    board = gridsearch.run(built, tmp_path, track=False, report=False).leaderboard()
    assert set(board.loc[board["selector"] == "SNR", "run"]) == set(named.leaderboard()["run"])
    assert set(board["parameters"]) == {"kernel=linear, C=1", "kernel=linear, C=2"}


def test_a_list_inside_a_list_is_one_value(tmp_path):
    classifiers = {"vote": {"members": ["knn", "dlda", "linear_svm"]}, "mlp": {"hidden_layer_sizes": [[4, 2]]}}
    board = sweep(tmp_path, classifiers=classifiers, gene_counts=[3], validation=["holdout"]).leaderboard()
    assert set(board["parameters"]) == {"members=[knn, dlda, linear_svm]", "hidden_layer_sizes=[4, 2]"}


def test_alternative_preprocessing_is_compared_in_one_grid(tmp_path):
    X, y = planted()
    results = sweep(tmp_path, {"expression": frame(np.exp(3 * X), y), "preprocess": {"raw": [], "logged": ["log2"]}})
    means = results.leaderboard().groupby("preprocess")["accuracy"].mean()
    assert means["logged"] > means["raw"] + 0.05
    assert results.estimate().n_runs == 16 and results.recommended()["preprocess"] == "logged"


def test_entries_that_differ_only_in_label_are_computed_once_and_keep_their_own_ids(tmp_path):
    results = sweep(tmp_path, selectors={"a": "snr", "b": "snr"}, classifiers={"one": "knn", "two": "knn"})
    board = results.leaderboard()
    assert results.n_computed == 2 * 5 and board["run"].nunique() == 8
    assert (board.groupby("gene_count")["auc"].nunique() == 1).all()


def test_small_classes_work_and_a_class_of_one_is_refused(tmp_path):
    X, _ = planted(40)
    assert (
        len(sweep(tmp_path, frame(X[:39], np.repeat([0, 1, 2], [20, 12, 7])), validation=["kfold"]).leaderboard()) == 8
    )
    with pytest.raises(InputError, match=r"class2.*drop"):
        sweep(tmp_path, frame(X, np.repeat([0, 1, 2], [20, 19, 1])))


def test_a_grid_past_the_limit_is_refused_before_its_data_is_read(tmp_path):
    keys = experiment("absent.csv", gene_counts=range(1, 3000), classifiers={"knn": {"k": range(1, 2000)}})
    with pytest.raises(InputError, match="over 5,000,000 runs"):
        gridsearch.check(keys, tmp_path)


def test_a_grid_that_cannot_fit_in_memory_is_refused(tmp_path):
    keys = {"gene_counts": range(1, 500), "classifiers": {"knn": {"k": range(1, 1000)}}}
    with pytest.raises(InputError, match="of memory"):
        sweep(tmp_path, frame(*planted(2000, 3, n_planted=1)), validation={"holdout": {"repeats": 2000}}, **keys)


def test_the_leaderboard_states_outside_parameters_truly(tmp_path):
    selectors = {"typed": {"use": SelectKBest, "k": [7, 10]}, "preset": SelectKBest(k=99)}
    classifiers = {
        "tree": {"use": "sklearn.tree.DecisionTreeClassifier", "max_features": [1, 1.0], "max_depth": "none"}
    }
    board = sweep(tmp_path, selectors=selectors, classifiers=classifiers, gene_counts=[3]).leaderboard()
    assert set(zip(board["selector"], board["selector_k"].fillna(0), board["n_genes"], strict=True)) == {
        ("typed", 7, 7),
        ("typed", 10, 10),
        ("preset", 0, 3),
    }
    assert set(board["max_features"]) == {1, "1.0"}
