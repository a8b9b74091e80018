"""The grids that are timed, and their data."""

from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import gridsearch
from gridsearch.classification import Classifier
from gridsearch.data.preprocessing import Preprocessing

COUNTS = [5, 10, 15, 20, 30, 50, 75, 100, 200, 500]
C_VALUES = np.logspace(-3, 3, 13).tolist()
FEW = [10, 50]


@dataclass(frozen=True)
class Model:
    """A classifier here (`entry`) and for the peers, and the parameter that is searched, under both its names."""

    entry: dict
    theirs: object = None
    parameter: str = "C"
    values: list = field(default_factory=lambda: C_VALUES)
    their_parameter: str = ""

    @property
    def for_peers(self):
        return Classifier.build(self.entry) if self.theirs is None else self.theirs


SVM = Model({"use": "linear_svm"}, SVC(kernel="linear"))
KNN = Model({"use": "knn"}, KNeighborsClassifier(), "k", [1, 3, 5, 7, 9, 11, 15], "n_neighbors")
SEED = {"random_state": 0}
NETWORK = {"hidden_layer_sizes": 10, "solver": "lbfgs"} | SEED
OUR_OWN = {
    "rbf_svm": Model({"use": "rbf_svm"}, SVC()),
    "pnn": Model({"use": "pnn"}, None, "sigma", [0.3, 1, 3, 10]),
    "shrunken_centroids": Model({"use": "shrunken_centroids"}, None, "threshold", [0, 0.5, 1, 2, 4]),
    "ktsp": Model({"use": "ktsp"}, None, "k", [1, 3, 5, 9]),
    "fir_elm": Model({"use": "fir_elm"}, None, "C", [0.01, 0.1, 1, 10]),
    "pair_svm_ensemble": Model({"use": "pair_svm_ensemble"} | SEED, None, "C", [0.1, 1]),
    "vote": Model(
        {"use": "vote"}, None, "members", [["linear_svm", "knn", "dlda"], ["weighted_voting", "knn", "dlda"]]
    ),
}
WRAPPED = {
    "logistic": Model({"use": "logistic"}, LogisticRegression(max_iter=1000), "C", [0.01, 0.1, 1, 10]),
    "naive_bayes": Model({"use": "naive_bayes"}, GaussianNB(), "var_smoothing", [1e-9, 1e-3, 0.1]),
    "decision_tree": Model({"use": "decision_tree"} | SEED, DecisionTreeClassifier(**SEED), "max_depth", [1, 2, 5]),
    "random_forest": Model({"use": "random_forest"} | SEED, RandomForestClassifier(**SEED), "n_estimators", [50]),
    "mlp": Model({"use": "mlp"} | NETWORK, MLPClassifier(**NETWORK), "alpha", [0.001, 1]),
    "SVC through use": Model({"use": SVC(kernel="poly")}, SVC(kernel="poly"), "C", [0.1, 1, 10]),
}


@dataclass(frozen=True)
class Case:
    name: str
    group: str
    data: str = "golub"
    model: Model = SVM
    selector: dict = field(default_factory=lambda: {"use": "snr"})
    counts: list = field(default_factory=lambda: COUNTS)
    scheme: dict = field(default_factory=lambda: {"use": "kfold", "repeats": 10})
    permutations: int = 0
    thinning: int = 1  # peers do every so-manyth gene count, and their time is scaled up


def _cases():
    once = {"use": "kfold"}
    for data in "golub", "alon", "khan", "tcga_gbm", "tcga_brca":
        scheme = {"use": "kfold", "repeats": 1 if data == "tcga_brca" else 10}
        yield Case(f"{data}, SVM", "real", data, scheme=scheme)
        yield Case(f"{data}, k-NN", "real", data, KNN, scheme=scheme)
    yield Case("leave-one-out", "schemes", scheme={"use": "leave_one_out"})
    yield Case("hold-out × 20", "schemes", scheme={"use": "holdout", "repeats": 20})
    yield Case("nested", "schemes", scheme={"use": "nested"})
    yield Case("alon, 50 permutations", "schemes", "alon", scheme=once, permutations=50)
    yield Case("inseparable labels", "sizes", "golub_shuffled")
    yield Case("10 × the genes", "sizes", "golub_wide")
    yield Case("10 × the samples", "sizes", "golub_long", scheme=once)
    yield Case("10 runs", "sizes", model=replace(SVM, values=C_VALUES[2:12:2]), counts=FEW, scheme=once)
    many = replace(SVM, values=np.logspace(-3, 3, 500).tolist())
    five = {"use": "kfold", "folds": 5}
    yield Case("100,000 runs", "sizes", model=many, counts=list(range(2, 202)), scheme=five, thinning=25)
    for name in "t_test", "moderated_t", "chi2", "relieff", "mrmr", "chi2_mrmr", "svm_rfe", "mfmw":
        yield Case(name, "selectors", selector={"use": name}, scheme={"use": "kfold", "repeats": 3})
    yield Case("kmeans_snr", "selectors", selector={"use": "kmeans_snr", "pool": 1000} | SEED, scheme=once)
    yield Case("ga_knn", "selectors", selector={"use": "ga_knn"} | SEED, scheme=once)
    for name, model in OUR_OWN.items():
        yield Case(name, "classifiers", model=model, scheme={"use": "kfold", "repeats": 3})
    for name, model in WRAPPED.items():
        yield Case(name, "wrapped", model=model, counts=FEW, scheme={"use": "kfold", "repeats": 3})


CASES = list(_cases())


@cache
def dataset(name, tcga):
    """A case's data with its per-sample steps applied, so that every tool starts from the same matrix in memory."""
    if name.startswith("golub_"):
        return _from_golub(name, dataset("golub", tcga))
    if name.startswith("tcga"):
        data = gridsearch.load_dataset(Path(tcga) / f"{name}.csv.gz")
    else:
        data = gridsearch.load_dataset(name)
    steps = Preprocessing.parse({"alon": ["log2"], "tcga_gbm": ["log_cpm"]}.get(name, []))
    return replace(data, X=steps.prepare(data.X, data.genes, data.samples))


def _from_golub(name, golub):
    rng = np.random.default_rng(0)
    if name == "golub_shuffled":
        return replace(golub, y=rng.permutation(golub.y))
    wide = name == "golub_wide"
    X = np.concatenate([golub.X + golub.X.std(axis=0) * rng.normal(size=golub.X.shape) for _ in range(10)], int(wide))
    samples, genes = (
        np.array([f"{kind}{n}" for n in range(size)], object) for kind, size in zip("sg", X.shape, strict=True)
    )
    return gridsearch.Dataset(X, golub.y if wide else np.tile(golub.y, 10), genes, samples, golub.positive)
