"""The panel as an MLflow model."""

from pathlib import Path

import pytest

import gridsearch
from gridsearch.outputs import tracking
from tests.support import cli, frame, planted

EXPERIMENT = """
datasets.data.expression = "train.csv"
selectors.snr = {}
classifiers.linear_svm = {}
"""


@pytest.mark.filterwarnings("ignore:::mlflow")
def test_a_logged_panel_loads_and_predicts_without_pickle(tmp_path, monkeypatch):
    frame(*planted(n_genes=60)).to_csv(tmp_path / "train.csv")
    (tmp_path / "trial.toml").write_text(EXPERIMENT)
    cli("run", "trial.toml", "--no-track", "--no-report", cwd=tmp_path)
    said = cli("panel", "trial.toml", "-o", "panel.json", "--log-model", cwd=tmp_path).stdout
    panel = gridsearch.load_panel(tmp_path / "panel.json")
    address = gridsearch.log_panel(panel, tmp_path / "results")
    assert address in said  # the same panel is logged once

    client, experiment_id = tracking.client_for(tmp_path / "results", None, "trial")
    (model,) = client.search_logged_models([experiment_id])
    assert model.params["estimate"] == str(panel.estimate)
    kinds = {path.suffix for path in (tmp_path / "results" / "mlartifacts").rglob("*") if path.is_file()}
    assert ".json" in kinds
    assert kinds <= {"", ".json", ".yaml", ".txt"}
    assert not list(Path(tmp_path).rglob("mlruns"))

    from mlflow import pyfunc

    monkeypatch.setenv("MLFLOW_TRACKING_URI", client.tracking_uri)
    loaded = pyfunc.load_model(address)
    new = frame(*planted(n_genes=60, seed=1)).drop(columns="label")
    assert loaded.predict(new).equals(panel.predict(new))
    as_served = loaded.predict(new[panel.needs][:1].reset_index(drop=True))
    assert as_served["score"][0] == panel.predict(new)["score"][0]
