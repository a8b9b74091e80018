"""The panel as an MLflow model."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import gridsearch
from tests.support import cli, frame, planted
from tests.tracking.support import Tracked

EXPERIMENT = """
datasets.data.expression = "train.csv"
selectors.snr = {}
classifiers.linear_svm = { C = 0.5 }
"""
# Run with -S, which leaves out the .pth file that makes this checkout importable.
WITHOUT_THE_PACKAGE = """
import importlib.util, sys
sys.path.append(sys.argv[1])
assert importlib.util.find_spec("gridsearch") is None
import pandas as pd
samples = pd.read_csv("new.csv", index_col=0)
exec(sys.argv[2])
model.predict(samples).to_csv("predicted.csv")
"""


@pytest.mark.filterwarnings("ignore:::mlflow")
def test_a_logged_panel_describes_itself_and_predicts_with_its_own_code(tmp_path, monkeypatch):
    frame(*planted(n_genes=60)).to_csv(tmp_path / "train.csv")
    (tmp_path / "trial.toml").write_text(EXPERIMENT)
    cli("run", "trial.toml", "--no-report", cwd=tmp_path)
    said = cli("panel", "trial.toml", "-o", "panel.json", "--log-model", cwd=tmp_path).stdout
    panel = gridsearch.load_panel(tmp_path / "panel.json")
    assert gridsearch.log_panel(panel, tmp_path / "results") in said  # the same panel is logged once

    tracked = Tracked(tmp_path / "results")
    (model,) = tracked.client.search_logged_models([tracked.id])
    assert model.name == f"data - snr, {len(panel.genes)} genes, linear_svm (C=0·5)"
    assert model.params["estimate"] == str(panel.estimate)
    assert tracked.client.get_run(model.source_run_id).data.tags["run"] == panel.about["run"]
    metrics = {metric.key: (metric.value, metric.dataset_name) for metric in model.metrics}
    assert metrics["corrected_balanced_accuracy"] == (panel.estimate.score, "data")

    (folder,) = tmp_path.glob("results/mlartifacts/*/models/*/artifacts")
    for name in ("requirements.txt", "conda.yaml"):
        needs = (folder / name).read_text()
        assert "numba==" in needs and "gridsearch" not in needs
    assert not {path.suffix for path in folder.rglob("*")} & {".pkl", ".pyc", ".nbc", ".npz"}
    assert not list(tmp_path.rglob("mlruns"))

    new = frame(*planted(n_genes=60, seed=1)).drop(columns="label")
    new.to_csv(tmp_path / "new.csv")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracked.client.tracking_uri)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    example = model.tags["mlflow.note.content"].split("```")[1].removeprefix("python")
    packages = Path(pd.__file__).parents[1]
    subprocess.run([sys.executable, "-S", "-c", WITHOUT_THE_PACKAGE, packages, example], cwd=tmp_path, check=True)
    expected = panel.predict(new)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "predicted.csv", index_col=0), expected, check_dtype=False)

    from mlflow import pyfunc

    monkeypatch.setattr(sys, "path", [*sys.path])  # loading adds the model's code
    as_served = pyfunc.load_model(model.model_uri).predict(new[panel.needs][:1].reset_index(drop=True))
    assert as_served["score"][0] == expected["score"][0]
