"""An export that a release made is continued by every later one. Add a sample for a new format; never remake one.

A sample holds the rows and files of `track`, and of `panel --log-model`, on tests/stored/results_1. It is no database,
as that would open under one version of MLflow only. Of a model's copy of the package, only the folder is kept.
"""

import json
import lzma
import shutil
import sqlite3
import sys
from contextlib import closing

import pandas as pd
import pytest

import gridsearch
from gridsearch.outputs.tracking.address import TrackingURI
from gridsearch.outputs.tracking.schema import connected
from tests.support import ROOT
from tests.tracking.support import Tracked


@pytest.fixture(params=sorted(ROOT.glob("tests/stored/mlflow_*.json.xz")), ids=lambda file: file.name)
def folder(request, tmp_path):
    folder = shutil.copytree(ROOT / "tests/stored/results_1", tmp_path / "moved")
    sample = json.loads(lzma.decompress(request.param.read_bytes()))
    with connected(TrackingURI.from_option(folder / "out", None)):
        pass
    with closing(sqlite3.connect(folder / "out/mlflow.db")) as database, database:
        for table, rows in sample["tables"].items():
            for row in rows:
                database.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES (:{', :'.join(row)})", row)
    for name, text in sample["files"].items():
        (folder / "out" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "out" / name).write_text(text, encoding="utf-8")
    return folder


def test_it_is_continued_without_doubles(folder):
    tracked = Tracked(folder / "out", name="stored")
    before = {run.info.run_id for run in tracked.search("tags.kind = 'run'")}
    (summary,) = tracked.search("tags.kind = 'summary'")
    tracked.client.set_tag(summary.info.run_id, "mlflow.note.content", "For the paper")
    results = gridsearch.run(folder / "stored.toml", folder / "out", report=False)
    assert (results.tracked.n_new, results.tracked.n_superseded, len(before)) == (0, 0, 61)
    assert {run.info.run_id for run in tracked.search("tags.kind = 'run'")} == before
    tracked.assert_shows(results)
    tracked.assert_has_genes(results, tracked.runs()[0])
    assert len(tracked.search("tags.kind = 'summary'")) == 1
    assert tracked.summary().data.tags["mlflow.note.content"] == "For the paper"
    assert len(tracked.views()) == 3 * len(results.study.sweeps) + 1


@pytest.mark.filterwarnings("ignore:::mlflow")
def test_its_model_loads_and_predicts(folder, monkeypatch):
    tracked = Tracked(folder / "out", name="stored")
    from mlflow import pyfunc

    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracked.client.tracking_uri)
    monkeypatch.setattr(sys, "path", [*sys.path])  # loading adds the model's code
    (model,) = tracked.client.search_logged_models([tracked.id])
    data = gridsearch.load_dataset(folder / "data.csv", group="patient")
    with pytest.warns(gridsearch.PanelWarning, match="train"):
        predicted = pyfunc.load_model(model.model_uri).predict(pd.DataFrame(data.X, data.samples, data.genes))
    assert (predicted["predicted"] == data.y).mean() > 0.8
