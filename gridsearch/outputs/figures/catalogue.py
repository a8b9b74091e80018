"""Every figure by name. Each is a function of a ``Summary`` that gives None where there is nothing to show."""

from collections.abc import Callable

from gridsearch.analysis import wording
from gridsearch.core.text import file_stems
from gridsearch.outputs.figures import batches, decisions, genes, predictions, samples, search, validation
from gridsearch.outputs.figures.figure import Figure
from gridsearch.outputs.summary import Summary

_OF_SAMPLES: dict[str, Callable[[Summary], Figure | None]] = {
    "pca": samples.pca,
    "pca_before_alignment": samples.pca_before_alignment,
    "pca_by_batch": samples.pca_by_batch,
}
_OF_RUNS: dict[str, Callable[[Summary], Figure | None]] = {
    "roc": predictions.roc,
    "confusion": predictions.confusion,
    "hard_samples": predictions.hard_samples,
    "calibration": decisions.calibration,
    "predictive_values": decisions.predictive_values,
    "decision_curve": decisions.decision_curve,
    "by_batch": batches.by_batch,
    "train_by_test": batches.train_by_test,
    "protocols": validation.protocols,
    "permutation": validation.permutation,
    "panel_sizes": validation.panel_sizes,
    "gene_frequency": genes.gene_frequency,
    "stability": genes.stability,
    "expression": genes.expression,
    "score_by_genes": search.score_by_genes,
    "score_by_C": search.score_by_c,
    "selector_by_classifier": search.selector_by_classifier,
    "genes_kept": search.genes_kept,
    "time": search.time,
}
_OF_TEST_SETS = ("roc", "confusion", "calibration", "by_batch", "pca_before_alignment", "pca_by_batch")
_NEVER_OPTIMISTIC = (*_OF_SAMPLES, "time", "stability", "train_by_test")


def figures_of(summary: Summary) -> dict[str, Figure]:
    """The figures of a dataset's primary scheme, and those of each further test set."""
    makers = _OF_SAMPLES | _OF_RUNS
    made = {name: makers[name](summary) for name in (_OF_SAMPLES if summary.run is None else makers)}
    for name, figure in made.items():
        if figure and summary.optimistic and name not in _NEVER_OPTIMISTIC:
            figure.warning = wording.OPTIMISTIC.capitalize()
    for suffix, test_set in suffixed_test_sets(summary).items():
        made |= {name + suffix: makers[name](test_set) for name in _OF_TEST_SETS}
    return {name: figure for name, figure in made.items() if figure and len(figure.table)}


def suffixed_test_sets(summary: Summary) -> dict[str, Summary]:
    """The further test sets that have an estimate, by the ending of their figures' names, as in ``roc_external``."""
    tested = [test_set for test_set in summary.test_sets if test_set.estimate]
    stems = file_stems(test_set.validation for test_set in tested)
    return {f"_{stems[test_set.validation]}": test_set for test_set in tested}
