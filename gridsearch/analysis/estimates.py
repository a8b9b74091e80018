"""The score to publish: what the recommended run can be expected to score on new samples."""

from collections.abc import Iterator

import numpy as np

from gridsearch.analysis import intervals
from gridsearch.analysis.baseline import chance_level
from gridsearch.analysis.bbc_cv import Estimate, NoEstimate
from gridsearch.analysis.model_selection import select_per_resample
from gridsearch.analysis.per_split import split_scores
from gridsearch.analysis.resampling import bootstrap_counts
from gridsearch.analysis.sweep_results import SweepResults
from gridsearch.metrics.scoring import FIRST_RUN, Scoring

_MIN_RESAMPLES = 20
_MIN_GROUPS = 3


def estimate(results: SweepResults, run_ids: np.ndarray) -> Estimate:
    """Score the rule on samples that had no part in its pick.

    A test set or the outer folds of nested validation are such samples already. Otherwise this is bootstrap
    bias-corrected cross-validation (BBC-CV, Tsamardinos et al. 2018): pick on each resample, and score out of bag.
    """
    sweep = results.sweep
    metric = results.metric
    recommended = _checked_recommendation(results)
    held_out_run = recommended if sweep.is_locked else results.nested_run
    in_bag = bootstrap_counts(results.scoring, results.rule.seed)
    models = list(_models(results, held_out_run, in_bag))

    # A locked model is fixed, so the plain bootstrap has its variance. Cross-validation's is that out of bag.
    weights = in_bag if sweep.is_locked else in_bag == 0
    resampled = np.empty(in_bag.shape[1])
    for model, resamples in models:
        resampled[resamples] = model.score(metric, FIRST_RUN, weights[:, resamples])[0]
    resampled = resampled[~np.isnan(resampled)]
    n_repeats = len({sweep.splits.folds[fold].repeat for fold in results.folds})
    sizes = intervals.sample_sizes(results.scoring, n_repeats, cross_validated=not sweep.is_locked)
    if len(resampled) < _MIN_RESAMPLES or sizes.n_groups < _MIN_GROUPS:
        raise NoEstimate(f"'{sweep.validation}' tests too few samples of each class to resample them. Test more.")
    score = float(resampled.mean() if held_out_run is None else results.scoring_of(held_out_run).score(metric)[0])

    spans = [intervals.score_interval(metric, score, sizes)]
    if not metric.within_folds or len(results.folds) == 1:  # else a resample leaves next to no pairs within folds
        spans.append(intervals.percentile_interval(resampled))
    if sweep.scheme.tests_sites and not sweep.tests_single_groups:
        site_scores = split_scores(results, results.scoring_of(recommended))[0]
        spans.append(intervals.student_interval(score, site_scores))
    low, high = intervals.spanning(metric, score, spans)
    baseline = chance_level(results, metric, [(model, len(resamples)) for model, resamples in models])
    return Estimate(
        dataset=sweep.dataset,
        validation=sweep.validation,
        metric=results.rule.metric,
        score=score,
        low=low,
        high=high,
        naive=results.best_score(),
        baseline=baseline.score,
        run=str(run_ids[recommended]),
        method=_method(results),
        n_runs=len(results.candidates.runs),
        against_batch=baseline.kind == "batch",
    )


def _models(
    results: SweepResults, held_out_run: int | None, in_bag: np.ndarray
) -> Iterator[tuple[Scoring, np.ndarray]]:
    """The predictions that are scored, each with the resamples on which it is."""
    if held_out_run is not None:
        yield results.scoring_of(held_out_run), np.arange(in_bag.shape[1])
        return
    selected = select_per_resample(results.scoring, results.candidates, results.rule, in_bag)
    for run in np.unique(selected).tolist():
        yield results.scoring_of(run), np.flatnonzero(selected == run)


def _method(results: SweepResults) -> str:
    if results.sweep.is_locked:
        return "locked"
    return "corrected" if results.nested_run is None else "nested"


def _checked_recommendation(results: SweepResults) -> int:
    sweep = results.sweep
    name = sweep.validation
    if sweep.scheme.optimistic:
        raise NoEstimate(
            f"'{name}' chooses genes on all samples, so its scores are optimistic and no correction can repair them. "
            "For an estimate, add a scheme without select_on, such as kfold = {}."
        )
    if not len(results.candidates.runs):
        raise NoEstimate(f"No run under '{name}' has all its folds. Run the experiment, and see what failed.")
    if not results.can_pick:
        raise NoEstimate(
            f"'{name}' has no {results.metric.title}, which needs folds of both classes. "
            "Use fewer folds, or another metric."
        )
    recommended = results.recommended_run()
    if recommended is not None:
        return recommended
    if sweep.tuning is None:
        raise NoEstimate(
            f"'{name}' has too few training samples of each class to pick a run among them, and its test set must "
            "not pick. Use a grid of one run, or more training samples."
        )
    raise NoEstimate(
        f"'{name}' picks its run on the training samples alone, and that has given no finished run. "
        "Run the experiment, and see what failed."
    )
