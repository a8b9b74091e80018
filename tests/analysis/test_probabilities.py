"""Calibrated probabilities, their metrics, and cut-offs for a target."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import gridsearch
from gridsearch.metrics.calibration import Calibration, cross_fitted
from tests.support import experiment, frame, planted, sweep

MARGINS = np.zeros(1, bool)


def test_two_classes_get_a_logistic_regression_on_the_scores():
    rng = np.random.default_rng(0)
    y = (rng.random(80) < 0.3).astype(int)
    scores = 40 * (y + rng.normal(size=80)) + 7
    doubt = 0.5 / (np.bincount(y)[y] + 1)
    with_soft_labels = np.tile(scores, 2)[:, None], np.r_[y, 1 - y], np.r_[1 - doubt, doubt]
    expected = LogisticRegression(C=1e12, tol=1e-10).fit(*with_soft_labels).predict_proba(scores[:, None])[:, 1]
    ours = Calibration.fit(scores[None], MARGINS, y, np.ones(80)).probabilities(scores[None])[0]
    assert ours == pytest.approx(expected, abs=1e-4)


def test_several_classes_recover_the_true_probabilities():
    rng = np.random.default_rng(0)
    logits = 2 * rng.normal(size=(5000, 3))
    truth = np.exp(logits + np.array([0, 1, -1]))
    truth /= truth.sum(axis=1, keepdims=True)
    y = (rng.random(5000)[:, None] > truth.cumsum(axis=1)).sum(axis=1)
    ours = Calibration.fit(9 * logits[None], MARGINS, y, np.ones(5000)).probabilities(9 * logits[None])[0]
    assert np.abs(ours - truth).mean() < 0.01


def test_scores_that_point_the_wrong_way_give_the_prevalence():
    y = np.arange(40) % 4 == 0
    ours = Calibration.fit(-1.0 * y[None], MARGINS, y.astype(int), np.ones(40)).probabilities(np.array([[-5.0, 5]]))
    assert ours[0] == pytest.approx(0.25, abs=0.01)


def test_a_groups_scores_do_not_reach_its_calibration():
    rng = np.random.default_rng(0)
    groups, y = np.arange(60) // 2, np.arange(60) // 2 % 2
    scores = y + rng.normal(size=(1, 60))
    changed = scores.copy()
    changed[0, 1] += 5
    before, after = (cross_fitted(values, MARGINS, y, groups, np.ones(60)) for values in (scores, changed))
    assert before[0, 0] == after[0, 0] and before[0, 4] != after[0, 4]


@pytest.mark.parametrize(("n_classes", "positive"), [(2, "class0"), (2, "class1"), (3, None)])
@pytest.mark.parametrize("scheme", ["kfold", "nested"])
def test_metrics_of_probabilities_equal_scikit_learn(tmp_path, scheme, n_classes, positive):
    data = {"expression": frame(*planted(60, 60, n_classes, shift=1)), "positive": positive}
    results = sweep(tmp_path, data, metric="log_loss", validation={scheme: {"folds": 4}})
    board = results.leaderboard()
    assert results.grid_runs_of(results.sweep())["log_loss"].is_monotonic_increasing
    assert results.recommended()["log_loss"] == results.grid_runs_of(results.sweep())["log_loss"].min()
    for row in board.to_dict("records"):
        table = results.probabilities(row["run"])
        p = table.filter(like="probability").to_numpy().squeeze()
        is_case = (
            table["label"] == positive if positive else table["label"].to_numpy()[:, None] == np.unique(table["label"])
        )
        squares = ((p - is_case) ** 2).sum() / 60
        assert row["brier"] == pytest.approx(metrics.brier_score_loss(is_case, p) if positive else squares)
        assert row["log_loss"] == pytest.approx(metrics.log_loss(is_case, p))
        assert row["pr_auc"] == pytest.approx(metrics.average_precision_score(is_case, p))


@pytest.mark.parametrize("metric", ["brier", "log_loss", "pr_auc"])
def test_they_tell_signal_from_noise(tmp_path, metric):
    keys = experiment(metric=metric)
    results = gridsearch.permute(keys, tmp_path, n=4, track=False, report=False)
    assert results.estimate().beats_chance and results.permutation_test().p == 0.2
    assert not sweep(tmp_path, frame(*planted(shift=0)), metric=metric).estimate().beats_chance


def test_any_metric_can_score_the_pick(tmp_path):
    results = sweep(tmp_path, frame(*planted(shift=1.5)), validation={"nested": {"folds": 4}})
    table = results.probabilities()
    is_case, is_called = table["label"] == "class1", table["predicted"] == "class1"
    assert results.estimate(metric="PPV").score == pytest.approx(metrics.precision_score(is_case, is_called))
    assert results.estimate(metric="brier").score == pytest.approx(
        metrics.brier_score_loss(is_case, table["probability"])
    )
    assert results.estimate(metric="brier").baseline == pytest.approx(0.25)


@pytest.mark.parametrize("positive", ["class0", "class1"])
@pytest.mark.parametrize(("measure", "other"), [("sensitivity", "specificity"), ("specificity", "sensitivity")])
def test_a_target_picks_the_run_that_is_best_at_it(tmp_path, measure, other, positive):
    data = {"expression": frame(*planted(100, shift=0.9)), "positive": positive}
    results = sweep(tmp_path, data, target={measure: 0.9})
    reachable = []
    for run in results.grid_runs_of(results.sweep())["run"]:
        table = results.predictions(run)
        false_positives, sensitivity, _ = metrics.roc_curve(table["label"] == positive, table["score"])
        curve = {"sensitivity": sensitivity, "specificity": 1 - false_positives}
        reachable.append(curve[other][curve[measure] >= 47 / 50 - 1e-9].max())  # 4 / 51 is the last below 0.079
    row = results.recommended()
    assert row[measure] >= 47 / 50 and row[other] >= max(reachable) - 0.1
    assert (
        results.members()["run"][0]
        in results.grid_runs_of(results.sweep())["run"][np.isclose(reachable, max(reachable))].tolist()
    )
    assert f"target={measure} 0.9" in row["parameters"]
    assert results.estimate(metric=measure).score == pytest.approx(0.915, abs=0.035)


@pytest.mark.parametrize(
    "target", [0.9, {}, {"sensitivity": 90}, {"sensitivity": 0.9, "specificity": 0.9}, {"ppv": 0.5}]
)
def test_a_target_is_checked(target):
    with pytest.raises(gridsearch.InputError, match="target"):
        gridsearch.Experiment(**experiment(target=target))


def test_a_target_needs_two_classes(tmp_path):
    with pytest.raises(gridsearch.InputError, match="two classes"):
        sweep(tmp_path, frame(*planted(n_classes=3)), target={"sensitivity": 0.9})


def test_the_bootstrap_judges_probabilities_out_of_bag(tmp_path):
    results = sweep(tmp_path, frame(*planted(shift=1.5)), validation={"bootstrap": {"repeats": 10}})
    table = results.probabilities()
    squares = (table["probability"] - (table["label"] == "class1")) ** 2
    assert results.recommended()["brier"] == pytest.approx(squares.groupby(table["sample"]).mean().mean())


def test_a_predictive_value_is_as_precise_as_its_predictions_are_many(tmp_path):
    X, y = planted(100, 20, shift=8)
    X[64:, :5] = X[64:, 5:10]  # of the test set's 20 cases, two can be found
    table = frame(X, y, split=np.repeat(["train", "test"], [60, 40]))
    estimate = sweep(tmp_path, table, validation=["predefined"]).estimate(metric="ppv")
    assert (estimate.score, estimate.low) == pytest.approx((1, 2 / (2 + 1.96**2)), abs=1e-4)
