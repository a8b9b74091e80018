"""What the views ask MLflow for, against the results. test_dashboards.py opens them in a browser."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import gridsearch
from gridsearch.analysis.gene_frequency import by_frequency
from gridsearch.outputs import tracking
from gridsearch.outputs.tracking import gene_lists
from tests.support import frame, planted, sweep
from tests.tracking.support import Tracked, exported, write_experiment

NOTE = "mlflow.note.content"
WEAK = frame(*planted(shift=0.7))


def annotated(folder, prefix):
    """Two probes for each symbol, and some with none."""
    symbols = [f"{prefix}{number // 2}" if number % 7 else "" for number in range(300)]
    pd.DataFrame({"id": WEAK.columns[1:], "symbol": symbols}).to_csv(folder / "genes.csv", index=False)
    return {"expression": WEAK, "annotations": folder / "genes.csv"}


def test_the_views_follow_the_experiment(tmp_path, route):
    tied = frame(*planted(shift=4))
    steps = {"expression": tied, "preprocess": [{"use": "clip", "low": -1}]}
    tracked = Tracked(tmp_path)
    for keys in (
        {"data": tied, "gene_counts": [3]},
        {"data": tied, "gene_counts": [3, 10]},  # newer runs tie with the recommended one
        {"data": steps, "gene_counts": [3]},
        {"datasets": {"renamed": WEAK}, "gene_counts": [3]},
        {"datasets": {"renamed": WEAK}, "gene_counts": [3], "metric": "brier"},
    ):
        results = exported(tmp_path, **keys)
        tracked.assert_shows(results)
        (name,) = results.datasets
        charts = [f"{name}: kfold, {axis} charts" for axis in ("selector", "classifier")]
        assert set(tracked.views()) == {f"{name}: kfold", *charts, "Summaries"}
        assert [run.data.metrics["score"] for run in tracked.in_view("Summaries")] == [results.estimate().score]
    names = [run.info.run_name for run in tracked.search("tags.kind = 'run'")]
    assert len(set(names)) == len(names) == 16


@pytest.mark.parametrize(("metric", "sign"), [("log_loss", 1), ("mcc", -1)])
def test_the_best_comes_first_whichever_way_the_metric_points(tmp_path, metric, sign):
    datasets = {"noise": frame(*planted(shift=0)), "strong": frame(*planted(seed=1))}
    results = exported(tmp_path, datasets=datasets, metric=metric)
    tracked = Tracked(tmp_path)
    tracked.assert_shows(results)
    losses = [sign * run.data.metrics[metric] for run in tracked.in_view("noise: kfold")]
    assert losses == sorted(losses) and losses[0] < losses[-1]
    summaries = [(run.data.params["dataset"], run.data.params["metric"]) for run in tracked.in_view("Summaries")]
    assert summaries == [("strong", metric), ("noise", metric)]
    (curve,) = tracked.in_view("noise: kfold, selector charts")
    history = tracked.client.get_metric_history(curve.info.run_id, "selector_best_by_genes")
    assert min(sign * point.value for point in history) == losses[0]


@pytest.mark.parametrize("rule", [{"pick": "ensemble"}, {"target": {"sensitivity": 0.9}}], ids=str)
def test_derived_runs_are_in_the_views_with_their_genes(tmp_path, rule):
    results = exported(tmp_path, WEAK, validation={"nested": {"folds": 3}}, **rule)
    tracked = Tracked(tmp_path)
    tracked.assert_shows(results)
    nested, combined, *grid = tracked.in_view("data: nested")
    assert (nested.data.params["selector"], combined.data.tags["recommended"], len(grid)) == ("picked", "true", 8)
    for run in (nested, combined):
        tracked.assert_has_genes(results, run)


def test_runs_without_genes_are_in_their_view(tmp_path):
    table = frame(*planted(shift=1), age=np.random.default_rng(0).normal(60, 10, 60))
    results = exported(tmp_path, {"expression": table, "covariates": ["age"]}, classifiers=["logistic"])
    tracked = Tracked(tmp_path)
    tracked.assert_shows(results)
    assert {run.data.tags["genes"] for run in tracked.search("metrics.n_genes = 0")} == {","}


def test_a_locked_models_score_reaches_the_summary(tmp_path):
    validation = {"kfold": {"folds": 3}, "external": {"use": "cross_dataset", "train": "data", "test": "other"}}
    datasets = {"data": WEAK, "other": frame(*planted(shift=0.7, seed=1)).rename(index="x{}".format)}
    results = exported(tmp_path, datasets=datasets, validation=validation)
    tracked = Tracked(tmp_path)
    (summary,) = tracked.search("tags.view = 'Summaries' and params.dataset = 'data'")
    locked = results.estimate("data", "external")
    shown = [summary.data.metrics[f"external_{name}"] for name in ("score", "low", "high")]
    assert (locked.method, shown) == ("locked", [locked.score, locked.low, locked.high])
    assert "metrics.`external_score`" in tracked.views()["Summaries"]["selectedColumns"]


def test_the_curves_hold_the_whole_grid_in_steady_colours(tmp_path, route):
    tracked = Tracked(tmp_path)
    colours = []
    for counts in ([3], [3, 10]):
        board = exported(tmp_path, WEAK, gene_counts=counts, selectors=["snr", "mrmr"]).leaderboard()
        runs = [*tracked.in_view("data: kfold, selector charts"), *tracked.in_view("data: kfold, classifier charts")]
        curves = {run.info.run_name: run for run in runs}
        colours.append({name: run.data.tags["mlflow.runColor"] for name, run in curves.items()})
    assert colours[0] == colours[1] and colours[0]["snr"] != colours[0]["mrmr"]
    assert len(tracked.search("tags.kind = 'curve'")) == 4

    def line(name, key):
        return {point.step: point.value for point in tracked.client.get_metric_history(curves[name].info.run_id, key)}

    for axis in ("selector", "classifier"):
        for name, rows in board.groupby(axis):
            scores = rows.groupby("gene_count")["balanced_accuracy"]
            assert line(name, f"{axis}_best_by_genes") == scores.max().to_dict()
            assert line(name, f"{axis}_mean_by_genes") == pytest.approx(scores.mean().to_dict())
    by_cost = {cost: line("linear_svm", "classifier_best_by_C")[step] for step, cost in line("linear_svm", "C").items()}
    assert by_cost == board.groupby("C")["balanced_accuracy"].max().to_dict()


def test_a_users_notes_outlive_a_change(tmp_path, route):
    exported(tmp_path, annotated(tmp_path, "OLD"), gene_counts=[3])
    tracked = Tracked(tmp_path)
    last = tracked.runs()[-1].info.run_id
    for run_id in (tracked.summary().info.run_id, last):
        tracked.client.set_tag(run_id, NOTE, "For the paper")
        tracked.client.set_tag(run_id, "reviewer", "Ann")
    exported(tmp_path, annotated(tmp_path, "NEW"))
    assert tracked.summary().data.metrics["n_runs"] == 8
    for run in (tracked.summary(), tracked.client.get_run(last)):
        assert (run.data.tags[NOTE], run.data.tags["reviewer"]) == ("For the paper", "Ann")


def test_a_gene_search_finds_what_show_finds_and_later_annotations_arrive(tmp_path, route):
    for data in (WEAK, annotated(tmp_path, "OLD")):
        exported(tmp_path, data)
    results = exported(tmp_path, annotated(tmp_path, "NEW"))
    tracked = Tracked(tmp_path)
    table = results.gene_table(results.leaderboard().query("gene_count == 10")["run"].iloc[0])
    assert results.tracked.n_new == 0 and table["frequency"].min() < 0.5
    for tag, column in (("genes", "gene"), ("symbols", "symbol")):
        for name in filter(None, table[column]):
            found = {run.data.tags["run"] for run in tracked.search(f"tags.{tag} LIKE '%,{name},%'")}
            assert found == set(results.runs_with_gene(name)["run"])
    for run in tracked.runs():
        assert tracked.table(run.data.tags["genes_run"], "genes.csv")["symbol"].dropna().str.startswith("NEW").all()


def test_lists_too_long_for_a_table_of_folds_keep_their_frequencies(tmp_path, monkeypatch):
    monkeypatch.setattr(gene_lists, "_MAX_CELLS_BY_FOLD", 20)
    exported(tmp_path, WEAK)
    tracked = Tracked(tmp_path)
    for run in tracked.runs():
        files = {file.path for file in tracked.client.list_artifacts(run.info.run_id)}
        assert files == ({"genes.csv"} if run.data.metrics["n_genes"] == 10 else {"genes.csv", "genes_by_fold.csv"})


def test_long_lists_are_counted_in_parts():
    rng = np.random.default_rng(0)
    lists = [rng.permutation(size)[:300_000] for size in range(300_000, 400_000, 10_000)]
    table = pd.concat([pd.Series(np.arange(1, len(genes) + 1), genes) for genes in lists]).groupby(level=0)
    genes, frequencies, ranks = by_frequency(lists)
    assert np.array_equal(frequencies, table.size()[genes] / 10) and np.allclose(ranks, table.mean()[genes])


def test_the_environment_names_the_experiment(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "/Users/ann/colon")
    results = exported(tmp_path)
    tracked = Tracked(tmp_path)
    assert tracked.client.get_experiment(tracked.id).name == "/Users/ann/colon"
    monkeypatch.delenv("MLFLOW_EXPERIMENT_NAME")
    assert tracking.export(results).n_new == 8


def test_a_database_takes_the_workspace_and_the_folders_ignores_it(tmp_path, monkeypatch):
    results = sweep(tmp_path)
    uri = f"sqlite:///{tmp_path}/lab.db"
    assert tracking.export(results, uri).n_new == 8
    monkeypatch.setenv("MLFLOW_WORKSPACE", "oncology")
    assert tracking.export(results).n_new == 8
    with pytest.raises(gridsearch.InputError, match="no workspace 'oncology'"):
        tracking.export(results, uri)


def test_the_environment_is_left_as_found(tmp_path):
    write_experiment(tmp_path, frame(*planted()))
    program = (
        "import importlib.util; importlib.util.find_spec('polars') and __import__('polars');"  # it sets one on import
        "import os, gridsearch; results = gridsearch.run('trial.toml', threads=1, track=False, report=False);"
        "before = dict(os.environ); gridsearch.track(results); gridsearch.log_panel(gridsearch.panel(results));"
        "print(set(before.items()) ^ set(os.environ.items()))"
    )
    environment = os.environ | {"MLFLOW_HTTP_REQUEST_TIMEOUT": "7"}
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, capture_output=True)
    assert done.stdout == b"set()\n", done.stderr


def test_adding_all_genes_changes_no_selectors_colour(tmp_path):
    colours = []
    for counts in ([3], [3, "all"]):
        exported(tmp_path, gene_counts=counts, selectors=["snr", "t_test"])
        runs = Tracked(tmp_path).in_view("data: kfold, selector charts")
        colours.append({run.info.run_name: run.data.tags["mlflow.runColor"] for run in runs})
    assert colours[1].pop("all genes") not in colours[0].values()
    assert colours[0] == colours[1]
