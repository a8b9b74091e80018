"""The report holds up, and says the right thing, for every kind of result."""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin

import gridsearch
from tests.report.reading import HOSTILE, Page, hostile_keys, svg_texts
from tests.support import frame, planted, sweep

ONE_RUN = {"gene_counts": [3], "classifiers": {"knn": {}}}


class Broken(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        raise ValueError("out of <b>luck</b>")

    def predict(self, X):
        return np.zeros(len(X))


class BrokenStep(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        raise ValueError("no way")

    def transform(self, X):
        return X


def test_names_stay_text(tmp_path):
    page = Page(sweep(tmp_path, **hostile_keys())).assert_sound()
    tags = [tag for tag, _ in page.tags]
    assert tags.count("script") == 1
    assert tags.count("img") == len(list(page.folder.glob("*.svg")))
    assert all(name in page.text for name in HOSTILE)
    stem = "script_alert_1_script"
    assert set(HOSTILE) <= set(svg_texts(page.folder / f"{stem}-gene_frequency.svg"))
    assert set(page.leaderboard()["classifier"]) == {"=1+1", "腫瘍 Ж"}
    for file in page.folder.glob("*.csv"):
        cells = pd.read_csv(file, header=None, dtype=str).fillna("").to_numpy().ravel()
        assert not any(cell.startswith("=") for cell in cells), file.name
    assert "'=1+1" in set(pd.read_csv(page.folder / f"{stem}-confusion.csv")["label"])
    assert "3 classes apart" in page.text
    assert {file.name for file in page.path.parent.iterdir()} <= {".lock", "figures", "leaderboard.csv", "report.html"}


def test_one_run(tmp_path):
    page = Page(sweep(tmp_path, **ONE_RUN)).assert_sound()
    assert not page.figures() & {"score_by_C", "score_by_genes", "selector_by_classifier", "genes_kept"}
    assert "1 run on 1 dataset" in page.text
    assert "partly lucky" not in page.text
    assert "Nadeau" not in page.text


def test_variants_missing_values_batches_and_other_counts(tmp_path):
    X, y = planted(n_genes=40)
    X[::7, ::3] = np.nan
    table = frame(X, y, site=np.where(np.arange(60) == 0, 1, y).astype(str))
    data = {"expression": table, "batch": "site", "preprocess": {"raw": [], "ranked": ["quantile"]}}
    keys = {"gene_counts": [3, "auto", "all"], "selectors": {"snr": {}, "chi2": {}}}
    results = sweep(tmp_path, data, **keys)
    page = Page(results).assert_sound()
    assert "pca_by_batch" in page.figures()
    assert "all genes" in svg_texts(page.folder / "data-score_by_genes.svg")
    warning = next(finding.text for finding in results.study.findings["data"] if "batch" in finding.text.lower())
    assert page.text.index(warning) < page.text.index("in detail")
    for phrase in ("own number", "All genes were also used", "gene's median", "compared: none; quantile"):
        assert phrase in page.text


def test_all_genes_alone(tmp_path):
    page = Page(sweep(tmp_path, gene_counts=["all"], selectors=None)).assert_sound()
    assert "in-data-genes" not in page.values("id") and "most chosen" not in page.text
    assert not page.figures() & {"gene_frequency", "expression", "stability"}


def test_only_the_papers_protocol(tmp_path):
    page = Page(sweep(tmp_path, validation={"kfold": {"folds": 3, "select_on": "all_samples"}})).assert_sound()
    assert "No estimate" in page.text
    assert "no correction can repair" in page.text
    assert "Recommended" not in page.text
    assert "Tsamardinos" not in page.text
    assert page.leaderboard()["optimistic"].all()
    for name in ("score_by_genes", "score_by_C", "selector_by_classifier", "roc", "confusion", "gene_frequency"):
        assert "Genes chosen on all samples: optimistic" in svg_texts(page.folder / f"data-{name}.svg")


def test_noise_is_no_better_than_chance(tmp_path):
    page = Page(sweep(tmp_path, frame(*planted(shift=0)), **ONE_RUN)).assert_sound()
    assert "No better than chance" in page.text
    assert "expect a score" not in page.text


def test_nested_with_other_schemes(tmp_path):
    schemes = {"nested": {"folds": 3}, "bootstrap": {"repeats": 10}, "leave_one_out": {}, "holdout": {}}
    results = sweep(tmp_path, frame(*planted(30, 40, shift=1.2)), validation=schemes, pick="fewest_genes")
    page = Page(results).assert_sound()
    assert "Nested balanced accuracy" in page.text
    assert "picked" in set(page.leaderboard()["selector"])
    assert "picked" not in set(pd.read_csv(page.folder / "data-score_by_genes.csv")["selector"])
    for name in schemes:
        estimate = results.estimate(validation=name)
        assert f"{estimate.naive:.3f} {estimate.score:.3f} {estimate.low:.3f} to {estimate.high:.3f}" in page.text
    assert "Efron and Tibshirani" in page.text
    assert "fewest genes within one standard error" in page.text


def test_leave_one_out_cannot_rank_by_auc(tmp_path):
    results = sweep(tmp_path, frame(*planted(16, 30)), validation={"leave_one_out": {}, "kfold": {}}, metric="auc")
    page = Page(results).assert_sound()
    assert "roc" not in page.figures()
    assert "has no AUC" in page.text
    assert "Best balanced accuracy" in svg_texts(page.folder / "data-score_by_genes.svg")


def test_another_cohort(tmp_path):
    datasets = {"data": frame(*planted(40, 50)), "other": frame(*planted(30, 40, seed=1))}
    schemes = {"cross_dataset": {"train": "data", "test": "other"}}
    page = Page(sweep(tmp_path, datasets=datasets, validation=schemes)).assert_sound()
    assert "The external cohort other" in page.text
    assert "t-test" not in page.text
    assert "the 40 genes that both datasets have" in page.text
    assert pd.read_csv(page.folder / "data-confusion.csv")["samples"].sum() == 30


def test_too_few_samples_to_halve_or_resample(tmp_path):
    table = frame(planted(6, 12)[0], [0, 0, 0, 0, 1, 1], patient=list("abcdee"), split=["test", *["train"] * 5])
    keys = {"validation": {"predefined": {}}, "gene_counts": [3], "classifiers": {"linear_svm": {}}}
    results = sweep(tmp_path, {"expression": table, "group": "patient"}, **keys)
    page = Page(results).assert_sound()
    assert not page.figures() & {"stability", "roc", "protocols"}
    assert "tests only the class 'class0', so no score can be compared with chance" in page.text


def test_failed_runs_are_explained_and_stay_out_of_the_methods(tmp_path):
    page = Page(sweep(tmp_path, classifiers={"knn": {}, "faulty": Broken()})).assert_sound()
    assert "2 runs did not finish" in page.text
    assert "out of <b>luck</b>" in page.text
    assert len(pd.read_csv(page.folder / "failed_runs.csv")) == 2
    assert "faulty" not in page.text[page.text.index("The dataset data has") :]


def test_no_finished_run(tmp_path):
    table = frame(*planted(20, 20))
    datasets = {"data": table, "DATA": {"expression": table, "preprocess": [BrokenStep()]}}
    page = Page(sweep(tmp_path, datasets=datasets, classifiers={"faulty": Broken()})).assert_sound()
    assert (page.figures(), page.figures("DATA_2")) == ({"pca"}, set())
    assert "No run finished" in page.text
    assert "no way" in page.text


def test_dozens_of_methods_and_long_names(tmp_path):
    selectors = {f"{'a long name ' * 4}{n}": {"use": "random", "random_state": n} for n in range(26)}
    classifiers = {f"neighbours_{k}": {"use": "knn", "k": k} for k in range(1, 13)}
    keys = {"selectors": selectors, "classifiers": classifiers, "validation": {"kfold": {"folds": 2}}}
    page = Page(sweep(tmp_path, frame(*planted(40, 30)), **keys)).assert_sound()
    assert "18 more" in svg_texts(page.folder / "data-score_by_genes.svg")
    assert len(pd.read_csv(page.folder / "data-selector_by_classifier.csv")) == 26 * 12
    assert len(pd.read_csv(page.folder / "data-selector_tests.csv")) == 26 * 25 / 2


def test_thousands_of_samples(tmp_path):
    results = sweep(
        tmp_path,
        frame(*planted(3000, 20, shift=0.7)),
        gene_counts=[5],
        classifiers={"dlda": {}},
        validation={"kfold": {"folds": 2}},
    )
    assert Page(results).assert_sound().path.stat().st_size < 1_500_000
    curve = gridsearch.figures(results)["roc"].table
    assert len(curve) < 1000
    assert (
        abs(np.trapezoid(curve["true_positive_rate"], curve["false_positive_rate"]) - results.recommended()["auc"])
        < 2e-3
    )


def test_more_classes_than_colours_and_many_values_of_c(tmp_path):
    keys = {"classifiers": {"linear_svm": {"C": np.geomspace(0.001, 1, 17).tolist()}}, "gene_counts": [9]}
    keys |= {"selectors": {"f_test": {}}, "validation": {"kfold": {"folds": 2}}}
    results = sweep(tmp_path, frame(*planted(40, 20, n_classes=10, n_planted=1, shift=6)), **keys)
    figures = gridsearch.figures(results)
    assert "g0 (class1)" in svg_texts(figures["gene_frequency"].save(tmp_path / "a.svg"))
    assert {"0.001", "0.01", "0.1", "1"} <= set(svg_texts(figures["score_by_C"].save(tmp_path / "a.svg")))


def test_features_made_by_a_transformer(tmp_path):
    data = {"expression": frame(*planted()), "preprocess": [{"use": "sklearn.decomposition.PCA", "n_components": 5}]}
    page = Page(sweep(tmp_path, data, **ONE_RUN)).assert_sound()
    assert "feature_1" in svg_texts(page.folder / "data-expression.svg")
