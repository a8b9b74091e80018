import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import skops.io
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, RobustScaler, StandardScaler

from gridsearch.core.errors import InputError
from gridsearch.data.preprocessing import Frozen, Preprocessing, list_steps
from tests.support import public_file

NAN = np.nan
Y = np.arange(30) % 2
TRAIN = slice(20)
SCALER, NORMALIZER = "sklearn.preprocessing.StandardScaler", "sklearn.preprocessing.Normalizer"
PCA_4 = {"use": "sklearn.decomposition.PCA", "n_components": 4}
TOP_10 = {"use": "variance_filter", "top": 10}

# Steps, and how many of 40 genes a panel of three needs (None: those that the filter keeps).
RECIPES = [
    ([], 3),
    ([{"use": "clip", "low": 200}, "log2"], 3),
    (["log10", TOP_10, {"use": "impute", "strategy": "mean"}], 3),
    ([{"use": "expression_filter", "above": 2000, "share": 0.2}, "range_filter", "log2"], 3),
    (["log_cpm", TOP_10], 40),
    (["quantile", "log2"], 40),
    (["standardise_samples"], 40),
    ([TOP_10, "quantile", {"use": "variance_filter", "top": 5}, "standardise_samples"], 10),
    ([{"use": "dudoit", "ratio": 40}], None),
    (["log2", {"use": "sklearn.feature_selection.SelectKBest", "k": 8}, SCALER], 3),
    ([TOP_10, NORMALIZER], 10),
]


def intensities(missing=0.0, seed=0):
    rng = np.random.default_rng(seed)
    X = np.round(np.exp(rng.normal(7, 1, size=(30, 40))), -1) + 1  # rounded, so that there are ties
    X[rng.random(X.shape) < missing] = NAN
    return X


def ids(X):
    return np.array([f"g{j}" for j in range(X.shape[1])]), np.array([f"s{i}" for i in range(len(X))])


def fitted_on(steps, X, train=slice(None), seed=0):
    preprocessing, X = Preprocessing.parse(steps), np.array(X, dtype=float)
    prepared = preprocessing.prepare(X, *ids(X))
    return preprocessing.fit(prepared[train], (np.arange(len(X)) % 2)[train], seed), prepared


def output(steps, X, train=slice(None), seed=0):
    fitted, prepared = fitted_on(steps, X, train, seed)
    return fitted.transform(prepared)


@pytest.mark.parametrize(
    ("step", "values", "expected"),
    [
        ("log2", [1, 8, 0.5], [0, 3, -1]),
        ({"use": "log10", "offset": 1}, [0, 9, 999], [0, 1, 3]),
        ({"use": "clip", "low": 1}, [-5, 2, 99], [1, 2, 99]),
        ({"use": "clip", "low": 0, "high": 10}, [-5, 2, 99], [0, 2, 10]),
        ("log_cpm", [0, 2 * 3, 2 * 999_997], [0, 2, np.log2(999_998)]),
        ("Standardize-Samples", [1, 2, 3], [-1, 0, 1]),
        ("standardise_samples", [0.1, 0.1, 0.1], [0, 0, 0]),
    ],
)
def test_per_sample_steps_by_hand(step, values, expected):
    np.testing.assert_allclose(output([step], [values]), [expected], atol=1e-12)
    assert not Preprocessing.parse([step]).learns


def test_steps_across_genes_skip_missing_values():
    X = intensities(missing=0.1)
    standardised = fitted_on(["standardise_samples"], X)[1]
    np.testing.assert_allclose(standardised, stats.zscore(X, axis=1, ddof=1, nan_policy="omit"), atol=1e-12)
    np.testing.assert_allclose(np.nansum(2 ** fitted_on(["log_cpm"], X)[1] - 1, axis=1), 1e6)


