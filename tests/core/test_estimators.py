"""Third-party estimators are seeded wherever their randomness lies."""

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_selection import RFECV, SelectKBest, mutual_info_classif
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold, StratifiedKFold, StratifiedShuffleSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline

from gridsearch.classification import KNN, Classifier
from gridsearch.core.estimators import is_built_in, is_wholly_built_in, random_sources, seed_estimator
from gridsearch.core.fingerprint import describe
from gridsearch.selection import Selector

RANDOM = {
    "shuffled folds": CalibratedClassifierCV(GaussianNB(), cv=StratifiedKFold(3, shuffle=True)),
    "random splits": CalibratedClassifierCV(GaussianNB(), cv=StratifiedShuffleSplit(2, test_size=0.5)),
    "repeated folds": CalibratedClassifierCV(GaussianNB(), cv=RepeatedStratifiedKFold(n_splits=2, n_repeats=1)),
    "a function": make_pipeline(SelectKBest(mutual_info_classif, k=2), GaussianNB()),
    "a grid": GridSearchCV(Pipeline([("last", GaussianNB())]), {"last": [ExtraTreesClassifier(3)]}, cv=2),
}


@pytest.mark.parametrize("estimator", RANDOM.values(), ids=RANDOM)
def test_the_seed_decides_the_scores(estimator):
    X = np.random.default_rng(0).integers(0, 2, (40, 60)).astype(float)
    y = np.arange(40) % 2
    classifier = Classifier.build(estimator)
    first, again, other = (classifier.seeded(seed).fit(X[:30], y[:30]).predict_proba(X[30:]) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert not random_sources(seed_estimator(estimator, 1))
    assert random_sources(estimator), "the user's estimator was changed"


def test_fixed_seeds_and_plain_folds_are_left_alone():
    estimator = CalibratedClassifierCV(ExtraTreesClassifier(random_state=3), cv=StratifiedKFold(3))
    assert seed_estimator(estimator, 1) is estimator


@pytest.mark.parametrize(
    ("role", "estimator", "keeps_key"),
    [
        (Classifier, CalibratedClassifierCV(ExtraTreesClassifier()), True),
        (Classifier, CalibratedClassifierCV(ExtraTreesClassifier(), cv=StratifiedKFold(shuffle=True)), False),
        (Selector, RFECV(LogisticRegression(), cv=StratifiedKFold(shuffle=True)), True),
        (Selector, RFECV(LogisticRegression(), cv=StratifiedShuffleSplit()), False),
    ],
)
def test_only_partly_seeded_results_lose_their_key(role, estimator, keeps_key):
    assert (role.build(estimator).identity() == [1, describe(estimator)]) == keeps_key


def test_subclasses_adapters_and_their_holders_are_not_built_in():
    class Mine(KNN):
        pass

    assert is_built_in(KNN)
    assert not is_built_in(Mine())
    assert not is_built_in(Classifier.build(GaussianNB()))
    assert is_wholly_built_in(Classifier.build("vote"))
    assert not is_wholly_built_in(Classifier.build({"use": "vote", "members": ["dlda", "knn", Mine()]}))
    assert not is_wholly_built_in(Selector.build({"use": "cascade", "first": "snr", "then": SelectKBest(), "pool": 9}))
