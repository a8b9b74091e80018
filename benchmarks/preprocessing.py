"""Time sweeps with each preprocessing step beside the same sweep without, on one core.

    python -m benchmarks.preprocessing [--data singh] [--rounds 5]

--data is a public set or a file. For the batch corrections, its samples are put into four shifted batches.
"""

import argparse
import shutil
import tempfile
import time
import warnings
from dataclasses import replace

import numpy as np

import gridsearch
from benchmarks.cases import C_VALUES, COUNTS
from benchmarks.common import header, row, times, use_cores

KFOLD = {"use": "kfold", "repeats": 10}
NESTED = {"use": "nested"}
MISSING_SHARE = 0.01
N_BATCHES = 4


def with_missing_values(data):
    return replace(data, X=np.where(np.random.default_rng(0).random(data.X.shape) < MISSING_SHARE, np.nan, data.X))


def in_batches(data):
    batches = np.arange(len(data.y)) % N_BATCHES
    shifts = np.random.default_rng(0).normal(size=(N_BATCHES, data.X.shape[1])) * data.X.std(axis=0)
    return replace(data, X=data.X + shifts[batches], batches=batches.astype(str).astype(object))


def seconds(data, steps, scheme, out):
    """The processor's time for a whole run, from an empty folder."""
    shutil.rmtree(out, ignore_errors=True)
    experiment = {
        "datasets": {"data": {"expression": replace(data), "preprocess": steps}},
        "gene_counts": COUNTS,
        "selectors": ["snr"],
        "classifiers": {"linear_svm": {"C": C_VALUES}},
        "validation": {"scheme": scheme},
    }
    start = time.process_time()
    results = gridsearch.run(experiment, out, threads=1, track=False, report=False)
    elapsed = time.process_time() - start
    assert results.leaderboard()["balanced_accuracy"].notna().all()
    return elapsed


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", default="singh")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    use_cores(1)
    warnings.simplefilter("ignore")
    data = gridsearch.load_dataset(arguments.data)
    batched = in_batches(data)
    cases = [  # a name, the data without and with the step, the steps and the scheme
        ("`quantile`", data, data, ["quantile"], KFOLD),
        ("`variance_filter`", data, data, ["variance_filter"], KFOLD),
        ("`variance_filter`, top 1,000", data, data, [{"use": "variance_filter", "top": 1000}], KFOLD),
        ("1% of values missing", data, with_missing_values(data), [], KFOLD),
        ("`ranks`", data, data, ["ranks"], KFOLD),
        ("`align_batches`, nested", batched, batched, ["align_batches"], NESTED),
        ("`combat`, nested", batched, batched, ["combat"], NESTED),
    ]
    header("Preprocessing", "Seconds without", "Seconds with", "Ratio")
    with tempfile.TemporaryDirectory() as folder:
        for name, plain, treated, steps, scheme in cases:
            timings = [
                (seconds(plain, [], scheme, f"{folder}/out"), seconds(treated, steps, scheme, f"{folder}/out"))
                for _ in range(arguments.rounds)
            ]
            without, with_steps = np.min(timings, axis=0)  # the first round loads compiled code
            row(name, f"{without:.2f}", f"{with_steps:.2f}", times(with_steps / without))


if __name__ == "__main__":
    main()
