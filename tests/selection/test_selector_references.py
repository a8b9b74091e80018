"""Against the output of Weka, limma, pymrmr and mrmr-selection on public data."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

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
    X, y, _ = public("alon")
    assert len(Chi2(n_genes="auto").fit(X, y).genes_) == 135
