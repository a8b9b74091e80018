"""Against the output of Weka 3.6.14, limma 3.54.1, pymrmr 0.1.11 and mrmr-selection 0.2.8 on public data."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from gridsearch import load_dataset
from gridsearch.core.moments import class_moments
from gridsearch.selection import MRMR, Chi2
from gridsearch.selection.chi2 import chi_square
from gridsearch.selection.moderated_t import moderated_f
from gridsearch.selection.relieff import relief_weights
from tests.support import public_file

SCORES = {
    "chi2": chi_square,
    "relieff": lambda X, y: relief_weights(X, y, 10),
    "moderated_f": lambda X, y: moderated_f(class_moments(X, y)),
}
# For each score of Alon's genes: the five best, the sum, and the sum weighted by the cosine of the column number.
ALON_SCORES = {
    "chi2": (
        {
            "Hsa.627": 32.87878788,
            "Hsa.8147": 31.59921947,
            "Hsa.37937": 30.03907617,
            "Hsa.692_3": 27.05454545,
            "Hsa.1832": 26.00150162,
        },
        2001.449263,
        -142.8695234,
    ),
    "relieff": (
        {
            "Hsa.692_2": 0.1709534097,
            "Hsa.692": 0.1693466258,
            "Hsa.8147": 0.1630671049,
            "Hsa.1832": 0.1600658392,
            "Hsa.1131": 0.1397714356,
        },
        22.45452016,
        0.3887013106,
    ),
    "moderated_f": (
        {
            "Hsa.8147": 40.67413091,
            "Hsa.692_3": 33.84417282,
            "Hsa.37937": 32.65327331,
            "Hsa.1832": 32.41756384,
            "Hsa.692": 31.60186362,
        },
        4775.862863,
        -7.591820847,
    ),
}
ALON_MRMR = {
    "mid": "Hsa.601 Hsa.692_3 Hsa.2456 Hsa.1047 Hsa.41323 Hsa.2238 Hsa.692_2 Hsa.39753 Hsa.14069 Hsa.1985",
    "miq": "Hsa.601 Hsa.1089_2 Hsa.1127 Hsa.692_3 Hsa.21562 Hsa.2097 Hsa.6317 Hsa.8147 Hsa.1209 Hsa.555",
    "fcq": "Hsa.8147 Hsa.2503 Hsa.1832 Hsa.692_3 Hsa.1660 Hsa.36689 Hsa.6814 Hsa.37937 Hsa.692 Hsa.5392",
}


@cache
def alon():
    data = load_dataset("alon")
    return data.X, data.codes, data.genes


@pytest.mark.parametrize("score", SCORES)
def test_scores_of_the_bundled_set(score):
    X, y, genes = alon()
    best, total, weighted_total = ALON_SCORES[score]
    scores = pd.Series(SCORES[score](X, y), genes)
    assert scores.nlargest(5).to_dict() == pytest.approx(best, rel=1e-8)
    assert scores.sum() == pytest.approx(total, rel=1e-8)
    assert scores @ np.cos(np.arange(len(genes))) == pytest.approx(weighted_total, abs=1e-9 * total)


@pytest.mark.parametrize("criterion", ALON_MRMR)
def test_mrmr_picks_of_the_bundled_set(criterion):
    X, y, genes = alon()
    assert list(genes[MRMR(criterion=criterion).fit(X, y).genes_]) == ALON_MRMR[criterion].split()


@cache
def public(name):
    table = pd.read_csv(public_file(f"data/tidy/{name}.csv.gz"))
    X = np.ascontiguousarray(table.iloc[:, 2:].to_numpy(float))
    return X, np.unique(table["label"], return_inverse=True)[1], table.columns[2:]


@pytest.mark.parametrize("name", ["alon", "golub", "khan"])
@pytest.mark.parametrize("score", SCORES)
def test_scores(name, score):
    X, y, _ = public(name)
    expected = pd.read_csv(public_file(f"reference/{name}.scores.csv"))[score]
    np.testing.assert_allclose(SCORES[score](X, y), expected, rtol=1e-8, atol=1e-10)


def test_mrmr_picks():
    reference = pd.read_csv(public_file("reference/mrmr.csv"))
    assert set(reference["criterion"]) == {"mid", "miq", "fcq"}
    for name, criterion, first_ten in reference.itertuples(index=False):
        X, y, genes = public(name)
        assert list(genes[MRMR(criterion=criterion).fit(X, y).genes_]) == first_ten.split(), (name, criterion)


def test_135_alon_genes_score_above_zero():
    X, y, _ = alon()
    assert len(Chi2(n_genes="auto").fit(X, y).genes_) == 135
