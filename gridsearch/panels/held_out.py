"""A threshold and a calibration for a panel whose own the sweep's predictions cannot give."""

from collections.abc import Mapping, Sequence

import numpy as np

from gridsearch.analysis.combination import Combination
from gridsearch.analysis.model_selection import SelectionRule, combined
from gridsearch.core.errors import InputError
from gridsearch.experiment.runs import Run
from gridsearch.metrics.calibration import Calibration
from gridsearch.metrics.scoring import PredictionTable, Scoring
from gridsearch.panels.training import Training
from gridsearch.validation.auxiliary import InnerFolds
from gridsearch.validation.splits import Fold


def cross_validated(
    trainings: Mapping[int, Training], runs: Sequence[Run], rule: SelectionRule
) -> tuple[Combination | None, Calibration]:
    """Combine and calibrate runs on folds of their training data. Raises ``InputError`` if that is too small."""
    data = trainings[runs[0].preprocessing].data
    n_classes = len(data.classes)
    drawn = InnerFolds(rows=np.arange(len(data.y))).split(data, rule.seed)
    folds = [fold for fold in drawn if len(np.unique(data.codes[fold.train])) == n_classes]
    if not folds:
        raise InputError("No fold has every class among its training samples.")
    scores = np.concatenate([_scores(trainings, runs, fold) for fold in folds], axis=1)
    rows = np.concatenate([fold.test for fold in folds])
    table = PredictionTable(
        labels=np.zeros(scores.shape[:2], np.int16),  # only scores are combined and calibrated
        scores=scores,
        gives_shares=np.array([run.classifier.method.gives_probabilities for run in runs]),
        rows=rows,
        y=data.codes,
        groups=data.group_codes,
        n_classes=n_classes,
        positive=None if data.positive is None else data.classes.tolist().index(data.positive),
    )
    scoring = Scoring(table, [np.arange(len(rows))], [0])
    pick = combined(scoring, np.arange(len(runs)), rule)
    return pick.combination, pick.scored_like(scoring).calibration()


def _scores(trainings: Mapping[int, Training], runs: Sequence[Run], fold: Fold) -> np.ndarray:
    """Runs × the fold's test rows."""
    by_preprocessing = {
        number: iter(training.held_out_scores(fold, [run for run in runs if run.preprocessing == number]))
        for number, training in trainings.items()
    }
    return np.array([next(by_preprocessing[run.preprocessing]) for run in runs], float)
