"""How often a panel's shift check raises a false alarm, and how often a harmful shift passes it.

Each public set is split in halves. A panel of one half gets the other: whole, one class at a time, one sample at a
time, and multiplied by a factor. Usage: python -m benchmarks.shift [DATASET_OR_FILE ...]
"""

import sys
from collections import defaultdict

import numpy as np

import gridsearch
from gridsearch.classification import DLDA, LinearSVM
from gridsearch.panels.shift import ShiftCheck, background_genes
from gridsearch.selection import SNR

N_SPLITS = 3
PANELS = [(3, LinearSVM()), (10, DLDA()), (50, LinearSVM(C=0.1))]
FACTORS = [1 / 3, 1 / 1.5, 1.5, 3]
HARMFUL = 0.2  # share of predictions that a shift changes


def train(X, y, n_genes, classifier):
    """The watched columns, a function that predicts from them, and one that marks shifted samples."""
    chosen = SNR(n_genes=n_genes).fit(X, y).get_support(indices=True)
    watched = np.concatenate([chosen, background_genes(X, np.arange(X.shape[1]), chosen)])
    centres = X[:, chosen].mean(axis=0)
    scales = X[:, chosen].std(axis=0)
    model = classifier.fit((X[:, chosen] - centres) / scales, y).model_
    check = ShiftCheck.from_training(X[:, watched], y, n_genes)

    def predict(values):
        return classifier.decide(model, np.ascontiguousarray((values[:, :n_genes] - centres) / scales)).labels

    return watched, predict, lambda values: check.run(values, np.isnan(values), predict).samples


def trial(X, y, is_logged, rng, rates):
    order = rng.permutation(len(y))
    order = order[np.argsort(y[order], kind="stable")]
    training, test = order[::2], order[1::2]
    for n_genes, classifier in PANELS:
        watched, predict, shifted = train(X[training], y[training], n_genes, classifier)
        values = X[test][:, watched]
        rates["cohorts stopped"].append(shifted(values).all())
        rates["one-class cohorts stopped"] += [shifted(values[y[test] == code]).all() for code in np.unique(y)]
        rates["single samples stopped"] += [shifted(sample[None])[0] for sample in values]
        for factor in FACTORS:
            changed = values + np.log2(factor) if is_logged else values * factor
            if np.mean(predict(changed) != predict(values)) > HARMFUL:
                rates[f"harmful {max(factor, 1 / factor):g}-fold shifts stopped"].append(shifted(changed).all())


def main(names):
    rng = np.random.default_rng(0)
    for name in names:
        data = gridsearch.load_dataset(name)
        X = np.nan_to_num(data.X)
        forms = {True: X} if X.max() < 50 else {False: X, True: np.log2(np.maximum(X, 1))}
        for is_logged, values in forms.items():
            rates = defaultdict(list)
            for _ in range(N_SPLITS):
                trial(values[:, values.std(axis=0) > 0], data.codes, is_logged, rng, rates)
            counts = "; ".join(f"{what} {sum(found)}/{len(found)}" for what, found in sorted(rates.items()))
            print(f"{name[-20:]}, {'logged' if is_logged else 'raw'}: {counts}")


if __name__ == "__main__":
    main(sys.argv[1:] or ["alon", "golub_train"])
