"""Grids of single classifiers, and `ga_knn`, here and in another installation, such as an earlier release.
It takes about a minute.

    python -m benchmarks.classifiers OTHER_PYTHON

Times are CPU seconds of a whole `run` on one thread, selection included, the best of three.
"""

import json
import subprocess
import sys
import tempfile

import numpy as np

from benchmarks.common import header, row, times, use_cores

GRIDS = {
    "naive_bayes": {"var_smoothing": [1e-9, 1e-3, 0.1]},
    "pair_svm_ensemble": {"C": [0.1, 1]},
    "logistic": {"C": [0.01, 0.1, 1, 10]},
}
DATASETS = {"alon": {"preprocess": ["log2"]}, "golub_train": {}}

MEASURE = """
import json, sys, tempfile, time
import gridsearch

found = []
for experiment in json.load(sys.stdin):
    seconds = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as out:
            start = time.process_time()
            results = gridsearch.run(experiment, out, threads=1, track=False, report=False, progress=False)
            seconds.append(time.process_time() - start)
            runs = sorted(results.leaderboard()["run"])
            predicted = [results.predictions(run)["predicted"].tolist() for run in runs]
    found.append([min(seconds), predicted])
json.dump(found, sys.stdout)
"""


def measure(python, experiments):
    with tempfile.TemporaryDirectory() as folder:  # so that each Python imports its own gridsearch
        text = json.dumps(experiments)
        return json.loads(subprocess.check_output([python, "-c", MEASURE], input=text, text=True, cwd=folder))


def main(other_python):
    cases = [(classifier, dataset) for classifier in GRIDS for dataset in DATASETS]
    experiments = [
        {
            "datasets": {dataset: DATASETS[dataset]},
            "selectors": ["snr"],
            "gene_counts": [5, 10, 20, 50, 100, 200],
            "classifiers": {classifier: GRIDS[classifier]},
            "validation": {"kfold": {"folds": 10, "repeats": 3 if classifier == "pair_svm_ensemble" else 10}},
        }
        for classifier, dataset in cases
    ]
    cases.append(("ga_knn", "alon"))
    genetic = {"selectors": ["ga_knn"], "classifiers": ["knn"], "validation": {"kfold": {"folds": 5}}}
    experiments.append({"datasets": {"alon": DATASETS["alon"]}} | genetic)
    theirs, ours = (measure(python, experiments) for python in (other_python, sys.executable))
    header("Method", "Set", "Other, s", "This, s", "Ratio", "Same predictions")
    for case, (their_seconds, their_labels), (seconds, labels) in zip(cases, theirs, ours, strict=True):
        same = np.mean(np.array(their_labels) == np.array(labels))
        row(*case, f"{their_seconds:.2f}", f"{seconds:.2f}", times(their_seconds / seconds), f"{same:.2%}")


if __name__ == "__main__":
    use_cores(1)
    main(sys.argv[1])
