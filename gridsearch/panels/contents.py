"""What a panel holds, and under which keys of its file. The keys never change with the names in the code."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gridsearch.analysis.bbc_cv import Estimate
from gridsearch.classification._model import check_fit, check_shape
from gridsearch.panels.inputs import Inputs
from gridsearch.panels.member import Member
from gridsearch.panels.notices import RESEARCH_ONLY
from gridsearch.panels.profile import Profile
from gridsearch.panels.reference import Reference
from gridsearch.panels.shift import ShiftCheck

_ESTIMATE_KEYS = {  # key in the file: field of Estimate. A key that older files lack needs a field with a default.
    "dataset": "dataset",
    "validation": "validation",
    "metric": "metric",
    "score": "score",
    "low": "low",
    "high": "high",
    "naive": "naive",
    "baseline": "baseline",
    "run": "run",
    "method": "method",
    "n_runs": "n_runs",
    "against_batch": "against_batch",
}


@dataclass(frozen=True, eq=False, repr=False)
class Contents:
    """Raw values pass through the ``pipeline`` to the ``member``, which predicts, and to the ``shift_check``."""

    about: dict[str, Any]
    classes: np.ndarray
    positive: str | None
    pipeline: Inputs
    member: Member
    shift_check: ShiftCheck
    training_digests: frozenset[str]
    estimate: Estimate | None = None
    no_estimate: str = ""

    def to_plain(self) -> dict[str, Any]:
        """The contents by their keys in the file."""
        return {
            "use": RESEARCH_ONLY,
            "about": self.about,
            "estimate": self.estimate and {key: getattr(self.estimate, name) for key, name in _ESTIMATE_KEYS.items()},
            "no_estimate": self.no_estimate,
            "classes": self.classes.tolist(),
            "positive": self.positive,
            **self.member.to_plain(),
            **self.pipeline.to_plain(),
            "profiles": [self.shift_check.features.to_plain(), self.shift_check.background.to_plain()],
            "reference": self.shift_check.reference.to_plain(),
            "trained_on": sorted(self.training_digests),
        }

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> Self:
        """The inverse of ``to_plain``. Raises ``ValueError`` or ``KeyError`` unless the parts fit each other."""
        classes = np.array(plain["classes"], object)
        check_fit(len(classes) >= 2)
        check_fit(plain["positive"] in classes if len(classes) == 2 else plain["positive"] is None)
        member = Member.from_plain(plain, len(classes))
        pipeline = Inputs.from_plain(plain)
        return cls(
            about=plain["about"],
            classes=classes,
            positive=plain["positive"],
            pipeline=pipeline,
            member=member,
            shift_check=_shift_check(plain, member, len(pipeline.sources)),
            training_digests=frozenset(plain["trained_on"]),
            estimate=_estimate(plain["estimate"]),
            no_estimate=plain["no_estimate"],
        )


def _estimate(plain: Mapping[str, Any] | None) -> Estimate | None:
    if plain is None:
        return None
    return Estimate(**{name: plain[key] for key, name in _ESTIMATE_KEYS.items() if key in plain})


def _shift_check(plain: Mapping[str, Any], member: Member, n_columns: int) -> ShiftCheck:
    features, background = map(Profile.from_plain, plain["profiles"])
    check_shape(features.means, len(member.features))
    check_shape(background.means, n_columns - len(member.features))
    if "reference" in plain:
        reference = Reference.from_plain(plain["reference"])
    else:
        reference = Reference.from_profiles(features, background, member.class_means * member.scales + member.centres)
    check_shape(reference.class_means, len(member.class_means), n_columns)
    return ShiftCheck(features, background, reference)
