"""A panel as an MLflow model: the panel file, with this module as its loader. Nothing is pickled."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from gridsearch.core.keys import digest
from gridsearch.outputs.tracking import client_for
from gridsearch.outputs.tracking.address import TrackingURI
from gridsearch.outputs.tracking.library import no_retries
from gridsearch.outputs.tracking.records import LONGEST_PARAM
from gridsearch.panels import RESEARCH_ONLY, Panel

TRUST = "GRIDSEARCH_TRUST"  # from whoever loads the model, never from the model itself


def log_model(panel: Panel, out: Path, tracking_uri: str | None) -> str:
    """Log the panel in its experiment, unless this very one is there. Returns its ``models:/`` address."""
    with TemporaryDirectory() as draft:
        file, folder = Path(draft) / "panel.json", Path(draft) / "model"
        panel.save(file)
        with no_retries(), TrackingURI.of(out, tracking_uri).explaining("The panel itself is not affected."):
            client, experiment_id = client_for(out, tracking_uri, panel.about["experiment"])
            from mlflow import pyfunc

            content = digest(file.read_text(encoding="utf-8"))
            for found in client.search_logged_models([experiment_id], f"tags.panel = '{content}'"):
                if found.status == "READY":
                    return found.model_uri
            # Named requirements spare MLflow its search for them, which loads the model in another process.
            needs = [f"{name}=={version}" for name, version in panel.about["versions"].items()]
            pyfunc.save_model(folder, loader_module=__name__, data_path=str(file), pip_requirements=needs)
            tags = {"panel": content, "use": RESEARCH_ONLY}
            model = client.create_logged_model(experiment_id, "panel", tags=tags, params=_params(panel))
            client.log_model_artifacts(model.model_id, str(folder))
            return client.finalize_logged_model(model.model_id, "READY").model_uri


def _params(panel: Panel) -> dict[str, str]:
    params = {name: panel.about[name] for name in ("dataset", "run", "method")}
    params["estimate"] = str(panel.estimate or panel.no_estimate)
    return {name: value[:LONGEST_PARAM] for name, value in params.items()}


@dataclass(frozen=True)
class PanelModel:
    panel: Panel

    def predict(self, model_input: Any, params: Mapping[str, Any] | None = None) -> pd.DataFrame:
        """Calls for samples in rows, with gene ids as the columns."""
        table = model_input if isinstance(model_input, pd.DataFrame) else pd.DataFrame(model_input)
        return self.panel.predict(table, orientation="samples_in_rows")  # never text, which would name a file to read


def _load_pyfunc(path: str) -> PanelModel:
    """What ``mlflow.pyfunc.load_model`` calls. Logged models name this module, so it must stay here."""
    return PanelModel(Panel.load(path, [name.strip() for name in os.environ.get(TRUST, "").split(",")]))