@pytest.mark.parametrize(("steps", "strategy"), [([], "median"), ([{"use": "impute", "strategy": "mean"}], "mean")])
@pytest.mark.parametrize("gaps_in_training", [True, False])
def test_imputation_is_scikit_learns(steps, strategy, gaps_in_training):
    X = intensities(missing=0.2)
    if not gaps_in_training:
        X[TRAIN] = intensities()[TRAIN]
    np.testing.assert_allclose(output(steps, X, TRAIN), SimpleImputer(strategy=strategy).fit(X[TRAIN]).transform(X))


@pytest.mark.parametrize("steps", [[], ["impute", "log2"], ["quantile"], ["standardise_samples"], [SCALER]])
def test_a_gene_missing_in_all_training_rows_is_constant_in_test_rows_too(steps):
    X = intensities()
    X[TRAIN, 3] = NAN
    fitted, prepared = fitted_on(steps, X, TRAIN)
    train, test = fitted.transform(prepared[TRAIN]), fitted.transform(prepared[20:])
    assert np.isfinite(train).all()
    assert len({*train[:, 3], *test[:, 3]}) == 1


@pytest.mark.parametrize("steps", [[], ["quantile"], ["dudoit"], ["variance_filter", "standardise_samples"]])
def test_a_sample_with_no_values_is_imputed(steps):
    X = intensities()
    X[[0, 25]] = NAN
    result = output(steps, X, TRAIN)
    np.testing.assert_allclose(result[25], np.median(result[1:20], axis=0))


def test_quantile_by_hand():
    X = [[5, 2, 3, 4], [4, 1, 4, 2], [3, 4, 6, 8], [9, NAN, 7, 8]]
    reference = [2, 3, 14 / 3, 17 / 3]
    tied = (reference[2] + reference[3]) / 2
    result = output(["quantile"], X, slice(3))
    np.testing.assert_allclose(result[:3], [[17 / 3, 2, 3, 14 / 3], [tied, 2, tied, 3], reference])
    np.testing.assert_allclose(result[3, [0, 2, 3]], [17 / 3, 2, (3 + 14 / 3) / 2])


@pytest.mark.parametrize("missing", [0, 0.15])
def test_quantile_against_numpys_quantiles_and_scipys_ranks(missing):
    X = intensities(missing)
    reference = np.nanquantile(X[TRAIN], np.linspace(0, 1, 40), axis=1).mean(axis=1)
    present = ~np.isnan(X)
    shares = (stats.rankdata(X, axis=1, nan_policy="omit") - 1) / (present.sum(axis=1, keepdims=True) - 1)
    np.testing.assert_allclose(output(["quantile"], X, TRAIN)[present], np.quantile(reference, shares[present]))


@pytest.mark.parametrize("missing", [0, 0.15])
def test_filters_against_pandas(missing):
    X = intensities(missing)
    train = pd.DataFrame(X[TRAIN])
    for step, expected in [
        (TOP_10, train.var().rank(ascending=False) <= 10),
        ({"use": "variance_filter", "above": 4e6}, train.var() > 4e6),
        ({"use": "expression_filter", "above": 1501, "share": 0.35}, (train > 1501).sum() >= 7),
        (
            {"use": "range_filter", "ratio": 30, "difference": 7000},
            (train.max() / train.min() > 30) & (train.max() - train.min() > 7000),
        ),
    ]:
        assert 0 < expected.sum() < 40
        np.testing.assert_array_equal(fitted_on([step], X, TRAIN)[0].kept, np.flatnonzero(expected))


def test_variance_filter_drops_constants_and_gives_ties_to_the_earlier_gene():
    X = [[0.1, 0, 5, 0, 1, NAN], [0.1, 1, 6, 9, 2, NAN], [0.1, 2, 7, 3, 3, 4]]
    assert fitted_on(["variance_filter"], X)[0].kept.tolist() == [1, 2, 3, 4]
    assert fitted_on([{"use": "variance_filter", "top": 99}], X)[0].kept.tolist() == [1, 2, 3, 4]
    assert fitted_on([{"use": "variance_filter", "top": 3}], X)[0].kept.tolist() == [1, 2, 3]


