"""The whole command on one core, start-up, loading, report and tracking included, beside dask-ml with MLflow's client.

python -m benchmarks.command
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import GRIDSEARCH, header, measured, row, times, use_cores

COUNTS = list(range(2, 202, 2))
C_VALUES = np.logspace(-3, 3, 50).tolist()
FILE = f"""name = "speed"
gene_counts = {COUNTS}
selectors = ["snr"]
validation = ["kfold"]
datasets.golub.expression = "golub.csv"
classifiers.linear_svm.C = {C_VALUES}
"""
IMPORTS = "import numba, pandas, pyarrow.parquet, sklearn.feature_selection"


def peer(folder):
    """The same 5,000 runs as a script: two metrics, the parameters and the gene set of each, in three calls a run."""
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    from mlflow import MlflowClient
    from mlflow.entities import Metric, Param, RunTag
    from sklearn.model_selection import StratifiedKFold
    from sklearn.svm import SVC

    from benchmarks import peers
    from gridsearch.selection import SNR

    table = pd.read_csv(folder / "golub.csv", index_col=0)
    y, X = pd.factorize(table.pop("label"))[0], np.ascontiguousarray(table, float)
    folds = list(StratifiedKFold(10, shuffle=True, random_state=0).split(X, y))
    problem = peers.Problem(X, y, folds, SNR(), COUNTS, SVC(kernel="linear"), "C", C_VALUES, True)
    found = peers.dask_search(problem, "balanced_accuracy")
    genes = table.columns[SNR(max(COUNTS)).fit(X, y).genes_]
    client = MlflowClient(f"sqlite:///{folder}/peer.db")
    experiment = client.create_experiment("speed", str(folder / "artifacts"))
    for number, parameters in enumerate(found["params"]):
        run, now = client.create_run(experiment).info.run_id, int(1000 * time.time())
        metrics = [Metric(name, found[name][number], now, 0) for name in ("mean_test_score", "std_test_score")]
        tags = [RunTag("genes", ",".join(genes[: parameters["a__n_genes"]]))]
        client.log_batch(run, metrics, [Param(name, str(value)) for name, value in parameters.items()], tags)
        client.set_terminated(run)


def main():
    import gridsearch

    use_cores(1)
    with tempfile.TemporaryDirectory() as name:
        folder, golub = Path(name), gridsearch.load_dataset("golub")
        table = pd.DataFrame(golub.X.astype(int), pd.Index(golub.samples, name="sample"), golub.genes)
        pd.concat([pd.Series(golub.y, table.index, name="label"), table], axis=1).to_csv(folder / "golub.csv")
        (folder / "speed.toml").write_text(FILE)
        (folder / "wrong.toml").write_text(FILE.replace("snr", "snrr"))
        run = [*GRIDSEARCH, "run", folder / "speed.toml", "--out"]
        measured(*run, folder / "warm")  # compiles, on a new installation
        ours = measured(*run, folder / "out")[0]
        header("Command", "Seconds")
        row("`run`: 5,000 runs, 10-fold, new database, with the report", f"{ours:.1f}")
        row("the same again, finished", f"{measured(*run, folder / 'out')[0]:.1f}")
        row("importing its libraries", f"{measured(sys.executable, '-c', IMPORTS)[0]:.1f}")
        row("`--help`", f"{measured(*GRIDSEARCH, '--help')[0]:.2f}")
        row("a mistake in the file", f"{measured(*GRIDSEARCH, 'run', folder / 'wrong.toml', status=2)[0]:.2f}")
        theirs = measured(sys.executable, "-m", "benchmarks.command", folder)[0]
        row("dask-ml and MLflow's client on the 5,000 runs", f"{theirs:.0f} ({times(theirs / ours)})")


if __name__ == "__main__":
    peer(Path(sys.argv[1])) if sys.argv[1:] else main()
