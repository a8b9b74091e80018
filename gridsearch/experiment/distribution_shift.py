"""Whether a test set lies where the training samples do."""

import numpy as np

from gridsearch.data.dataset import Finding
from gridsearch.data.preprocessing import BatchError
from gridsearch.experiment.sweep import PreparedData, PreprocessedDataset
from gridsearch.validation.splits import Fold

_MAX_GENES = 2000
_SHIFTED_SDS = 0.5  # of the median gene; other shares of the classes move only a minority of genes so far
_MEDIAN_BY_CHANCE = 0.6745  # of a standard normal's absolute value
_CHANCE_MARGIN = 2.0


def shift_findings(test_name: str, preprocessings: list[PreprocessedDataset], fold: Fold) -> list[Finding]:
    """A warning where the typical gene's mean differs between the two sides, and no step removes that."""
    by_chance = _MEDIAN_BY_CHANCE * np.sqrt(1 / len(fold.train) + 1 / len(fold.test))
    shifts = {}
    for preprocessed in preprocessings:
        try:
            shifts[preprocessed.name] = _median_shift(_values(preprocessed.prepared, fold), fold)
        except BatchError:
            if len(preprocessings) == 1:  # among several, it fails only its own runs
                raise
    shifted = {name: shift for name, shift in shifts.items() if shift > max(_SHIFTED_SDS, _CHANCE_MARGIN * by_chance)}
    if not shifted:
        return []
    under = "" if len(shifts) == 1 else f" under {', '.join(shifted)}"
    text = (
        f"The distribution of {test_name} is shifted{under}: the typical gene's mean lies "
        f"{min(shifted.values()):.1f} standard deviations from that of the training samples. A model may then rank "
        'these samples well and still classify most as one class. Add "align_batches" or "ranks" to '
        "`preprocess`."
    )
    return [Finding("warning", text, "distribution_shift")]


def _values(prepared: PreparedData, fold: Fold) -> np.ndarray:
    """As the fold's selectors and classifiers get them. Third-party steps run only in workers, so not here."""
    if not prepared.preprocessing.fold_steps or not prepared.preprocessing.is_built_in:
        return prepared.X
    return prepared.preprocess(fold.train, fold.test).matrix.take()


def _median_shift(X: np.ndarray, fold: Fold) -> float:
    """In standard deviations of the training samples, over evenly spread genes."""
    some = np.ma.masked_invalid(X[:, :: X.shape[1] // _MAX_GENES + 1])
    training = some[fold.train]
    shifts = np.abs(some[fold.test].mean(axis=0) - training.mean(axis=0)) / training.std(axis=0)
    return float(np.ma.median(shifts)) if shifts.count() else 0.0
