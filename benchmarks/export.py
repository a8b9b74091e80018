"""The export against MlflowClient, side by side, and what searching its database costs.

    python benchmarks/export.py                   5,000 runs into a new SQLite file
    python benchmarks/export.py --runs 100000     the large case; watch the memory and the search
    python benchmarks/export.py --uri URI         another database, which gets two new experiments

The export is timed whole: making the database, gene files, summary, views and statistics. The client is timed on
some of the same runs, with MLflow imported and its database made beforehand, and with no files.
"""

import argparse
import math
import resource
import sys
import tempfile
import time
import uuid
from pathlib import Path

import numpy as np

import gridsearch
from gridsearch.metrics import METRICS
from gridsearch.outputs import tracking

CLIENT_RUNS = 300
COUNTS = [5, 8, 12, 20, 30, 50, 75, 100, 150, 200]
SELECTORS = ["snr", "t_test", "f_test", "pearson", "moderated_t"]
SETTINGS = 20


def experiment(name, runs):
    """A thousand runs per scheme, each with one hold-out seeing other rows, so that the sweep itself is quick."""
    schemes = range(math.ceil(runs / (len(COUNTS) * len(SELECTORS) * SETTINGS)))
    return {
        "name": name,
        "gene_counts": COUNTS,
        "datasets": {"alon": {"preprocess": ["log2"]}},
        "selectors": SELECTORS,
        "classifiers": {"linear_svm": {"C": np.logspace(-3, 3, 13).tolist()}, "knn": {"k": list(range(1, 15, 2))}},
        "validation": {f"split{n}": {"use": "holdout", "test_size": 0.2 + n / 500, "repeats": 5} for n in schemes},
    }


def timed(call):
    wall, cpu = time.perf_counter(), time.process_time()
    value = call()
    return value, time.perf_counter() - wall, time.process_time() - cpu


def every_run(client, experiment_id, schemes):
    for scheme in schemes:
        yield from client.search_runs([experiment_id], f"params.validation = '{scheme}' and tags.kind = 'run'", 1, 2000)


def read_back(client, experiment_id, board):
    """Every run, through the public client, against the leaderboard. Returns some of them."""
    rows, some = {row["run"]: row for row in board.to_dict("records")}, []
    for run in every_run(client, experiment_id, board["validation"].unique()):
        row = rows.pop(run.data.tags["run"])
        assert all(run.data.metrics[metric] == row[metric] for metric in METRICS if not math.isnan(row[metric])), row[
            "run"
        ]
        assert all(run.data.params[axis] == str(row[axis]) for axis in ("selector", "gene_count", "parameters"))
        assert run.data.tags["genes"].count(",") > row["n_genes"]
        some += [run] if len(some) < CLIENT_RUNS else []
    assert not rows, f"{len(rows)} runs are missing"
    return some


def log_with_client(client, experiment_id, runs):
    from mlflow.entities import Metric, Param, RunTag

    for run in runs:
        run_id = client.create_run(experiment_id, run_name=run.info.run_name).info.run_id
        client.log_batch(
            run_id,
            [Metric(key, value, run.info.start_time, 0) for key, value in run.data.metrics.items()],
            [Param(*item) for item in run.data.params.items()],
            [RunTag(*item) for item in run.data.tags.items() if not item[0].startswith("mlflow.")],
        )
        client.set_terminated(run_id)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=5000)
    parser.add_argument("--uri")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        out, name = Path(folder), f"benchmark-{uuid.uuid4().hex[:6]}"
        uri = arguments.uri or f"sqlite:///{out}/mlflow.db"
        results = gridsearch.run(experiment(name, arguments.runs), out, track=False, report=False)
        results.estimate()  # `run` prints it, tracked or not
        board = results.leaderboard()

        exported, wall, cpu = timed(lambda: tracking.export(results, uri))
        ours = exported.n_new / wall
        print(f"export        {exported.n_new:>7,} runs  {wall:6.2f} s ({cpu:.2f} s CPU)  {ours:7,.0f} runs/s")
        print(f"export again  {timed(lambda: tracking.export(results, uri))[1]:20.2f} s")
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        print(f"peak memory   {peak:20,.0f} MB;  MLflow was {'' if 'mlflow' in sys.modules else 'not '}imported")

        client, experiment_id = tracking.client_for(out, uri, name)
        where = "tags.view = 'alon: split0' and params.selector = 'snr' and metrics.n_genes <= 50"
        search = [experiment_id], where, 1, 100, ["metrics.balanced_accuracy DESC"]
        print(f"filtered, sorted search {timed(lambda: client.search_runs(*search))[1]:10.2f} s")
        some = read_back(client, experiment_id, board)
        print(f"read back     {len(board):>7,} runs, equal to the leaderboard")

        client, experiment_id = tracking.client_for(out, arguments.uri or f"sqlite:///{out}/peer.db", f"{name}-client")
        _, wall, cpu = timed(lambda: log_with_client(client, experiment_id, some))
        theirs = len(some) / wall
        print(f"MlflowClient  {len(some):>7,} runs  {wall:6.2f} s ({cpu:.2f} s CPU)  {theirs:7,.0f} runs/s")
        print(f"the export is {ours / theirs:.0f}× the client")


if __name__ == "__main__":
    main()
