"""The tables of docs/reproduction.md: the papers' accuracies beside ours.

python -m benchmarks.published [--out results]
"""

import argparse
import tomllib

import gridsearch
from benchmarks.common import ROOT, header, row

# (scheme, selector, classifier): the paper's accuracy by gene count
MISHRA = {
    ("kfold", "kmeans_snr", "linear_svm"): {5: 99.3, 10: 94.1, 20: 96.1},
    ("kfold", "kmeans_snr", "knn"): {5: 99.3, 10: 89.3, 20: 94.9},
    ("kfold", "snr", "linear_svm"): {5: 97.5, 10: 96.1, 20: 91.4},
    ("kfold", "snr", "knn"): {5: 95.4, 10: 90.0, 20: 98.1},
    ("holdout", "kmeans_snr", "linear_svm"): {5: 100},
    ("holdout", "kmeans_snr", "knn"): {5: 96},
    ("holdout", "snr", "linear_svm"): {5: 96, 10: 96, 20: 96},
    ("holdout", "snr", "knn"): {5: 96, 10: 96, 20: 96},
    ("leave_one_out", "mfmw", "vote"): {4: 100},
    ("kfold", "kmeans_snr", "mahalanobis_knn"): {5: ""},
    ("kfold", "kmeans_snr", "pnn"): {5: ""},
    ("kfold", "kmeans_snr", "network"): {5: ""},
}
# (selector, gene count, classifier): the accuracy published for each dataset
RATHORE = {
    ("chi2", "auto", "linear_svm"): {"alon": 82.26, "notterman": 80.56},
    ("mrmr", 50, "linear_svm"): {"alon": 88.71, "notterman": 86.11},
    ("chi2_mrmr", 29, "linear_svm"): {"alon": 91.94, "notterman": 88.89},
    ("ga_knn", 50, "knn"): {},
    ("none", "all", "fir_elm"): {},
    ("none", "all", "pair_svm_ensemble"): {"alon": 90.30},
}
ERROR_RATES = {"alon": "12.3 to 15.2", "singh": "6.4 to 14.9", "khan": "1.1 to 2.3"}
COLUMNS = ["Paper", "Ours, its protocol", "Ours, inside folds", "Ours, corrected (95% interval)"]


class Paper:
    def __init__(self, name, out):
        file = ROOT / "experiments" / f"{name}.toml"
        self.keys, self.out = tomllib.loads(file.read_text()), out
        self.results = gridsearch.run(file, out, track=False, report=False)

    def figures(self, selector, count, classifier, optimistic, honest):
        """One method's best setting under the paper's (dataset, scheme) and ours, and the latter corrected."""
        axes = {"selector": selector, "gene_count": count, "classifier": classifier}
        axes |= dict(zip(("dataset", "validation"), optimistic, strict=True))
        board = self.results.leaderboard()
        best = board[(board[list(axes)] == list(axes.values())).all(axis=1)]["accuracy"].max()
        only = self.keys | {
            "gene_counts": [count],
            "datasets": {honest[0]: self.keys["datasets"][honest[0]]},
            "selectors": {} if selector == "none" else self._entry("selectors", selector),
            "classifiers": self._entry("classifiers", classifier),
            "validation": self._entry("validation", honest[1]),
        }
        estimate = gridsearch.load_results(only, self.out).estimate()
        return f"{100 * best:.1f}", f"{100 * estimate.naive:.1f}", interval(estimate)

    def _entry(self, table, label):
        limits = ("gene_counts", "datasets", "selectors")
        return {label: {key: value for key, value in self.keys[table][label].items() if key not in limits}}


def interval(estimate):
    return f"{100 * estimate.score:.1f} ({100 * estimate.low:.0f} to {100 * estimate.high:.0f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", default="results")
    out = parser.parse_args().out

    paper = Paper("mishra_2011", out)
    header("Scheme", "Selector", "Classifier", "Genes", *COLUMNS)
    for (scheme, selector, classifier), published in MISHRA.items():
        for count, accuracy in published.items():
            places = ("golub", f"{scheme}_as_published"), ("golub", scheme)
            row(scheme, selector, classifier, count, accuracy, *paper.figures(selector, count, classifier, *places))
    print("\nThe whole grid:", interval(paper.results.estimate()))

    paper = Paper("rathore_2014", out)
    header("Dataset", "Selector", "Classifier", "Genes", *COLUMNS)
    for dataset in "alon", "notterman":
        for method, published in RATHORE.items():
            figures = paper.figures(*method, (f"{dataset}_ungrouped", "as_published"), (dataset, "kfold"))
            row(dataset, method[0], method[2], method[1], published.get(dataset, ""), *figures)
    print("\nThe whole grid:", {name: interval(paper.results.estimate(name)) for name in ("alon", "notterman")})

    results = Paper("benchmark", out).results
    header("Dataset", "Majority", "Naive best", "Corrected (95% interval)", "Published")
    for dataset in results.datasets:
        estimate = results.estimate(dataset)
        baseline, naive, score, low, high = (
            100 * (1 - value)
            for value in (estimate.baseline, estimate.naive, estimate.score, estimate.high, estimate.low)
        )
        corrected = f"{score:.1f} ({low:.0f} to {high:.0f})"
        row(dataset, f"{baseline:.1f}", f"{naive:.1f}", corrected, ERROR_RATES.get(dataset, ""))


if __name__ == "__main__":
    main()
