"""One run per dataset with the answer, and what a reader needs to trust it."""

import json
import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from gridsearch.analysis import wording
from gridsearch.analysis.bbc_cv import NoEstimate
from gridsearch.core.csv import write_csv
from gridsearch.core.keys import digest
from gridsearch.outputs.tracking.gene_lists import genes_tag
from gridsearch.outputs.tracking.records import BASIS, LONGEST_NAME, LONGEST_PARAM, Rows, now
from gridsearch.results import Results

_PACKAGES = ("gridsearch", "numpy", "scipy", "pandas", "scikit-learn", "numba", "dask", "mlflow")


def summary(results: Results, dataset: str, basis: str, report: Path | None) -> Rows:
    sweep, rule = results.sweep(dataset), results.rule
    params: dict[str, Any] = {
        "dataset": dataset,
        "validation": sweep.validation,
        "select_on": sweep.scheme.select_on,
        **{name: value for name, value in rule._asdict().items() if value is not None},
        "data": wording.dataset_line(sweep.data),
        "data_digest": digest(sweep.data.key, sweep.data.y),
    }
    metrics: dict[str, float] = {}
    tags = {"kind": "summary", BASIS: basis}
    files = {"versions.json": _versions()}
    try:
        estimate, row = results.estimate(dataset), results.recommended(dataset)
    except NoEstimate as reason:
        params["answer"] = str(reason)
    else:
        table = results.gene_table(estimate.run)
        params |= {"answer": estimate, "correction": estimate.method}
        params |= {"recommended": wording.run_line(row), "recommended_run": estimate.run}
        metrics |= {name: getattr(estimate, name) for name in ("score", "low", "high", "naive", "baseline", "n_runs")}
        tags["recommended_genes"] = genes_tag(table["gene"].head(row["n_genes"]).tolist())
        files["genes.csv"] = _csv(table)
    if test := results.permutation_test(dataset):
        metrics |= {"permutation_p": test.p, "permutations": test.n, "permutation_observed": test.observed}
        files["permutation_null.csv"] = _csv(pd.DataFrame({test.metric: test.null}))
    if results.experiment.text is not None:
        files["experiment.toml"] = results.experiment.text.encode()
    if report:
        files["report.html"] = report.read_bytes()
    params |= {f"version_{name}": number for name, number in json.loads(_versions()).items()}
    folder = f"summaries/{digest(basis, now())}"
    return Rows(
        pd.DataFrame({"name": [f"summary of {dataset}"[:LONGEST_NAME]], "time": now(), "folder": folder}),
        pd.DataFrame([{name: str(value)[:LONGEST_PARAM] for name, value in params.items()}]),
        pd.DataFrame([metrics], dtype=float),
        pd.DataFrame([tags]),
        {folder: files},
    )


@cache
def _versions() -> bytes:
    versions = {"python": platform.python_version(), **{name: version(name) for name in _PACKAGES}}
    return json.dumps(versions, indent=2).encode()


def _csv(table: pd.DataFrame) -> bytes:
    with TemporaryDirectory() as folder:
        write_csv(table, Path(folder, "table.csv"))
        return Path(folder, "table.csv").read_bytes()
