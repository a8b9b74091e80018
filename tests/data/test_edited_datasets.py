"""Data that is edited in Python is never served old results, and never changes results that exist."""

import numpy as np
import pytest

import gridsearch
from gridsearch import InputError
from tests.support import frame, planted, sweep

X, Y = planted(40, 100, shift=4)


def board(results):
    return results.leaderboard()["balanced_accuracy"].tolist()


def shuffle_labels(data):
    np.random.default_rng(0).shuffle(data.y)


def replace_values(data):
    data.X[:] = np.random.default_rng(1).normal(size=data.X.shape)


@pytest.mark.parametrize("edit", [shuffle_labels, replace_values])
def test_an_edited_dataset_is_computed_anew_and_spoils_nothing(edit, tmp_path):
    data = gridsearch.load_dataset(frame(X, Y))
    first = sweep(tmp_path / "shared", data)
    edit(data)
    edited = sweep(tmp_path / "shared", data)
    assert board(edited) == board(sweep(tmp_path / "edited", data))
    assert max(board(edited)) < 0.8
    fresh = sweep(tmp_path / "fresh", frame(X, Y))
    assert board(first) == board(fresh) == board(sweep(tmp_path / "shared", frame(X, Y)))
    run = fresh.leaderboard()["run"].iloc[0]
    assert first.genes(run).equals(fresh.genes(run))


def test_a_data_frame_may_be_edited_between_runs(tmp_path):
    table = frame(X.copy(), Y)
    first = sweep(tmp_path, table)
    table.iloc[:, 1:] = np.random.default_rng(1).normal(size=X.shape)
    assert max(board(sweep(tmp_path, table))) < 0.8 < min(board(first))
    np.testing.assert_array_equal(first.study.datasets[first.datasets[0]].X, X)


def test_an_edit_that_loses_the_positive_class_is_refused(tmp_path):
    data = gridsearch.load_dataset(frame(X, Y))
    data.y[data.y == data.positive] = "case"
    assert "case 20" in repr(data)
    with pytest.raises(InputError, match="positive class"):
        sweep(tmp_path, data)
