"""Users' methods may write to whatever they are given, and no other result changes."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_selection import SelectKBest, SelectPercentile, f_classif
from sklearn.naive_bayes import GaussianNB

from gridsearch.classification import Classifier
from gridsearch.classification.base import Calls
from gridsearch.selection import SNR, Chi2, Selector
from tests.support import frame, planted, sweep


def spoil(*arrays):
    for array in arrays:
        array[...] = 1


def spoiling_scores(X, y):
    scores = f_classif(X, y)[0]
    spoil(X, y)
    return scores


class Ranks(Selector):
    def rank(self, X, y, count):
        return np.argsort(-spoiling_scores(X, y))


class Selects(Chi2):
    def select(self, X, y, counts):
        lists = super().select(X, y, counts)
        spoil(X, y)
        counts.clear()
        return lists


class RanksByMoments(SNR):
    def rank_by(self, moments, count):
        genes = super().rank_by(moments, count)
        spoil(*moments)
        return genes


class Learns(Classifier):
    def learn(self, genes):
        spoil(genes.gram, *genes.moments, genes.sizes, genes.X, genes.y)
        return {}

    def decide(self, model, X):
        spoil(X)
        return Calls(np.zeros(len(X), int), np.zeros(len(X)))


class SolvesMany(Learns):
    @classmethod
    def solve_many(cls, settings, genes, X):
        return Calls.stacked([setting.decide(setting.learn(genes), X) for setting in settings])


class Fits(GaussianNB):
    def fit(self, X, y):
        super().fit(X, y)
        spoil(X, y)
        return self


class Transforms(TransformerMixin, BaseEstimator):
    def fit(self, X, y):
        spoil(X, y)
        return self

    def transform(self, X):
        kept = X.copy()
        spoil(X)
        return kept


SELECTORS = {
    "function": spoiling_scores,
    "ranks": Ranks,
    "selects": Selects,
    "moments": RanksByMoments,
    "k_best": SelectKBest(spoiling_scores),
    "percentile": SelectPercentile(spoiling_scores),
    "cascade": {"use": "cascade", "first": Ranks, "pool": 20, "then": spoiling_scores},
}
CLASSIFIERS = {
    "learns": Learns,
    "solves": SolvesMany,
    "fits": Fits,
    "vote": {"use": "vote", "members": [Learns(), "knn", Fits()]},
}


@pytest.mark.parametrize("select_on", ["train", "all_samples"])
def test_methods_that_write_to_their_input_spoil_nothing(tmp_path, select_on):
    def scores(name, selectors, classifiers, preprocess):
        results = sweep(
            tmp_path / name,
            {"expression": frame(*planted(n_genes=40, shift=1)), "preprocess": preprocess},
            selectors=selectors | {"snr": {}, "mrmr": {}},
            classifiers=classifiers | {"linear_svm": {}, "dlda": {}},
            validation={"kfold": {"folds": 2} | ({"select_on": select_on} if select_on != "train" else {})},
        )
        assert results.failures().empty
        board = results.leaderboard().query("selector in ('snr', 'mrmr') and classifier in ('linear_svm', 'dlda')")
        runs = board.sort_values(["selector", "gene_count", "classifier"])["run"]
        return [results.predictions(run)["score"] for run in runs]

    beside = scores("beside", SELECTORS, CLASSIFIERS, [{"use": Transforms}])
    np.testing.assert_allclose(beside, scores("alone", {}, {}, []), rtol=1e-9)
