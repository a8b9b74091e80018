"""The elastic-net path against R's glmnet, and a ridge grid against an SVM grid. Takes two minutes.

    python -m benchmarks.elastic_net

Needs Rscript with glmnet (Debian: r-cran-glmnet). Both get the same standardised folds, class weights and 100
penalties, and predict the test rows. Times are CPU times on one core, the best of three; R's start and its reading
of the data are left out. Coefficients are compared with glmnet's at a threshold of 1e-12.
"""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler

import gridsearch
from benchmarks.common import header, row, times, use_cores
from gridsearch.classification import Logistic, TrainingSet
from gridsearch.classification._elastic_net.path import solve_path
from gridsearch.classification._weights import class_weights

N_GENES = 8000
N_PENALTIES = 100
N_FOLDS = 2
PATHS = [("singh", 0.5), ("singh", 1.0), ("khan", 0.5), ("khan", 1.0), ("nakayama", 0.5), ("sorlie", 0.5)]
GRID_COSTS = [0.01, 0.1, 1, 10]

GLMNET = """
suppressMessages(library(glmnet))
options(warn = -1)  # about small classes
glmnet.control(fdev = 0, devmax = 1)  # walk the whole path
arguments <- commandArgs(TRUE)
setwd(arguments[1])
numbers <- function(name) readBin(name, "double", file.size(name) / 8)
y <- factor(numbers("y"))
X <- matrix(numbers("X"), nrow = length(y), byrow = TRUE)
test <- matrix(numbers("test"), ncol = ncol(X), byrow = TRUE)
weights <- numbers("weights")
lambda <- numbers("lambda")
fit <- function(...) glmnet(X, y, if (nlevels(y) == 2) "binomial" else "multinomial", weights,
                            alpha = as.numeric(arguments[2]), lambda = lambda, standardize = FALSE, ...)
save <- function(model, name) {
  rows <- if (is.list(model$beta)) model$beta else list(model$beta)
  writeBin(unlist(lapply(rows, function(beta) as.vector(as.matrix(beta)))), name)
}
save(fit(), "default")
if (arguments[3] == "True") save(fit(thresh = 1e-12, maxit = 1e7), "tight")
cat(min(replicate(3, sum(system.time(predict(fit(), test, type = "response"))[1:2]))))
"""


def cpu_seconds(call):
    seconds = []
    for _ in range(3):
        start = time.process_time()
        call()
        seconds.append(time.process_time() - start)
    return min(seconds)


def folds(name):
    """Standardised training rows, their classes and test rows, on the most varied genes."""
    data = gridsearch.load_dataset(name)
    X = data.X[:, np.sort(np.argsort(-data.X.var(axis=0))[:N_GENES])].astype(float)
    for train, test in list(StratifiedKFold(5, shuffle=True, random_state=0).split(X, data.codes))[:N_FOLDS]:
        scaler = StandardScaler().fit(X[train])
        yield *(np.ascontiguousarray(scaler.transform(X[rows])) for rows in (train, test)), data.codes[train]


def penalties(X, y, weights, l1_ratio):
    """glmnet's own sequence: from where the first gene enters down to a hundredth of that."""
    indicators = np.eye(y.max() + 1)[y]
    residuals = weights[:, None] * (indicators - np.average(indicators, axis=0, weights=weights))
    largest = np.abs(X.T @ residuals).max() / weights.sum() / l1_ratio
    return np.geomspace(largest, largest / 100, N_PENALTIES)


def compare_fold(X, test, y, l1_ratio, with_errors):
    """glmnet's seconds and ours, and if asked the largest error of a coefficient of each."""
    y = y.astype(np.int64)
    n_classes = y.max() + 1
    by_class = class_weights("balanced", TrainingSet(X, y, n_classes))
    lambdas = penalties(X, y, by_class[y], l1_ratio)
    costs = (1 / (lambdas * by_class[y].sum())).tolist()
    settings = [Logistic(C=C, l1_ratio=l1_ratio, class_weight="balanced") for C in costs]
    ours = cpu_seconds(lambda: Logistic.solve_many(settings, TrainingSet(X, y, n_classes), test))
    with tempfile.TemporaryDirectory() as folder:
        for name, values in {"X": X, "y": y, "test": test, "weights": by_class[y], "lambda": lambdas}.items():
            values.astype(float).tofile(Path(folder, name))
        Path(folder, "path.R").write_text(GLMNET)
        command = ["Rscript", f"{folder}/path.R", folder, str(l1_ratio), str(with_errors)]
        theirs = float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        if not with_errors:
            return theirs, ours
        shape = (-1, N_PENALTIES, X.shape[1])
        default, tight = (np.fromfile(Path(folder, name)).reshape(shape) for name in ("default", "tight"))
    path = np.zeros_like(tight)
    for number, solution in enumerate(solve_path(TrainingSet(X, y, n_classes), costs, l1_ratio, by_class, 1000)):
        path[:, number, solution.genes] = solution.weights
    return theirs, ours, np.abs(default - tight).max(), np.abs(path - tight).max()


def paths():
    header("Set", "Shape", "Classes", "l1_ratio", "glmnet, ms", "Ours, ms", "Ratio", "glmnet's error", "Our error")
    for name, l1_ratio in PATHS:
        data = list(folds(name))
        results = [compare_fold(*fold, l1_ratio, with_errors=not number) for number, fold in enumerate(data)]
        theirs, ours = np.mean([result[:2] for result in results], axis=0)
        X, _, y = data[0]
        speed = f"{1000 * theirs:.0f}", f"{1000 * ours:.1f}", times(theirs / ours)
        errors = (f"{error:.0e}" for error in results[0][2:])
        row(name, f"{len(X)} × {X.shape[1]:,}", y.max() + 1, l1_ratio, *speed, *errors)


def grid_seconds(dataset, gene_counts, classifier):
    experiment = {
        "datasets": {"data": dataset},
        "selectors": ["snr"],
        "gene_counts": gene_counts,
        "classifiers": {classifier: {"C": GRID_COSTS}},
        "validation": {"kfold": {"folds": 10, "repeats": 3}},
    }

    def run():
        with tempfile.TemporaryDirectory() as out:
            gridsearch.run(experiment, out, threads=1, track=False, report=False, progress=False)

    return cpu_seconds(run)


def grids():
    header("Set", "Gene counts", "SVM grid, s", "Ridge grid, s", "Ridge / SVM")
    for name in ("singh", "khan", "nakayama"):
        dataset = gridsearch.load_dataset(name)
        for gene_counts in ([5, 10, 20, 50, 100, 200], ["all"]):
            svm, ridge = (grid_seconds(dataset, gene_counts, classifier) for classifier in ("linear_svm", "logistic"))
            row(name, ", ".join(map(str, gene_counts)), f"{svm:.2f}", f"{ridge:.2f}", f"{ridge / svm:.1f}")


if __name__ == "__main__":
    use_cores(1)
    paths()
    grids()