def test_dudoit_keeps_the_published_numbers_of_golub_genes():
    X = np.loadtxt(public_file("data/tidy/golub.csv.gz"), delimiter=",", skiprows=1, usecols=range(2, 7131))
    fitted, prepared = fitted_on(["dudoit"], X, slice(38))
    assert (len(fitted.kept), len(fitted_on(["dudoit"], X)[0].kept)) == (3051, 3571)
    expected = stats.zscore(np.log10(X.clip(100, 16000)[:, fitted.kept]), axis=1, ddof=1)
    np.testing.assert_allclose(fitted.transform(prepared), expected, atol=1e-12)


@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize("steps", [steps for steps, _ in RECIPES], ids=str)
def test_a_test_row_depends_on_no_other_test_row(steps, missing):
    X = intensities(missing)
    X.flags.writeable = False
    result = output(steps, X, TRAIN)
    assert np.isfinite(result).all() and result.flags.c_contiguous and result.dtype == np.float64
    changed = np.asfortranarray(np.vstack([X[:21], 3 * intensities(0.3, seed=1)[:5]]))
    np.testing.assert_array_equal(output(steps, changed, TRAIN)[:21], result[:21])
    fitted, prepared = fitted_on(steps, X, TRAIN)
    np.testing.assert_array_equal(fitted.transform(prepared[25:26]), result[25:26])


@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize(("steps", "needed"), RECIPES, ids=str)
def test_frozen_gives_the_same_bits_from_the_genes_it_needs(steps, needed, missing):
    X = intensities(missing)
    X[20:] = intensities(0.1, seed=2)[20:]
    fitted, prepared = fitted_on(steps, X, TRAIN)
    places = [4, 0, 2]
    frozen = Preprocessing.parse(steps).freeze(X[TRAIN], Y[TRAIN], 0, fitted.kept[places])
    frozen = Frozen.from_plain(frozen.to_plain())
    assert len(frozen.needs) == (needed or len(fitted.kept))
    genes, samples = ids(X)
    result = frozen.transform(X[:, frozen.needs], genes[frozen.needs], samples)
    np.testing.assert_array_equal(result, fitted.transform(prepared)[:, places])


def test_frozen_built_in_steps_are_plain_data():
    X = intensities(0.1)
    steps = ["log_cpm", "quantile", TOP_10, {"use": "clip", "high": 15}]
    frozen = Preprocessing.parse(steps).freeze(X, Y, 0, fitted_on(steps, X)[0].kept[:2])
    text = json.dumps(frozen.to_plain(), default=np.ndarray.tolist)
    result = Frozen.from_plain(json.loads(text)).transform(X, *ids(X))
    np.testing.assert_array_equal(result, output(steps, X)[:, :2])


def test_frozen_made_features_survive_skops():
    X = intensities()
    plain = Preprocessing.parse(["log2", PCA_4]).freeze(X, Y, 0, [42, 40]).to_plain()
    result = Frozen.from_plain(skops.io.loads(skops.io.dumps(plain))).transform(X, *ids(X))
    np.testing.assert_allclose(result, PCA(4).fit_transform(np.log2(X))[:, [2, 0]])


def test_frozen_refuses_bad_input_by_name():
    X = intensities()
    frozen = Preprocessing.parse(["log2"]).freeze(X, Y, 0, [7, 2])
    with pytest.raises(InputError, match="-3 for g2 in sample new"):
        frozen.transform(np.array([[5, -3]]), ["g7", "g2"], ["new"])
    with pytest.raises(InputError, match="needs 2 genes, but got 40"):
        frozen.transform(X, *ids(X))
    with pytest.raises(InputError, match="make the panel again"):
        Frozen.from_plain({"needs": [1], "maps": [{"use": "os.system"}]})
    with pytest.raises(InputError, match="drops the genes"):
        Preprocessing.parse([TOP_10]).freeze(X, Y, 0, range(40))


