"""A panel as an MLflow model: the panel file and a copy of this package, which loads it. Nothing is pickled."""

import os
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import requires, version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import pandas as pd

from gridsearch.core.keys import digest
from gridsearch.outputs.tracking import client_for
from gridsearch.outputs.tracking.address import TrackingURI
from gridsearch.outputs.tracking.client import is_unknown_request
from gridsearch.outputs.tracking.library import mlflow_settings
from gridsearch.outputs.tracking.records import FORMAT, MAX_NAME, MAX_PARAM, NOTE, now
from gridsearch.panels import RESEARCH_ONLY, Panel

if TYPE_CHECKING:
    from mlflow import MlflowClient

TRUST = "GRIDSEARCH_TRUST"  # from whoever loads the model, never from the model itself
_PACKAGE = Path(__file__).parents[2]
_LEFT_OUT = shutil.ignore_patterns("__pycache__", "bundled")
_DESCRIPTION = """{use}

```python
import mlflow

model = mlflow.pyfunc.load_model("{uri}")
model.predict(samples)  # a DataFrame with samples in rows and gene ids as columns
```

The values must be as the training file had them, before any preprocessing."""


def log_model(panel: Panel, out: Path, tracking_uri: str | None) -> str:
    """Log the panel in its experiment, unless this very one is there. Returns the address that loads it."""
    address = TrackingURI.from_option(out, tracking_uri)
    with TemporaryDirectory() as draft, mlflow_settings(), address.explaining("The panel itself is not affected."):
        file = Path(draft, "panel.json")
        panel.save(file)
        client, experiment_id = client_for(out, tracking_uri, panel.about["experiment"])
        return _Logger(client, experiment_id, panel, file).log()


class _Logger:
    """MLflow keeps a model's metrics and dataset with a run, so each panel gets one, of the kind ``panel``."""

    def __init__(self, client: "MlflowClient", experiment_id: str, panel: Panel, file: Path) -> None:
        self._client = client
        self._experiment_id = experiment_id
        self._panel = panel
        self._file = file
        self._tags = {"panel": digest(FORMAT, file.read_text(encoding="utf-8")), "use": RESEARCH_ONLY}
        self._filter = f"tags.panel = '{self._tags['panel']}'"
        self._name = f"{panel.about['dataset']} - {panel.about['method']}"[:MAX_NAME]

    def log(self) -> str:
        from mlflow.exceptions import MlflowException

        try:
            found = self._client.search_logged_models([self._experiment_id], self._filter)
        except MlflowException as error:
            if not is_unknown_request(error):
                raise
            return self._log_as_files()
        return next((model.model_uri for model in found if model.status == "READY"), None) or self._log_as_model()

    def _log_as_model(self) -> str:
        client = self._client
        run_id = self._new_run()
        name = re.sub(r"[/:%\"']", "_", self._name.replace(".", "·"))  # MLflow refuses these
        source = self._leaderboard_run() or run_id
        model = client.create_logged_model(self._experiment_id, name, source, self._tags, _params(self._panel))
        client.log_model_artifacts(model.model_id, str(_saved(self._file)))
        client.set_logged_model_tags(model.model_id, {NOTE: _description(model.model_uri)})
        self._end_run(run_id, model.model_uri, model.model_id)
        return client.finalize_logged_model(model.model_id, "READY").model_uri

    def _log_as_files(self) -> str:
        """Before MLflow 3, a model is a folder among a run's artifacts."""
        for run in self._client.search_runs([self._experiment_id], f"{self._filter} and status = 'FINISHED'"):
            return f"runs:/{run.info.run_id}/model"
        run_id = self._new_run()
        uri = f"runs:/{run_id}/model"
        self._client.log_artifacts(run_id, str(_saved(self._file)), "model")
        self._end_run(run_id, uri, None)
        return uri

    def _leaderboard_run(self) -> str | None:
        wanted = f"tags.run = '{self._panel.about['run']}'"
        found = self._client.search_runs([self._experiment_id], wanted, max_results=1)
        return found[0].info.run_id if found else None

    def _new_run(self) -> str:
        tags = self._tags | {"kind": "panel"}
        return self._client.create_run(self._experiment_id, None, tags, f"panel: {self._name}"[:MAX_NAME]).info.run_id

    def _end_run(self, run_id: str, uri: str, model_id: str | None) -> None:
        from mlflow.entities import Dataset, DatasetInput, LoggedModelOutput, Metric, Param, RunTag

        about = self._panel.about
        dataset = Dataset(about["dataset"], about["data_digest"], "code", '{"tags": {}}')
        self._client.log_inputs(run_id, [DatasetInput(dataset)])
        metrics = [
            Metric(key, value, now(), 0, model_id, dataset.name, dataset.digest)
            for key, value in _metrics(self._panel).items()
        ]
        params = [Param(key, value) for key, value in _params(self._panel).items()]
        self._client.log_batch(run_id, metrics, params, [RunTag(NOTE, _description(uri))], synchronous=True)
        if model_id:
            self._client.log_outputs(run_id, [LoggedModelOutput(model_id, 0)])
        self._client.set_terminated(run_id)


def _saved(file: Path) -> Path:
    """The model's folder, made beside the panel file."""
    from mlflow import pyfunc

    code = shutil.copytree(_PACKAGE, file.with_name(_PACKAGE.name), ignore=_LEFT_OUT)
    folder = file.with_name("model")
    pyfunc.save_model(
        folder, loader_module=__name__, data_path=str(file), code_paths=[str(code)], pip_requirements=_requirements()
    )
    return folder


def _requirements() -> list[str]:
    """What this package needs, as installed. Not the package itself: anyone could publish one of its name."""
    needed = [line for line in requires("gridsearch") or () if ";" not in line]
    names = [re.split(r"[^\w.-]", line)[0] for line in needed]
    return [f"{name}=={version(name)}" for name in names]


def _description(uri: str) -> str:
    return _DESCRIPTION.format(use=RESEARCH_ONLY, uri=uri)


def _params(panel: Panel) -> dict[str, str]:
    params = {name: panel.about[name] for name in ("dataset", "run", "method")}
    params["estimate"] = str(panel.estimate or panel.no_estimate)
    return {name: value[:MAX_PARAM] for name, value in params.items()}


def _metrics(panel: Panel) -> dict[str, float]:
    metrics: dict[str, float] = {"n_genes": len(panel.genes)}
    estimate = panel.estimate
    if estimate:
        name = f"{estimate.method}_{estimate.metric}"
        metrics |= {name: estimate.score, f"{name}_low": estimate.low, f"{name}_high": estimate.high}
    return metrics


@dataclass(frozen=True)
class PanelModel:
    """What ``mlflow.pyfunc`` wraps."""

    panel: Panel

    def predict(self, model_input: Any, params: Mapping[str, Any] | None = None) -> pd.DataFrame:
        """Predictions for samples in rows, with gene ids as the columns."""
        table = model_input if isinstance(model_input, pd.DataFrame) else pd.DataFrame(model_input)
        return self.panel.predict(table, orientation="samples_in_rows")  # never text, which would name a file to read


def _load_pyfunc(path: str) -> PanelModel:
    """What ``mlflow.pyfunc.load_model`` calls. Logged models name this module, so it must stay here."""
    return PanelModel(Panel.load(path, [name.strip() for name in os.environ.get(TRUST, "").split(",")]))
