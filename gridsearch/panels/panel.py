"""A frozen model, and its calls on new samples."""

import html
import os
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gridsearch.analysis.bbc_cv import Estimate
from gridsearch.analysis.samples import score_columns
from gridsearch.analysis.wording import estimate_name
from gridsearch.classification.base import Classifier, Model
from gridsearch.core.errors import InputError, listing
from gridsearch.core.text import counted
from gridsearch.data import gene_matching
from gridsearch.data.dataset import Dataset
from gridsearch.data.preprocessing import Frozen
from gridsearch.experiment.schema import METRICS
from gridsearch.metrics.scoring import PredictionTable, Scoring
from gridsearch.panels import cohort
from gridsearch.panels.shift import Profile

RESEARCH_ONLY = "For research only: not for diagnosis."
_FAR = "far from the training data"


class PanelWarning(UserWarning):
    """Something about the new samples bears on their calls or on the metrics."""


@dataclass(frozen=True, eq=False, repr=False)
class Panel:
    """A run refitted on all samples. ``gridsearch.panel`` makes one and ``gridsearch.load_panel`` reads one.

    Attributes
    ----------
    genes : the chosen genes from rank 1 down, and the class that each is highest in.
    needs : the gene ids that new samples must have: more than ``genes``, if preprocessing looks across genes.
    classes, positive : the class names, and the one that a high score stands for.
    estimate : the corrected score, or None with the reason in ``no_estimate``.
    about : the experiment, dataset, run and versions that it came from.
    """

    about: dict[str, Any]
    classes: np.ndarray
    positive: str | None
    features: pd.DataFrame  # the classifier's columns
    inputs: np.ndarray  # the ids of the columns that preprocessing takes
    optional: np.ndarray  # which of those serve only to notice a shift
    preprocessing: Frozen  # gives the features, then the background genes
    centres: np.ndarray
    scales: np.ndarray
    classifier: Classifier
    model: Model
    profiles: list[Profile]  # of the features, and of the background genes
    trained_on: frozenset[str]
    example: dict[str, np.ndarray]  # the class means and their scores, which a loaded panel must give again
    estimate: Estimate | None = None
    no_estimate: str = ""

    @property
    def genes(self) -> pd.DataFrame:
        ordered = self.features.sort_values("rank", ignore_index=True)
        return ordered[["rank", *ordered.columns.drop("rank")]]

    @property
    def needs(self) -> list[str]:
        return self.inputs[~self.optional].tolist()

    def save(self, path: str | os.PathLike[str]) -> list[str]:
        """Write the panel file, replacing only a panel. Returns the names that loading it will ask to be trusted."""
        from gridsearch.panels.file import write

        return write(self, Path(path))

    @classmethod
    def load(cls, path: str | os.PathLike[str], trust: Iterable[Any] = ()) -> "Panel":
        from gridsearch.panels.file import read

        return read(Path(path), trust)

    def predict(self, data: Any, *, allow_shift: bool = False, **keys: Any) -> pd.DataFrame:
        """One row for each sample: ``sample``, ``predicted`` and ``score`` (``score_<class>`` for three or more).

        A ``label`` column follows where the data has labels, and a ``note`` where some sample needs one.

        Parameters
        ----------
        data : a file, a list of files, a DataFrame, a Series, an AnnData or a loaded dataset.
        allow_shift : call samples even if they lie far from the training data.
        **keys : keys of a dataset entry, such as ``samples`` and ``label``.
        """
        new = cohort.read(data, self.inputs, keys)
        raw = self._inputs_of(new)
        values = self._preprocessed(raw, new.samples)
        gaps = np.isnan(raw[:, ~self.optional])
        empty = gaps.all(axis=1)
        if empty.all():
            raise InputError(f"The data has no value for the panel's genes ({listing(self.needs)}). Check the file.")
        far = self._far(raw, values, empty, allow_shift)
        called = ~empty & (allow_shift | ~far)

        X = np.ascontiguousarray((values[called, : len(self.centres)] - self.centres) / self.scales)
        labels, scores = map(np.asarray, self.classifier.decide(self.model, X))
        named = score_columns(scores, self.classes, self.positive, self.classifier.gives_probabilities)
        own = pd.DataFrame({"predicted": self.classes[labels.astype(np.intp)], **named}, index=np.flatnonzero(called))
        calls = pd.DataFrame({"sample": new.samples}).join(own)
        if (new.y != "").any():
            calls["label"] = cohort.in_panel_spelling(new.y, self.classes)
        notes = [
            "no values" if none else "; ".join([_FAR] * off + [f"{counted(n, 'missing value')}"] * (n > 0))
            for none, off, n in zip(empty.tolist(), far.tolist(), gaps.sum(axis=1).tolist(), strict=True)
        ]
        if any(notes):
            calls["note"] = notes
        for text in (*cohort.left_out(new), *self._cautions(calls, raw, far, called)):
            warnings.warn(text, PanelWarning, stacklevel=2)
        return calls

    def metrics(self, calls: pd.DataFrame) -> pd.Series:
        """The leaderboard's metrics for what ``predict`` gave, on the samples with a call and a known class."""
        scored = self.scored(calls)
        if scored.empty:
            raise InputError(f"No called sample is labelled {' or '.join(self.classes)}. Give `label` or `samples`.")
        y, labels = (pd.Index(self.classes).get_indexer(scored[name]) for name in ("label", "predicted"))
        if self.positive is None:
            positive, scores = None, scored[[f"score_{name}" for name in self.classes]].to_numpy(float)
        else:
            positive = self.classes.tolist().index(self.positive)
            scores = scored["score"].to_numpy(float) * (1 if positive else -1)
        rows = np.arange(len(y))
        table = PredictionTable(labels[None].astype(np.int16), scores[None], rows, y, len(self.classes), positive)
        scoring = Scoring(table, [rows], [0])
        return pd.Series({metric: scoring.score(metric, np.array([0]))[0] for metric in METRICS})

    def scored(self, calls: pd.DataFrame) -> pd.DataFrame:
        """The rows of ``calls`` that metrics count."""
        return calls[calls["label"].isin(self.classes) & calls["predicted"].notna()] if "label" in calls else calls[:0]

    def summary(self) -> list[str]:
        """What the panel is and what it can be expected to score, in lines of plain words."""
        about = self.about
        sizes = ", ".join(f"{name} {size}" for name, size in about["samples"].items())
        estimate = self.estimate
        return [
            f"Panel of run {about['run']}: {about['method']}.",
            f"Trained on all {sum(about['samples'].values()):,} samples of {about['dataset']} ({sizes}).",
            f"{estimate_name(estimate)}: {estimate}." if estimate else f"No corrected score. {self.no_estimate}",
        ]

    def _inputs_of(self, new: Dataset) -> np.ndarray:
        columns = gene_matching.match(self.inputs, new.genes)
        if len(absent := self.inputs[(columns < 0) & ~self.optional]):
            raise InputError(self._lacking(absent, new))
        cohort.check_repeated_ids(self.features["gene"].to_numpy(object), new, self.about["gene_order"])
        return np.where(columns >= 0, new.X.take(columns, axis=1), np.nan)

    def _lacking(self, absent: np.ndarray, new: Dataset) -> str:
        n = len(self.needs)
        whose = f"the panel's {n:,} genes" if n == len(self.features) else f"the {n:,} genes that preprocessing needs"
        text = f"The data lacks {len(absent):,} of {whose}: {listing(absent, 20)}."
        if len(absent) == n:
            text += f" Its ids look like {listing(new.genes, 3)}: check that they are of the same kind."
            if how := self.about["collapse"]:
                text += f" Training collapsed probes to genes, as --collapse {how} does."
        return f"{text} For a panel refitted on the shared genes: gridsearch panel FILE -o PANEL --shared-with DATA"

    def _preprocessed(self, raw: np.ndarray, samples: np.ndarray) -> np.ndarray:
        try:
            return self.preprocessing.transform(raw, self.inputs, samples)
        except InputError:  # a value that a log cannot take must not stop the calls from a gene that is only watched
            raw[:, self.optional] = np.nan
        try:
            return self.preprocessing.transform(raw, self.inputs, samples)
        except InputError as error:
            problem = str(error).partition("). ")[0].rstrip(".")
            raise InputError(
                f"The panel's preprocessing cannot take these values: {problem}{')' * ('). ' in str(error))}. "
                f"Give them as {self.about['dataset']} had them before any preprocessing."
            ) from None

    def _far(self, raw: np.ndarray, values: np.ndarray, empty: np.ndarray, allow_shift: bool) -> np.ndarray:
        """Which samples lie far from the training data. Stops if the cohort as a whole does."""
        unknown = empty[:, None] | (np.isnan(raw) if self.optional.any() else False)  # filled values say nothing
        far = np.zeros(len(raw), bool)
        parts = np.split(np.where(unknown, np.nan, values), [len(self.centres)], axis=1)
        for profile, part in zip(self.profiles[::-1], parts[::-1], strict=True):
            alone, together = profile.far(part)
            far |= alone | together & ~empty
            if far[~empty].all() and not allow_shift:
                raise InputError(
                    f"The data is {_FAR}, so its calls would mean nothing: {profile.contrast(part)}. "
                    "One of the two may be logged and the other not, or they come from different platforms or "
                    f"normalisations. Give the values on the scale that {self.about['dataset']} had before any "
                    "preprocessing, or train with a step that evens samples out, such as quantile. "
                    "To get the calls regardless, use --allow-shift."
                )
        return far

    def _cautions(self, calls: pd.DataFrame, raw: np.ndarray, far: np.ndarray, called: np.ndarray) -> Iterator[str]:
        samples = calls["sample"].to_numpy(object)

        def some(mask: Any) -> str:
            return f"{counted(int(np.sum(mask)), 'sample')} ({listing(samples[mask], 5)})"

        if (far & called).any():
            yield f"Called although {_FAR}: {some(far)}."
        elif far.any():
            yield f"Not called, being {_FAR}: {some(far)}. Check them, or use --allow-shift."
        if (~called & ~far).any():
            yield f"Not called, having no value for the panel's genes: {some(~called & ~far)}."
        if (gaps := np.isnan(raw) & ~self.optional & called[:, None]).any():
            genes = listing(self.inputs[gaps.any(axis=0)], 5)
            yield f"Missing values of {genes} were filled from the training data in {some(gaps.any(axis=1))}."
        if "label" not in calls:
            return
        if (strange := (~calls["label"].isin([*self.classes, ""])).to_numpy()).any():
            yield (
                f"Left out of the metrics: {some(strange)} labelled {listing(calls['label'][strange].unique(), 5)}. "
                f"The panel's classes are {listing(self.classes)}."
            )
        if any(seen := [bool(own & self.trained_on) for own in cohort.marks(raw, self.optional, samples)]):
            yield f"The panel was trained on {some(np.array(seen))}, so metrics on them are optimistic."

    def __repr__(self) -> str:
        return f"Panel({self.about['method']}; trained on {self.about['dataset']})"

    def _repr_html_(self) -> str:
        lines = "<br>".join(map(html.escape, [*self.summary(), RESEARCH_ONLY]))
        return f"<p>{lines}</p>{self.genes.to_html(index=False, max_rows=20, border=0)}"