@pytest.mark.parametrize(
    ("steps", "pipeline"),
    [
        ([PCA_4], [SimpleImputer(strategy="median"), PCA(4)]),
        (["sklearn.impute.KNNImputer"], [KNNImputer()]),
        ([make_pipeline(KNNImputer(), PCA(3))], [KNNImputer(), PCA(3)]),
        ([RobustScaler], [RobustScaler(), SimpleImputer(strategy="median")]),
        ([StandardScaler(copy=False)], [StandardScaler(), SimpleImputer(strategy="median")]),
        ([{"use": SelectKBest(), "k": 5}], [SimpleImputer(strategy="median"), SelectKBest(k=5)]),
    ],
)
def test_third_party_transformers_match_a_pipeline(steps, pipeline):
    X = intensities(0.1)
    np.testing.assert_allclose(output(steps, X, TRAIN), make_pipeline(*pipeline).fit(X[TRAIN], Y[TRAIN]).transform(X))


def test_kept_follows_genes_through_third_party_transformers():
    X = intensities()
    top = fitted_on([TOP_10], X)[0].kept.tolist()
    assert fitted_on([TOP_10, SCALER, FunctionTransformer(np.tanh)], X)[0].kept.tolist() == top
    assert fitted_on([TOP_10, "sklearn.decomposition.PCA"], X)[0].kept.tolist() == list(range(40, 50))
    squares = {"use": "sklearn.preprocessing.PolynomialFeatures", "include_bias": False}
    assert fitted_on([TOP_10, squares], X)[0].kept.tolist() == top + list(range(40, 95))
    chosen = SelectKBest(k=3).fit(X, Y).get_support(indices=True).tolist()
    assert fitted_on([make_pipeline(StandardScaler(), SelectKBest(k=3))], X)[0].kept.tolist() == chosen


def test_a_random_transformer_takes_the_folds_seed_unless_it_has_one():
    X, free = intensities(), {"use": "sklearn.random_projection.GaussianRandomProjection", "n_components": 3}
    fixed = free | {"random_state": 5}
    assert Preprocessing.parse([free]).needs_seed and not Preprocessing.parse([fixed, "dudoit"]).needs_seed
    assert not np.array_equal(output([free], X, seed=1), output([free], X, seed=5))
    np.testing.assert_array_equal(output([fixed], X, seed=1), output([free], X, seed=5))


def test_a_pickled_copy_serves_many_threads():
    X, original = intensities(0.1), Preprocessing.parse(["dudoit", "quantile", SCALER])
    shared = pickle.loads(pickle.dumps(original))

    def fold(steps, row):
        return steps.fit(np.delete(X, row, axis=0), np.delete(Y, row), 0).transform(X)

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(fold, [shared] * 8, range(8)))
    np.testing.assert_array_equal(results, [fold(original, row) for row in range(8)])
    assert shared.identity() == original.identity()


def test_identity_follows_meaning_and_not_spelling():
    def key(*steps):
        return json.dumps(Preprocessing.parse(steps).identity())

    assert key("log2") == key({"use": "LOG2", "offset": 0})
    assert key("dudoit") == key(
        {"use": "clip", "low": 100, "high": 16000}, "range_filter", "log10", "standardise_samples"
    )
    assert key(PCA_4) == key(PCA(4))
    different = [key(), key("log2"), key("log10"), key({"use": "log2", "offset": 1}), key(PCA(4)), key(PCA(5))]
    different += [key("log2", "quantile"), key("quantile", "log2")]
    assert len(set(different)) == len(different)


def test_descriptions_and_flags():
    steps = Preprocessing.parse([{"use": "clip", "low": 1}, "log2", "dudoit", PCA_4, FunctionTransformer(ids)])
    assert steps.describe() == "clip(low=1), log2, dudoit, PCA(n_components=4), FunctionTransformer(func=ids)"
    assert steps.takes_logs and steps.learns
    nothing = Preprocessing.parse([])
    assert nothing.describe() == "" and not (nothing.takes_logs or nothing.learns)


