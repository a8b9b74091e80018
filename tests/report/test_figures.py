"""The figures' tables against scikit-learn, and the figures from Python."""

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from scipy.stats import zscore
from sklearn.decomposition import PCA
from sklearn.metrics import confusion_matrix

import gridsearch
from gridsearch.outputs.figures import samples, validation
from tests.report.reading import svg_texts
from tests.support import frame, planted, sweep


@pytest.fixture(scope="module", params=[2, 3])
def results(request, tmp_path_factory):
    table = frame(*planted(n_classes=request.param, n_genes=60, shift=1.0))
    table = table.rename(columns={"g0": "WMWM_" * 12, "g1": "AFFX-HUMGAPDH/M33197_5_at"})
    table["label"] = table["label"].replace({"class0": "normal tissue from the colon's margin"})
    keys = {"selectors": {"snr": {}, "t_test": {}, "random": {}}, "validation": {"kfold": {"folds": 4, "repeats": 3}}}
    return sweep(tmp_path_factory.mktemp("figures"), table, **keys)


@pytest.fixture(scope="module")
def figures(results):
    return gridsearch.figures(results)


def test_the_area_under_each_drawn_curve_is_the_auc(results, figures):
    areas = {}
    for (_, run), curve in figures["roc"].table.groupby(["curve", "run"]):
        area = np.trapezoid(curve["true_positive_rate"], curve["false_positive_rate"])
        assert area == pytest.approx(curve["auc"].iloc[0])
        areas.setdefault(run, []).append(area)
    assert results.estimate().run in areas
    for run, of_run in areas.items():
        assert np.mean(of_run) == pytest.approx(results.leaderboard().set_index("run")["auc"][run])


def test_the_confusion_matrix_counts_a_sample_once(results, figures):
    predictions, table = results.predictions(results.estimate().run), figures["confusion"].table
    assert table["samples"].to_numpy() == pytest.approx(
        confusion_matrix(predictions["label"], predictions["predicted"]).ravel() / 3
    )
    repredictions = table.loc[table["label"] == table["predicted"], "share"]
    assert repredictions.mean() == pytest.approx(results.recommended()["balanced_accuracy"])


def test_summaries_hold_the_best_and_the_mean_of_their_runs(results, figures):
    board = results.leaderboard()
    for name, axes in [
        ("score_by_genes", ["selector", "gene_count"]),
        ("score_by_C", ["selector", "C"]),
        ("selector_by_classifier", ["selector", "classifier"]),
    ]:
        assert len(figures[name].table) == 6
        for row in figures[name].table.to_dict("records"):
            scores = board["balanced_accuracy"][np.all([board[axis] == row[axis] for axis in axes], axis=0)]
            assert (row["best"], row["mean"], row["runs"]) == pytest.approx((scores.max(), scores.mean(), len(scores)))


def test_the_heat_map_shows_the_panel_standardised(results, figures):
    data, table = results.study.datasets["data"], figures["expression"].table.set_index("sample")
    panel = results.gene_table()["gene"][: results.recommended()["n_genes"]]
    assert set(table.columns[1:]) == set(panel)
    for gene in panel:
        expected = zscore(data.X[:, list(data.genes).index(gene)])
        assert table.loc[data.samples, gene].to_numpy() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("shape", [(20, 50), (50, 20), (12, 1200)])
def test_pca_agrees_with_scikit_learn(shape):
    X = np.random.default_rng(0).normal(5, size=shape)
    varied = X[:, np.argsort(-X.var(axis=0))[:1000]]
    (points, shares), oracle = samples.components(X), PCA(2, svd_solver="full").fit(varied)
    assert np.abs(points) == pytest.approx(np.abs(oracle.transform(varied)))
    assert shares == pytest.approx(oracle.explained_variance_ratio_)


def test_pca_of_one_constant_gene():
    assert not np.concatenate(samples.components(np.ones((5, 1))), axis=None).any()


@pytest.mark.parametrize("null", [[0.5], [0.5, 0.5, np.nan], np.random.default_rng(0).binomial(60, 0.6, 999) / 60])
def test_every_permutation_is_in_its_bin(null):
    table = validation.null_counts(np.array(null))
    counts = np.histogram(null, [*table["from"], table["to"].iloc[-1]])[0]
    assert table["permutations"].tolist() == counts.tolist()
    assert counts.sum() == np.isfinite(null).sum()


def test_no_text_is_cut_off(figures):
    for name, figure in figures.items():
        canvas = FigureCanvasAgg(figure.figure)
        canvas.draw()
        corners = figure.figure.get_tightbbox().get_points() * figure.figure.dpi
        assert (corners >= -1).all() and (corners <= figure.figure.bbox.size + 1).all(), name


def test_legends_and_ticks_are_matplotlibs(figures):
    axes = figures["score_by_genes"].figure.axes[0]
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["snr", "t_test", "random"]
    axes = figures["selector_by_classifier"].figure.axes[0]
    assert {label.get_text() for label in axes.get_xticklabels()} == {"knn", "linear_svm"}
    assert {label.get_text() for label in axes.get_yticklabels()} == {"snr", "t_test", "random"}


def test_saving_restyling_and_display(results, tmp_path):
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        before = dict(dict.items(matplotlib.rcParams))
        figure = gridsearch.figures(results)["score_by_genes"]
        figure.figure.axes[0].xaxis.label.set_text("Probes")
        assert "Probes" in svg_texts(figure.save(tmp_path / "new" / "a.svg"))
        assert dict(dict.items(matplotlib.rcParams)) == before
    assert figure.figure.canvas.manager is None
    assert figure.save(tmp_path / "a.PDF").read_bytes().startswith(b"%PDF")
    assert figure.save(str(tmp_path / "a.png")).read_bytes().startswith(b"\x89PNG")
    assert "<svg" in figure._repr_mimebundle_()["image/svg+xml"]
    with pytest.raises(gridsearch.InputError, match=r"\.svg, \.pdf or \.png"):
        figure.save(tmp_path / "a.doc")
    with pytest.raises(gridsearch.InputError, match="Unknown dataset"):
        gridsearch.figures(results, "other")
    with pytest.raises(gridsearch.InputError, match="load_results"):
        gridsearch.figures("experiment.toml")
