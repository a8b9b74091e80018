"""What a panel tells its user besides the predictions."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gridsearch.core.text import counted, listing
from gridsearch.panels.shift import Shift

RESEARCH_ONLY = "For research only: not for diagnosis."
FAR = "far from the training data"
_NAMES_SHOWN = 5


class PanelWarning(UserWarning):
    """Something bears on a panel, on its predictions or on their metrics."""


@dataclass(frozen=True, eq=False)
class SampleStatus:
    """What stood in the way of each new sample's prediction."""

    samples: np.ndarray
    genes: np.ndarray  # that the panel needs and the data has
    is_missing: np.ndarray  # samples × genes
    is_empty: np.ndarray  # no value for any of the panel's genes
    is_shifted: np.ndarray
    is_predicted: np.ndarray

    def notes(self) -> list[str]:
        """One for each sample; empty where all is well."""
        n_missing = self.is_missing.sum(axis=1).tolist()
        return [_note(*status) for status in zip(self.is_empty, self.is_shifted, n_missing, strict=True)]

    def warnings(self) -> Iterator[str]:
        if (self.is_shifted & self.is_predicted).any():
            yield f"Predicted although {FAR}: {self.named(self.is_shifted)}."
        elif self.is_shifted.any():
            yield f"Not predicted, being {FAR}: {self.named(self.is_shifted)}. Check them, or use --allow-shift."
        if self.is_empty.any():
            yield f"Not predicted, having no value for the panel's genes: {self.named(self.is_empty)}."
        filled = self.is_missing & self.is_predicted[:, None]
        if filled.any():
            genes = listing(self.genes[filled.any(axis=0)], _NAMES_SHOWN)
            yield f"Missing values of {genes} were filled from the training data in {self.named(filled.any(axis=1))}."

    def label_warnings(self, labels: np.ndarray, classes: np.ndarray, was_trained_on: np.ndarray) -> Iterator[str]:
        """What would make the metrics mislead."""
        is_unknown = ~np.isin(labels, [*classes, ""])
        if is_unknown.any():
            names = listing(dict.fromkeys(labels[is_unknown]), _NAMES_SHOWN)
            yield (
                f"Left out of the metrics: {self.named(is_unknown)} labelled {names}. "
                f"The panel's classes are {listing(classes)}."
            )
        if was_trained_on.any():
            yield f"The panel was trained on {self.named(was_trained_on)}, so metrics on them are optimistic."

    def named(self, chosen: np.ndarray) -> str:
        """Some samples for a message, as in "2 samples (a, b)"."""
        return f"{counted(int(chosen.sum()), 'sample')} ({listing(self.samples[chosen], _NAMES_SHOWN)})"


def shift_warnings(shift: Shift) -> Iterator[str]:
    """Of the signs of a shift that stop no prediction."""
    if shift.is_doubtful:
        yield (
            "The data may be shifted by enough to change its predictions, and the check cannot tell, as most of "
            "the panel's background genes have no usable value. Give the whole file, if you have it."
        )
    if shift.is_other_platform:
        yield (
            "Even as ranks, the data differs from the training data as another platform's would. Expect less than the "
            "panel's score, and validate it on labelled samples of this platform."
        )


def _note(is_empty: bool, is_shifted: bool, n_missing: int) -> str:
    if is_empty:
        return "no values"
    notes = []
    if is_shifted:
        notes.append(FAR)
    if n_missing:
        notes.append(counted(n_missing, "missing value"))
    return "; ".join(notes)