def test_listed_steps_say_what_they_are():
    for step in list_steps():
        parsed = Preprocessing.parse({"use": step.name} | step.parameters | ({"low": 1} if step.name == "clip" else {}))
        assert parsed.learns == step.fitted
        assert step.description.splitlines()[0].endswith(".")


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("log_2", "Did you mean 'log2'"),
        ({"use": "clip", "lo": 1}, "clip: Unknown parameter 'lo'. Did you mean 'low'"),
        ({"use": "quantile", "n": 1}, "remove it"),
        ("clip", "Give low, high or both"),
        ({"use": "dudoit", "high": 50}, "dudoit: low = 100 is not below high = 50"),
        ({"use": "log2", "offset": [0, 1]}, "offset = .* is not valid"),
        ({"use": "log2", "offset": NAN}, "finite"),
        ({"use": "expression_filter", "share": 20}, "less than or equal to 1"),
        ({"low": 1}, "Say which step"),
        (["log2"], "is not a step"),
        ("sklearn.svm.SVC", "SVC is not a transformer"),
        ("sklearn.manifold.TSNE", "cannot treat new samples"),
        (np.log1p, "FunctionTransformer"),
        (PCA_4 | {"components": 3}, "Did you mean 'n_components'"),
    ],
)
def test_bad_steps_are_explained(step, message):
    with pytest.raises(InputError, match=message):
        Preprocessing.parse([step])


@pytest.mark.parametrize(
    ("steps", "X", "message"),
    [
        (["log2"], [[1, -2], [0, -7]], 'there are 3 .-7 for g1 in sample s1, 0 for g0 in sample s1.*"clip", low = 1'),
        (["log10"], [[1, NAN], [0, 7]], 'are zero.*g0 in sample s1.*"log10", offset = 1'),
        ([{"use": "log2", "offset": 1}], [[-1, 0]], "at or below -1.*g0"),
        (["log2"], [[-1] * 9], "and more in 6 other genes"),
        (["variance_filter", "log2"], [[-9, 1, 2], [-9, 2, -3]], "-3 for g2 in sample s1"),
        (["log_cpm"], [[1, -2]], "needs read counts.*-2 for g1"),
        (["log_cpm"], [[1, 2], [0, NAN]], r"no reads in 1 sample \(s1\)"),
        ([], [[1, -np.inf]], "1 infinite value .-inf for g1 in sample s0"),
        (["dudoit"], [[5, 6], [7, 8]], "range_filter keeps no gene"),
        (["standardise_samples"], [[5], [7]], "two genes or more"),
        ([PCA_4], [[5, 6], [7, 9]], "PCA failed: n_components=4"),
        ([FunctionTransformer(stats.zscore)], [[5, 6], [7, 9]], "test samples would affect each other"),
        ([FunctionTransformer(lambda X: X * np.inf)], [[5, 6], [7, 9]], "finite numbers"),
    ],
)
@pytest.mark.filterwarnings("ignore:Precision loss")
def test_bad_values_are_explained(steps, X, message):
    with pytest.raises(InputError, match=message):
        output(steps, X)


def test_a_test_row_that_a_log_cannot_take_is_refused_in_the_fold():
    fitted = Preprocessing.parse(["variance_filter", "log2"]).fit(intensities(), Y, 0)
    with pytest.raises(InputError, match="the lowest is -1"):
        fitted.transform(-np.ones((1, 40)))


def test_parsing_imports_nothing_heavy():
    code = (
        "import sys; from gridsearch.data.preprocessing import Preprocessing, list_steps;"
        "from gridsearch.data.public import catalogue; catalogue(); list_steps();"
        "Preprocessing.parse(['dudoit', 'quantile']).identity();"
        "print(*{'sklearn', 'scipy', 'pandas', 'numba', 'pooch', 'requests'} & set(sys.modules), end='')"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == ""
