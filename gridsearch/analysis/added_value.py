"""Do the genes add anything to the clinical covariates?"""

from dataclasses import dataclass

import pandas as pd

from gridsearch.analysis.differences import difference
from gridsearch.analysis.estimate import Estimate
from gridsearch.analysis.sweep_results import SweepResults
from gridsearch.core.text import listing
from gridsearch.data.dataset import Dataset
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
    batch_may_explain : bool
        Whether the batch, which is no covariate, tells of the class, and the genes are not shown to tell more.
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
    batch_may_explain: bool = False

    @property
    def is_shown(self) -> bool:
        """Whether the whole interval lies above zero, and not because the genes give away the batch."""
        return self.low > 0 and not self.batch_may_explain

    def __str__(self) -> str:
        verdict = "add nothing to"
        if self.is_shown:
            verdict = "add to"
        elif self.high > _SMALL_GAIN:
            verdict = "are not shown to add anything to"
        caveat = " That is not shown to beat the batch alone." if self.batch_may_explain else ""
        return (
            f"The genes {verdict} the covariates ({listing(self.covariates, 6)}): AUC {self.both:.3f} with both and "
            f"{self.covariates_only:.3f} with the covariates alone, a gain of {self.gain:+.3f} (95% interval "
            f"{self.low:+.3f} to {self.high:+.3f}). The genes alone give {self.genes_only:.3f}.{caveat}"
        )


def added_value(both: SweepResults, clinical: SweepResults, data: Dataset, genes_only: Estimate) -> AddedValue:
    """From the results with genes and covariates on ``data``, and those with the covariates alone."""
    batch_does_as_well = genes_only.against_batch and not genes_only.beats_chance
    auc = difference(both, clinical, metric_named("auc"))
    return AddedValue(
        dataset=both.sweep.dataset,
        validation=both.sweep.validation,
        covariates=data.covariates,
        gain=auc.first - auc.second,
        low=auc.low,
        high=auc.high,
        both=auc.first,
        covariates_only=auc.second,
        genes_only=genes_only.score,
        batch_may_explain=batch_does_as_well and not _batch_is_covariate(data),
    )


def _batch_is_covariate(data: Dataset) -> bool:
    if data.batches is None:
        return False
    batches = pd.factorize(data.batches)[0]
    return any((pd.factorize(data.sheet[name])[0] == batches).all() for name in data.covariates)
