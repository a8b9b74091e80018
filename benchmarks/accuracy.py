"""The starter's model against cv.glmnet, a random forest and a linear SVM: balanced error on the same outer folds.

    python -m benchmarks.accuracy [--sets alon golub] [--files tcga_gbm.csv.gz] [--cache DIR] [--no-r]

Each set is logged as `init` would, and cut to its 8,000 most varied genes and its classes of six or more, without
looking at which sample has which label. Every method then makes all its choices inside each of 3 × 10 outer folds,
which keep a patient's samples together. glmnet needs Rscript and Debian's r-cran-glmnet. --cache keeps the peers'
predictions between runs.
"""

import argparse
import subprocess
import tempfile
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import gridsearch
from benchmarks.common import header, row
from gridsearch.cli.starter import starter_experiment
from gridsearch.data.preprocessing import Preprocessing

SETS = ["alon", "golub", "shipp", "singh", "west", "gravier", "sorlie", "chowdary", "nakayama"]
MAX_VARIED = 8000
SMALLEST_CLASS = 6
OUTER_FOLDS = {"nested": {"folds": 10, "repeats": 3}}
NARROW_GRID = {  # the starter of version 0.1
    "pick": "best",
    "gene_counts": [5, 10, 20, 50],
    "selectors": ["snr", "chi2_mrmr"],
    "classifiers": {"linear_svm": {"C": [0.01, 0.1, 1, 10]}, "knn": {"k": [1, 3, 5]}},
}
SCIKIT_LEARN = {
    "Random forest": RandomForestClassifier(300, class_weight="balanced_subsample", random_state=0),
    "Linear SVM": make_pipeline(StandardScaler(), SVC(kernel="linear", class_weight="balanced")),
}
GLMNET = """
suppressMessages(library(glmnet)); set.seed(0); setwd(commandArgs(TRUE))
y <- scan("y", quiet = TRUE); X <- t(matrix(readBin("X", "double", file.size("X") / 8), ncol = length(y)))
for (line in readLines("tested")) {
  tested <- scan(text = line, quiet = TRUE) + 1; trained <- factor(y[-tested])
  model <- suppressWarnings(cv.glmnet(X[-tested, ], trained, alpha = 0.5, weights = 1 / c(table(trained))[trained],
    family = if (nlevels(trained) > 2) "multinomial" else "binomial"))
  cat(predict(model, X[tested, , drop = FALSE], s = "lambda.min", type = "class"), "\\n")
}
"""


def starter_for(table, folder):
    """The keys of the file that `init` writes for this table."""
    table.to_parquet(folder / "data.parquet")
    return tomllib.loads(starter_experiment(folder / "data.parquet", folder))


def logged_table(source, folder):
    data = gridsearch.load_dataset(source)
    table = pd.DataFrame(data.X).add_prefix("g").assign(label=data.y)
    (entry,) = starter_for(table, folder)["datasets"].values()
    X = Preprocessing.parse(entry["preprocess"]).prepare(data.X, data.genes, data.samples)
    is_kept = np.bincount(data.codes)[data.codes] >= SMALLEST_CLASS
    genes = np.sort(np.argsort(-X[is_kept].var(axis=0), kind="stable")[:MAX_VARIED])
    table = pd.DataFrame(X[:, genes]).add_prefix("g").assign(label=data.y)
    return table[is_kept], data.group_codes[is_kept]


def glmnet_predictions(X, y, folds):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        X.tofile(folder / "X")
        np.savetxt(folder / "y", y, "%d")
        (folder / "tested").write_text("".join(" ".join(map(str, test)) + "\n" for _, test in folds))
        (folder / "peer.R").write_text(GLMNET)
        done = subprocess.run(["Rscript", folder / "peer.R", folder], capture_output=True, text=True, check=True)
    return np.array(done.stdout.split(), int)


def scikit_learn_predictions(name, X, y, folds):
    return np.concatenate([SCIKIT_LEARN[name].fit(X[train], y[train]).predict(X[test]) for train, test in folds])


def balanced_errors(source, memory, with_glmnet):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        table, groups = logged_table(source, folder)
        entry = {"expression": table.assign(patient=groups), "group": "patient", "batch": False}
        starter = starter_for(table, folder) | {"datasets": {"data": entry}, "validation": OUTER_FOLDS}
        results = gridsearch.run(starter, folder, track=False, report=False)
        narrow = gridsearch.run(starter | NARROW_GRID, folder, track=False, report=False)
        scores = {
            "Starter": results.estimate().score,
            "At most 50 genes": results.limited_to(50).estimate().score,
            "Best of a narrow grid": narrow.estimate().score,
        }
    sweep = results.sweep()
    X, y = np.array(sweep.data.X), np.array(sweep.data.codes)
    folds = [(fold.train, fold.test) for fold in sweep.splits.folds if fold.role == "test"]
    predicted = {"cv.glmnet": memory.cache(glmnet_predictions)(X, y, folds)} if with_glmnet else {}
    predicted |= {name: memory.cache(scikit_learn_predictions)(name, X, y, folds) for name in SCIKIT_LEARN}
    truth = np.concatenate([y[test] for _, test in folds])
    scores |= {name: balanced_accuracy_score(truth, labels) for name, labels in predicted.items()}
    return {name: 100 * (1 - score) for name, score in scores.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sets", nargs="*", default=SETS)
    parser.add_argument("--files", nargs="*", type=Path, default=[], help="more sets, each with a column `label`")
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--no-r", action="store_true")
    arguments = parser.parse_args()
    memory = Memory(arguments.cache, verbose=0)
    errors = {}
    for source in [*arguments.sets, *arguments.files]:
        name = Path(source).name.partition(".")[0]
        errors[name] = balanced_errors(source, memory, not arguments.no_r)
        if len(errors) == 1:
            header("Balanced error, %", *errors[name])
        row(name, *(f"{error:.1f}" for error in errors[name].values()))
    row("**Mean**", *(f"**{error:.1f}**" for error in pd.DataFrame(errors).mean(axis=1)))


if __name__ == "__main__":
    main()
