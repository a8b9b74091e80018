"""Do the corrected score, its interval, nested validation and the permutation test tell the truth?

    python -m benchmarks.calibration [--datasets 200]

Each synthetic dataset has 60 samples and is searched with 96 runs. The truth is 0.5 on noise; on planted signal it is
the balanced accuracy, on 4,000 fresh samples, of the recommended run refitted on the 60.
"""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gridsearch
from gridsearch.classification import KNN, LinearSVM
from gridsearch.selection import SNR

PLANTED = 20
CASES = {
    "noise": {"shift": 0, "permutations": 39},
    "noise, two samples per patient": {"shift": 0, "permutations": 39, "twins": True},
    "weak signal": {"shift": 0.7},
    "clear signal": {"shift": 0.98},
    "strong signal": {"shift": 1.3},
}


def draw(rng, n_samples, n_genes, shift, twins):
    patients = np.arange(n_samples) // (2 if twins else 1)
    X = rng.normal(size=(n_samples, n_genes))
    if twins:
        X = 0.9 * X[patients] + 0.44 * rng.normal(size=X.shape)
    y = patients % 2
    X[y == 1, :PLANTED] += shift
    return X, y, patients


def trial(seed, shift, twins=False, n_genes=2000, permutations=0):
    rng = np.random.default_rng([seed, round(100 * shift), twins])
    X, y, patients = draw(rng, 60, n_genes, shift, twins)
    table = pd.DataFrame(X).add_prefix("g").assign(label=np.where(y, "case", "control"), patient=patients)
    experiment = {
        "seed": seed,
        "datasets": {"data": {"expression": table, "group": "patient"}},
        "selectors": ["snr"],
        "gene_counts": [2, 5, 10, 15, 20, 30, 40, 50, 75, 100, 150, 200],
        "classifiers": {"linear_svm": {"C": [0.001, 0.01, 0.1, 1, 10]}, "knn": {"k": [1, 3, 5]}},
        "validation": ["kfold", "nested"],
    }
    search = partial(gridsearch.permute, n=permutations) if permutations else gridsearch.run
    with tempfile.TemporaryDirectory() as out:
        results = search(experiment, out, threads=1, track=False, report=False)
        estimate, nested, row = results.estimate(), results.estimate(validation="nested"), results.recommended()
        p = results.permutation_test().p if permutations else np.nan
    truth = 0.5
    if shift:
        classifier = KNN(k=int(row["k"])) if row["classifier"] == "knn" else LinearSVM(C=row["C"])
        model = make_pipeline(SNR(int(row["gene_count"])), StandardScaler(), classifier).fit(X, y)
        truth = model.score(*draw(rng, 4000, n_genes, shift, twins)[:2])
    return {
        "truth": truth,
        "naive": estimate.naive,
        "corrected": estimate.score,
        "nested": nested.score,
        "covered": estimate.low <= truth <= estimate.high,
        "nested covered": nested.low <= truth <= nested.high,
        "p <= 0.05": p <= 0.05 if permutations else np.nan,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", type=int, default=200)
    parser.add_argument("--processes", type=int)
    arguments = parser.parse_args()
    with ProcessPoolExecutor(arguments.processes) as pool:
        means = {
            name: pd.DataFrame(pool.map(partial(trial, **case), range(arguments.datasets))).mean()
            for name, case in CASES.items()
        }
    print(pd.DataFrame(means).T.round(3).to_string())


if __name__ == "__main__":
    main()
