"""A frozen model, and its predictions for new samples."""

import html
import os
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gridsearch.analysis.samples import score_columns
from gridsearch.analysis.wording import SEES_TEST_BATCHES, estimate_name
from gridsearch.core.errors import InputError, listing
from gridsearch.core.text import counted
from gridsearch.data.dataset import Dataset
from gridsearch.data.preprocessing.base import UnsuitableValues
from gridsearch.data.source import as_list
from gridsearch.metrics import METRICS, metric_named
from gridsearch.metrics.scoring import PredictionTable, Scoring
from gridsearch.panels import cohort, file
from gridsearch.panels.contents import Contents
from gridsearch.panels.notices import FAR, RESEARCH_ONLY, PanelWarning, SampleStatus
from gridsearch.panels.shift import Shift

_NAMES_SHOWN = 5
_GENES_IN_NOTEBOOKS = 20


@dataclass(frozen=True, eq=False, repr=False)
class Panel(Contents):
    """A run refitted on all samples, ready to predict new ones.

    ``gridsearch.panel`` makes one, and ``gridsearch.load_panel`` reads one.

    Attributes
    ----------
    classes : ndarray of str
        The class names.
    positive : str or None
        The class that a high score stands for; None with three classes or more.
    estimate : Estimate or None
        The score to expect on new samples.
    no_estimate : str
        Why there is no estimate.
    about : dict
        The experiment, dataset, run and versions that the panel came from.

    Examples
    --------
    >>> import gridsearch
    >>> panel = gridsearch.load_panel("colon.json")  # doctest: +SKIP
    >>> predictions = panel.predict("cohort.tsv", samples="clinical.csv", label="diagnosis")  # doctest: +SKIP
    >>> panel.metrics(predictions)  # doctest: +SKIP
    """

    @property
    def genes(self) -> pd.DataFrame:
        """The chosen genes from rank 1 down, and the class that each is highest in."""
        ordered = self.member.features.sort_values("rank", ignore_index=True)
        return ordered[["rank", *ordered.columns.drop("rank")]]

    @property
    def needs(self) -> list[str]:
        """The gene ids that bear on a prediction: more than ``genes``, if preprocessing looks across genes."""
        return self.pipeline.genes[~self.pipeline.is_background].tolist()

    @property
    def inputs(self) -> list[str]:
        """All gene ids that the panel reads: those that it ``needs``, and background genes for the shift check."""
        return self.pipeline.genes.tolist()

    def save(self, path: str | os.PathLike[str]) -> list[str]:
        """Write the panel as a JSON file.

        Parameters
        ----------
        path : str or path
            The file to write. Only a panel is ever replaced.

        Returns
        -------
        list of str
            The types that loading it will ask to be trusted; empty for built-in methods.

        Raises
        ------
        InputError
            If another file is in the way, or only pickle could hold the model.
        """
        return file.write(Path(path), self.to_plain(), Panel.from_plain)

    @classmethod
    def load(cls, path: str | os.PathLike[str], trust: Iterable[Any] = ()) -> "Panel":
        """Read a panel file. Nothing that it names is imported or run unless it is trusted.

        Parameters
        ----------
        path : str or path
            A file that ``save`` wrote.
        trust : iterable of str or type, optional
            Types that the file may hold: classes, dotted names, or ``"methods.py:Name"``.

        Returns
        -------
        Panel

        Raises
        ------
        InputError
            If the file is no panel, is damaged, or holds types that are not trusted.
        """
        return file.read(Path(path), trust, cls.from_plain)

    def predict(self, data: Any, *, allow_shift: bool = False, **keys: Any) -> pd.DataFrame:
        """Predict the classes of new samples.

        Parameters
        ----------
        data : path, list of paths, DataFrame, Series, AnnData or Dataset
            Values as the training file had them, before any preprocessing.
        allow_shift : bool, default=False
            Predict samples in spite of a distribution shift.
        **keys
            Keys of a dataset entry that say how to read ``data``, such as ``samples`` and ``label``.

        Returns
        -------
        DataFrame
            One row for each sample: ``sample``, ``predicted`` and ``score`` (``score_<class>`` for three classes or
            more). ``label`` follows where the data has labels, and ``note`` where some sample needs one.

        Raises
        ------
        InputError
            If the data cannot be read, lacks genes that the panel needs, or is shifted as a whole.

        Warns
        -----
        PanelWarning
            If samples get no prediction, values are filled in, or the metrics would mislead.
        """
        new = cohort.read(data, self.pipeline.genes, keys, self.about.get("values"))
        cautions = [*cohort.left_out(new), *self._check_collapse(keys.get("collapse"), allow_shift)]
        raw, is_absent = cohort.gather(new, self.pipeline, self.about)
        is_empty = np.isnan(raw[:, self.pipeline.is_essential]).all(axis=1)
        if is_empty.all():
            raise InputError(f"The data has no value for the panel's genes ({listing(self.needs)}). Check the file.")
        values, is_filled = self._preprocess(raw, new.samples)

        shift = self._check_shift(values[~is_empty], is_filled[~is_empty], allow_shift)
        is_shifted = np.zeros(len(raw), bool)
        is_shifted[~is_empty] = shift.samples
        is_predicted = ~is_empty & (allow_shift | ~is_shifted)
        is_read = ~self.pipeline.is_background & ~is_absent
        status = SampleStatus(
            new.samples, self.pipeline.genes[is_read], np.isnan(raw[:, is_read]), is_empty, is_shifted, is_predicted
        )

        predictions = self._table(new, values, status)
        predictions.attrs["lacks_background"] = shift.lacks_background
        cautions += status.warnings()
        cautions += self._gene_warnings(is_absent, shift.is_doubtful and not allow_shift)
        cautions += self._label_warnings(predictions, raw, status)
        for text in cautions:
            warnings.warn(text, PanelWarning, stacklevel=2)
        return predictions

    def metrics(self, calls: pd.DataFrame) -> pd.Series:
        """Score predictions against their labels.

        Parameters
        ----------
        calls : DataFrame
            What ``predict`` gave for labelled data.

        Returns
        -------
        Series
            The leaderboard's metrics, on the samples with a prediction and one of the panel's classes.

        Raises
        ------
        InputError
            If there is no such sample.
        """
        scored = self.scored(calls)
        if scored.empty:
            raise InputError(f"No predicted sample is labelled {' or '.join(self.classes)}. Give `label` or `samples`.")
        classes = pd.Index(self.classes)
        y = classes.get_indexer(scored["label"])
        labels = classes.get_indexer(scored["predicted"]).astype(np.int16)
        if self.positive is None:
            positive = None
            scores = scored[[f"score_{name}" for name in self.classes]].to_numpy(float)
        else:
            positive = self.classes.tolist().index(self.positive)
            scores = scored["score"].to_numpy(float) * (1 if positive else -1)  # a table's scores stand for class 1
        rows = np.arange(len(y))
        table = PredictionTable(labels[None], scores[None], np.zeros(1, bool), rows, y, rows, len(classes), positive)
        scoring = Scoring(table, [rows], [0])
        return pd.Series(
            {
                name: scoring.score(metric_named(name))[0]
                for name in METRICS
                if metric_named(name).needs != "probabilities"
            }
        )

    def scored(self, calls: pd.DataFrame) -> pd.DataFrame:
        """Select the predictions that metrics count.

        Parameters
        ----------
        calls : DataFrame
            What ``predict`` gave.

        Returns
        -------
        DataFrame
            The rows with a prediction and one of the panel's classes as their label.
        """
        if "label" not in calls:
            return calls[:0]
        return calls[calls["label"].isin(self.classes) & calls["predicted"].notna()]

    def summary(self) -> list[str]:
        """Say what the panel is and what it can be expected to score.

        Returns
        -------
        list of str
            Lines of plain words.
        """
        about = self.about
        sizes = ", ".join(f"{name} {size}" for name, size in about["samples"].items())
        lines = [
            f"Panel of run {about['run']}: {about['method']}.",
            f"Trained on all {sum(about['samples'].values()):,} samples of {about['dataset']} ({sizes}).",
        ]
        if self.pipeline.preprocessing.sees_test_batches:
            lines.append(f"{SEES_TEST_BATCHES} Give `predict` one whole batch at a time.")
        if about.get("failed_runs"):
            lines.append(f"{counted(about['failed_runs'], 'run')} of the grid failed, and took no part in the pick.")
        if self.estimate is None:
            return [*lines, f"No corrected score. {self.no_estimate}"]
        return [*lines, f"{estimate_name(self.estimate)}: {self.estimate}."]

    def _check_collapse(self, given: str | None, allow_shift: bool) -> list[str]:
        """Probes that are combined in another way than in training give other values. Returns any warning."""
        trained = self.about["collapse"]
        if given is None or trained is None or given in as_list(trained):
            return []
        problem = f"The panel was trained on probes collapsed by their {trained}, and their {given} is another value."
        if not allow_shift:
            raise InputError(f"{problem} Use --collapse {trained}.")
        return [problem]

    def _preprocess(self, raw: np.ndarray, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        try:
            return self.pipeline.preprocess(raw, samples)
        except UnsuitableValues as error:
            raise InputError(
                f"The panel's preprocessing cannot take these values: {error.problem} "
                f"Give them as {self.about['dataset']} had them before any preprocessing."
            ) from None

    def _check_shift(self, values: np.ndarray, is_filled: np.ndarray, allow_shift: bool) -> Shift:
        shift = self.shift_check.run(values, is_filled, lambda X: self.member.predict(X).labels)
        if shift.samples.all() and not allow_shift:
            raise InputError(
                f"The data is {FAR} (a distribution shift), so its predictions would mislead: {shift.reason}. "
                f"If it is in other units, or only one of the two is logged, give the values as "
                f"{self.about['dataset']} had them before any preprocessing. If it comes from another laboratory or "
                "platform, train with the step ranks or align_batches. To predict regardless, use --allow-shift."
            )
        return shift

    def _table(self, new: Dataset, values: np.ndarray, status: SampleStatus) -> pd.DataFrame:
        rows = np.flatnonzero(status.is_predicted)
        labels, scores = self.member.predict(values[rows])
        columns = score_columns(scores, self.classes, self.positive, self.member.classifier.gives_probabilities)
        predicted = pd.DataFrame({"predicted": self.classes[labels], **columns}, index=rows)
        table = pd.DataFrame({"sample": new.samples}).join(predicted)
        if (new.y != "").any():
            table["label"] = cohort.in_panel_spelling(new.y, self.classes)
        notes = status.notes()
        if any(notes):
            table["note"] = notes
        return table

    def _gene_warnings(self, is_absent: np.ndarray, is_doubtful: bool) -> Iterator[str]:
        absent = self.pipeline.genes[is_absent & ~self.pipeline.is_background]
        if len(absent):
            yield (
                f"The data lacks {len(absent):,} of the {len(self.needs):,} genes that preprocessing reads "
                f"({listing(absent, _NAMES_SHOWN)}). The classifier uses none of those, so they were left out."
            )
        if is_doubtful:
            yield (
                "The data may be shifted by enough to change its predictions, and the check cannot tell, as most of "
                "the panel's background genes have no usable value. Give the whole file, if you have it."
            )

    def _label_warnings(self, predictions: pd.DataFrame, raw: np.ndarray, status: SampleStatus) -> Iterator[str]:
        if "label" not in predictions:
            return
        is_unknown = ~predictions["label"].isin([*self.classes, ""]).to_numpy()
        if is_unknown.any():
            names = listing(predictions["label"][is_unknown].unique(), _NAMES_SHOWN)
            yield (
                f"Left out of the metrics: {status.named(is_unknown)} labelled {names}. "
                f"The panel's classes are {listing(self.classes)}."
            )
        digests = self.pipeline.sample_digests(raw, status.samples)
        was_trained_on = np.array([not self.training_digests.isdisjoint(sample) for sample in digests])
        if was_trained_on.any():
            yield f"The panel was trained on {status.named(was_trained_on)}, so metrics on them are optimistic."

    def __repr__(self) -> str:
        return f"Panel({self.about['method']}; trained on {self.about['dataset']})"

    def _repr_html_(self) -> str:
        lines = "<br>".join(map(html.escape, [*self.summary(), RESEARCH_ONLY]))
        return f"<p>{lines}</p>{self.genes.to_html(index=False, max_rows=_GENES_IN_NOTEBOOKS, border=0)}"
