"""The selectors that consult classifiers, and cascades."""

import numpy as np
import pytest
from scipy.stats import zscore
from sklearn.feature_selection import RFE, SelectFdr
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.svm import SVC

from gridsearch.classification import WeightedVoting
from gridsearch.selection import GAKNN, MFMW, MRMR, SNR, SVMRFE, Cascade, Chi2, Chi2MRMR, Pearson, Random, TTest
from gridsearch.selection.base import Selector
from gridsearch.selection.ga_knn import _evolve
from tests.support import planted


@pytest.mark.parametrize(("n_classes", "step"), [(2, 1), (2, 7), (3, 1)])
def test_svm_rfe_equals_scikit_learns(n_classes, step):
    X, y = planted(n_samples=24, n_genes=36, n_classes=n_classes, shift=1.0)
    rounds = RFE(SVC(kernel="linear", C=0.5), n_features_to_select=1, step=step).fit(zscore(X, ddof=1), y).ranking_
    assert rounds[SVMRFE(36, C=0.5, step=step).fit(X, y).genes_].tolist() == sorted(rounds)


def test_svm_rfe_drops_a_share_of_the_remaining_genes():
    X, y = planted(n_samples=30, n_genes=128, shift=1.0)
    genes, ranking = np.arange(128), SVMRFE(128, step=0.5).fit(X, y).genes_
    while len(genes) > 1:
        weights = SVC(kernel="linear").fit(zscore(X, ddof=1)[:, genes], y).coef_[0]
        genes = genes[np.argsort(-abs(weights))[: len(genes) // 2]]
        assert set(ranking[: len(genes)]) == set(genes)


def test_ga_knn_finds_a_pair_that_no_filter_sees():
    random = np.random.default_rng(0)
    X, signs = random.normal(size=(60, 40)), np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]] * 15)
    X[:, [11, 29]] = signs + random.normal(scale=0.15, size=(60, 2))
    y = np.arange(60) % 2
    assert set(GAKNN(2, set_size=3, searches=40, random_state=0).fit(X, y).genes_) == {11, 29}
    assert not {11, 29} & set(SNR(10).fit(X, y).genes_)


def test_ga_knn_keeps_exact_distances_and_returns_its_fittest_set():
    random = np.random.default_rng(0)
    genes, y = random.integers(-2000, 2000, (50, 32), dtype=np.int32), np.arange(32) % 2
    barriers = ((y[:, None] == y) * (2**31 - 1)).astype(np.int32)

    def fitness(members):
        nearest = NearestNeighbors(n_neighbors=3).fit(genes[members].T).kneighbors(return_distance=False)
        return (y[nearest] == y[:, None]).all(axis=1).sum()

    sets, distances = random.permutation(50)[:24].reshape(6, 4), np.empty((6, 32, 32), np.int32)
    at_first = max(map(fitness, sets[:5]))
    best = _evolve(genes, barriers, np.full(32, 4), 33, random.random((300, 13)), sets, distances)
    assert fitness(sets[best]) == max(map(fitness, sets)) > at_first
    assert len(set(sets[best])) == 4
    values = genes[sets[best]].astype(np.int64)
    assert (distances[best] == ((values[:, :, None] - values[:, None]) ** 2).sum(axis=0)).all()


def test_every_search_on_noise_ends_and_gives_a_set():
    X, y = planted(shift=0.0)
    assert GAKNN(searches=7, set_size=4, target=1.0, random_state=0).occurrences(X, y).sum() == 28


def test_mfmw_adds_the_gene_with_the_best_unanimous_vote():
    X, y = planted(n_samples=24, n_genes=60, shift=1.0)
    pool = {gene for selector in (SNR, Pearson, TTest) for gene in selector(6).fit(X, y).genes_}

    def faults(genes):
        values = zscore(X[:, genes], ddof=1)
        calls = np.array([
            cross_val_predict(KNeighborsClassifier(3), values, y, cv=LeaveOneOut()),
            *(judge.fit(values, y).predict(values) for judge in (WeightedVoting(), SVC(kernel="linear"))),
        ])  # fmt: skip
        agreed = (calls == calls[0]).all(axis=0)
        return (agreed & (calls[0] != y)).sum(), (~agreed).sum()

    own, five = (genes.tolist() for genes in MFMW(pool=6).choose(X, y, ["auto", 5]))
    path = [faults(five[:size]) for size in range(1, 6)]
    for step in range(3):
        assert path[step] == min(faults([*five[:step], gene]) for gene in pool - set(five[:step]))
    assert own == five[: next(size for size in range(1, 5) if path[size] >= path[size - 1])]


def test_mfmw_goes_on_in_the_filters_order():
    X, y = planted()
    genes = MFMW(30, pool=5, steps=2).fit(X, y).genes_
    assert len(set(genes)) == 30
    assert set(SNR(10).fit(X, y).genes_) < set(genes)


def test_chi2_mrmr_is_mrmr_within_the_pool_then_chi_squares_order():
    X, y = planted(n_planted=12, shift=1.5)
    pool, order = Chi2().choose(X, y, ["auto", 40])
    pool = np.sort(pool)
    assert 5 < len(pool) < 40
    expected = [*pool[MRMR(len(pool)).fit(X[:, pool], y).genes_], *order[len(pool) :]]
    for selector in (Chi2MRMR(), Cascade()):
        assert [genes.tolist() for genes in selector.choose(X, y, [5, 40])] == [expected[:5], expected]


@pytest.mark.parametrize("first", ["chi2", SelectFdr(alpha=1e-9)])
def test_a_fold_counts_when_no_gene_passes_the_first_stage(first):
    X, y = planted(n_samples=20, n_genes=4, shift=0.0)
    assert len(Selector.build(first).choose(X, y, ["auto"])[0]) == 1
    assert len(Cascade(3, first=first).fit(X, y).genes_) == (3 if first == "chi2" else 1)


def test_a_cascade_passes_on_seeds():
    X, y = planted()
    cascade = Selector.build({"use": "cascade", "first": "random", "then": "snr", "pool": 10})
    assert cascade.needs_seed
    assert not Selector.build("cascade").needs_seed
    assert set(cascade.seeded(4).choose(X, y, [10])[0]) == set(Random(random_state=4).fit(X, y).genes_)


def test_a_cascades_identity_is_that_of_its_stages():
    def identity(then):
        return Selector.build({"use": "cascade", "then": then}).identity()

    assert identity("mrmr") == identity({"use": "mrmr", "criterion": "mid"}) == identity(MRMR())
    assert identity("mrmr") != identity({"use": "mrmr", "criterion": "miq"})
