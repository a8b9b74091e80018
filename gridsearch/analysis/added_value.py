"""Do the genes add anything to the clinical covariates?"""

from dataclasses import dataclass

from gridsearch.analysis.differences import difference
from gridsearch.analysis.sweep_results import SweepResults
from gridsearch.core.errors import listing
from gridsearch.metrics import metric_named

_SMALL_GAIN = 0.02  # an interval that reaches above this leaves the question open


@dataclass(frozen=True)
class AddedValue:
    """What the genes add to the AUC of the covariates. ``str`` gives it in a sentence.

    Attributes
    ----------
    dataset, validation : str
        What was scored, and under which scheme.
    covariates : tuple of str
        Their names.
    gain, low, high : float
        ``both`` less ``covariates_only``, and its 95% interval.
    both, covariates_only, genes_only : float
        The AUC of each model, allowing for the pick.
    """

    dataset: str
    validation: str
    covariates: tuple[str, ...]
    gain: float
    low: float
    high: float
    both: float
    covariates_only: float
    genes_only: float

    @property
    def is_shown(self) -> bool:
        """Whether the whole interval lies above zero."""
        return self.low > 0

    def __str__(self) -> str:
        verdict = "add nothing to"
        if self.is_shown:
            verdict = "add to"
        elif self.high > _SMALL_GAIN:
            verdict = "are not shown to add anything to"
        return (
            f"The genes {verdict} the covariates ({listing(self.covariates, 6)}): AUC {self.both:.3f} with both and "
            f"{self.covariates_only:.3f} with the covariates alone, a gain of {self.gain:+.3f} (95% interval "
            f"{self.low:+.3f} to {self.high:+.3f}). The genes alone give {self.genes_only:.3f}."
        )


def added_value(both: SweepResults, clinical: SweepResults, names: tuple[str, ...], genes_only: float) -> AddedValue:
    """From the results with genes and covariates, and those with the covariates alone."""
    auc = difference(both, clinical, metric_named("auc"))
    return AddedValue(
        dataset=both.sweep.dataset,
        validation=both.sweep.validation,
        covariates=names,
        gain=auc.first - auc.second,
        low=auc.low,
        high=auc.high,
        both=auc.first,
        covariates_only=auc.second,
        genes_only=genes_only,
    )
