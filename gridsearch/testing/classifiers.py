"""What a sweep relies on in a classifier."""

import json
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import cloudpickle
import numpy as np

from gridsearch.classification.base import Calls, Classifier, Model, TrainingSet


def check_classifier(classifier: Any, *others: Any, learns: bool = True) -> None:
    """Raise ``AssertionError``, naming the rule, if a classifier breaks one that a sweep relies on.

    Parameters
    ----------
    classifier : str, dict, class or estimator
        Anything that an experiment takes as a classifier.
    *others
        More settings of the same class, to check that solving them together changes no result.
    learns : bool, default=True
        False for a baseline that is not meant to find a signal.

    Examples
    --------
    >>> check_classifier({"use": "knn", "k": 3}, {"use": "knn", "k": 1})
    """
    settings = [Classifier.build(given).seeded(0) for given in (classifier, *others)]
    first = settings[0]
    _require(all(type(setting) is type(first) for setting in settings), "All settings must be of one class.")
    _require(not first.needs_seed, "After seeded(), needs_seed must be false.")
    _check_identity(first)
    for n_classes in (2, 3):
        genes, X, y = _problem(n_classes, shift=3.0)
        calls = _check_calls(first, genes, X)
        accuracy = np.mean(calls.labels == y)
        _require(not learns or accuracy >= 0.8, f"It must find a strong signal, but its accuracy was {accuracy:.2f}.")
        if learns and n_classes == 2:
            _require(calls.scores[y == 1].mean() > calls.scores[y == 0].mean(), "A higher score must mean class 1.")
        _check_sharing(settings, *_problem(n_classes, shift=1.0)[:2])
    _check_awkward_genes(first)


def _problem(n_classes: int, shift: float) -> tuple[TrainingSet, np.ndarray, np.ndarray]:
    """Training rows, test rows and their classes. Each class is high on its own four of twelve genes."""
    random = np.random.default_rng(n_classes)
    y = random.permutation(np.arange(72) % n_classes)
    X = random.normal(size=(72, 12)) + shift * (np.arange(12) // 4 == y[:, None])
    X = (X - X[:42].mean(axis=0)) / X[:42].std(axis=0)
    return TrainingSet(X[:42], y[:42], n_classes), X[42:], y[42:]


def _check_identity(classifier: Classifier) -> None:
    sent = cloudpickle.loads(cloudpickle.dumps(classifier))
    _require(
        json.dumps(sent.identity(), sort_keys=True) == json.dumps(classifier.identity(), sort_keys=True),
        "identity() must be the same for a copy sent to a worker.",
    )


def _check_calls(classifier: Classifier, genes: TrainingSet, X: np.ndarray) -> Calls:
    inputs = [genes.X, genes.y, X]
    originals, attributes = [array.copy() for array in inputs], set(vars(classifier))
    model = classifier.learn(genes)
    labels, scores = calls = classifier.decide(model, X)
    _require(all(map(np.array_equal, inputs, originals)), "It must not change the arrays that it is given.")
    added = [name for name in vars(classifier) if name not in attributes and not name.startswith("_")]
    _require(not added, f"learn and decide must not set attributes, since threads share one instance: {added}.")
    _require(isinstance(model, dict) and _is_storable(model), "A model must be a dict of arrays, numbers and text.")

    shape = (len(X),) if genes.n_classes == 2 else (len(X), genes.n_classes)
    _require(np.shape(scores) == shape, f"Scores must have the shape {shape}, not {np.shape(scores)}.")
    _require(np.shape(labels) == (len(X),) and labels.dtype.kind in "iu", "Labels must be one whole number per row.")
    _require(set(labels.tolist()) <= set(range(genes.n_classes)), "Labels must be class codes.")
    _require(np.isfinite(scores).all(), "Scores must be finite.")
    if classifier.gives_probabilities:
        add_up = scores.ndim == 1 or np.allclose(scores.sum(axis=1), 1)
        _require(add_up and scores.min() >= 0 and scores.max() <= 1 + 1e-9, "Scores must be probabilities.")
    _check_rows_apart(classifier, model, X, calls)
    return calls


def _check_rows_apart(classifier: Classifier, model: Model, X: np.ndarray, calls: Calls) -> None:
    for rows in ([0], [len(X) - 1], [7, 3, 3, 5]):
        labels, scores = classifier.decide(model, X[rows])
        same = np.array_equal(labels, calls.labels[rows]) and np.allclose(scores, calls.scores[rows], atol=1e-6)
        _require(same, "A test row's call and score must not depend on the other test rows.")


def _check_sharing(settings: list[Classifier], genes: TrainingSet, X: np.ndarray) -> None:
    def fresh() -> TrainingSet:
        return TrainingSet(genes.X, genes.y, genes.n_classes)

    alone = Calls.stacked([setting.decide(setting.learn(fresh()), X) for setting in settings])
    again = settings[0].decide(settings[0].learn(fresh()), X)
    _require(_equal(again, alone.of(0)), "The same data must give the same result: draw from random_state alone.")
    with ThreadPoolExecutor(2) as threads:
        forward, backward = threads.map(lambda step: type(settings[0]).solve_many(settings[::step], genes, X), (1, -1))
    _require(
        _equal(forward, alone) and _equal(Calls(backward.labels[::-1], backward.scores[::-1]), alone),
        "solve_many must give, bit for bit, what each setting gives alone, in any order and from several threads.",
    )


def _check_awkward_genes(classifier: Classifier) -> None:
    genes, X, y = _problem(2, shift=1.0)
    for values, codes in ((genes.X, genes.y), (X, y)):
        values[:, 0], values[:, 1], values[:, 2] = 0.0, codes, values[:, 3]
    scores = classifier.decide(classifier.learn(genes), X).scores
    _require(np.isfinite(scores).all(), "Scores must stay finite with a constant, a perfect and a repeated gene.")


def _is_storable(part: Any) -> bool:
    if isinstance(part, dict):
        return all(isinstance(key, str) and _is_storable(value) for key, value in part.items())
    if isinstance(part, list):
        return all(map(_is_storable, part))
    if isinstance(part, np.ndarray):
        return part.dtype.kind in "biufU"
    return part is None or isinstance(part, str | int | float | np.generic) or hasattr(part, "get_params")


def _equal(one: Calls, other: Calls) -> bool:
    return np.array_equal(one.labels, other.labels) and np.array_equal(one.scores, other.scores)


def _require(holds: Any, rule: str) -> None:
    if not holds:
        raise AssertionError(rule)
