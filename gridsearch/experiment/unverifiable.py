"""Users' methods that cannot be fingerprinted. Their keys are drawn at random, so they are computed in every run."""

from collections.abc import Iterable, Iterator

from gridsearch.core.errors import InputError
from gridsearch.core.fingerprint import unverifiable_parts
from gridsearch.data.dataset import Finding
from gridsearch.experiment.sweep import Sweep


def findings(sweeps: Iterable[Sweep]) -> list[Finding]:
    """One warning for each such selector, classifier or preprocessing in these sweeps."""
    reasons = dict(pair for sweep in sweeps for pair in _reasons(sweep))
    return [
        Finding(
            "warning",
            f"The results of {name} are computed in every run and never reused, since an edit could go unnoticed: "
            f"{reason}. Pass what it needs as parameters or plain values.",
            "unverifiable_method",
        )
        for name, reason in reasons.items()
    ]


def check_reusable(sweeps: Iterable[Sweep]) -> None:
    """Raise ``InputError`` if some results of these sweeps exist only for the call that computed them."""
    for finding in findings(sweeps):
        raise InputError(
            f"{finding.text} Until then, `gridsearch run` writes the report and tracks the runs, and in Python "
            "gridsearch.panel(gridsearch.run(...)) makes a panel."
        )


def _reasons(sweep: Sweep) -> Iterator[tuple[str, str]]:
    settings = [*(selection.selector for selection in sweep.grid.selections), *sweep.grid.classifiers]
    identities = {setting.label: setting.method.identity() for setting in settings if setting.key != setting.seed_key}
    for preprocessed in sweep.preprocessings:
        identities[f"the preprocessing {preprocessed.name}"] = preprocessed.prepared.preprocessing.identity()
    for name, identity in identities.items():
        reasons = unverifiable_parts(identity)
        if reasons:
            yield name, "; ".join(reasons)
