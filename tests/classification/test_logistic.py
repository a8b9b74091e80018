"""The elastic net against scikit-learn, glmnet and the conditions for its optimum."""

import shutil
import subprocess

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.utils.class_weight import compute_sample_weight

from benchmarks.elastic_net import compare_fold
from gridsearch.classification import Logistic, TrainingSet
from gridsearch.core.errors import InputError
from tests.support import planted


def violation(fitted, X, y):
    """How far a fit is from the conditions for the optimum, as a share of the penalty's largest derivative."""
    weights = fitted.model_.weights
    residuals = fitted.predict_proba(X) - np.eye(y.max() + 1)[y]
    residuals *= fitted.C * compute_sample_weight(fitted.class_weight, y)[:, None]
    centred = X - X.mean(axis=0)
    gradient = (residuals.T @ centred)[-len(weights) :] + (1 - fitted.l1_ratio) * weights
    excess = np.where(weights == 0, abs(gradient) - fitted.l1_ratio, abs(gradient + fitted.l1_ratio * np.sign(weights)))
    of_intercepts = abs(residuals.sum(axis=0)).max() * centred.std()
    return max(excess.max(), of_intercepts) / (fitted.l1_ratio + (1 - fitted.l1_ratio) * abs(weights).max())


@pytest.mark.filterwarnings("ignore:'C' was deprecated")
@pytest.mark.parametrize("n_genes", [8, 70])
@pytest.mark.parametrize(("n_classes", "class_weight"), [(2, None), (2, {1: 3}), (3, "balanced")])
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_equals_scikit_learn_at_a_tight_tolerance(l1_ratio, n_classes, class_weight, n_genes):
    X, y = planted(41, n_genes, n_classes, n_planted=3, shift=1)
    X += 0.3
    parameters = {"C": 0.4, "l1_ratio": l1_ratio, "class_weight": class_weight}
    solver = "saga" if l1_ratio else "newton-cg"
    oracle = LogisticRegression(**parameters, solver=solver, tol=1e-9, max_iter=10**5, random_state=0).fit(X, y)
    fitted = Logistic(**parameters).fit(X, y)
    np.testing.assert_allclose(fitted.model_.weights, oracle.coef_, atol=5e-5)
    np.testing.assert_array_equal(fitted.model_.weights == 0, oracle.coef_ == 0)
    np.testing.assert_allclose(fitted.predict_proba(X), oracle.predict_proba(X), atol=5e-5)


@pytest.mark.parametrize("seed", range(120))
def test_reaches_the_optimum_on_awkward_data(seed):
    random = np.random.default_rng(seed)
    X, y = planted(random.choice([6, 25, 90]), random.choice([1, 4, 30, 300]), random.choice([2, 2, 3, 4]), seed=seed)
    X += random.choice([0, 3]) * random.normal(size=(len(X), 1))  # correlated genes
    X = np.column_stack([X, X[:, 0], np.full(len(X), 0.1)])  # a copy and a constant
    X[-1] = X[0]  # a repeated sample, often in another class
    scale = random.choice([1e-3, 1, 1, 1e3])
    X = scale * (X + random.choice([0, 50]))
    l1_ratio = random.choice([0, 0, 0.01, 0.5, 1, 1])
    C = 10 ** random.uniform(-3, 4) / scale
    fitted = Logistic(C=C, l1_ratio=l1_ratio, class_weight=[None, "balanced", {0: 20}][seed % 3]).fit(X, y)
    assert violation(fitted, X, y) < 1e-3
    assert fitted.n_iter_ < 100
    assert not fitted.model_.weights[:, -1].any() or l1_ratio == 0


@pytest.mark.parametrize("C", [1e-300, 1e-12, 1e12, 1e300])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("l1_ratio", [0, 1e-300, 0.5, 1])
def test_extreme_penalties_give_the_priors_or_separate_the_classes(l1_ratio, n_classes, C):
    X, y = planted(30, 50, n_classes)
    probabilities = Logistic(C=C, l1_ratio=l1_ratio).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(probabilities, np.eye(n_classes)[y] if C > 1 else 1 / n_classes, atol=1e-6)


@pytest.mark.parametrize("n_genes", [12, 400])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_a_setting_gives_the_same_bits_in_any_grid(n_classes, n_genes):
    X, y = planted(70, n_genes, n_classes, shift=1)
    costs = [*np.geomspace(0.003, 300, 23), 0.01, 1, 10]
    settings = [Logistic(C=C, l1_ratio=l1_ratio).checked() for C in costs for l1_ratio in (0, 0.5, 1)]
    together = Logistic.solve_many(settings, TrainingSet(X[:50], y[:50], n_classes), X[50:])
    for setting, scores in zip(settings, together.scores, strict=True):
        alone = setting.decide(setting.learn(TrainingSet(X[:50], y[:50], n_classes)), X[50:])
        np.testing.assert_array_equal(alone.scores, scores)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_values_whose_squares_overflow_get_a_message(l1_ratio):
    X, y = planted(10, 30)
    with pytest.raises(InputError, match="too large"):
        Logistic(l1_ratio=l1_ratio).fit(X * 1e200, y)


@pytest.mark.system
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_path_is_glmnets(n_classes):
    if not shutil.which("Rscript") or subprocess.call(["Rscript", "-e", "invisible(find.package('glmnet'))"]):
        pytest.skip("needs R with glmnet")
    X, y = planted(50, 200, n_classes, shift=1)
    *_, error_of_glmnets_defaults, error = compare_fold(X, X[:5], y, 0.5, with_errors=True)
    assert error < min(error_of_glmnets_defaults, 1e-4)
