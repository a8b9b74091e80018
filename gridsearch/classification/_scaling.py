"""Standardising, for classifiers that take raw values and have parts that do not."""

import numpy as np

from gridsearch.classification.base import Model, TrainingSet


def standardised(genes: TrainingSet) -> tuple[TrainingSet, Model]:
    """The gene set with means of 0 and deviations of 1, and how to treat other samples alike."""
    whole = genes.moments.merged(range(genes.n_classes))
    deviations = np.sqrt(whole.squares[0] / len(genes.y))
    scaling = {"centre": whole.means[0], "scale": np.where(deviations > 0, deviations, 1.0)}
    return TrainingSet(rescale(scaling, genes.X), genes.y, genes.n_classes, genes.classes), scaling


def rescale(scaling: Model, X: np.ndarray) -> np.ndarray:
    return (X - scaling["centre"]) / scaling["scale"]
