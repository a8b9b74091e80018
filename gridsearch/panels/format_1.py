"""Reading files of format 1, which hold one classifier and no calibration."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from gridsearch.classification._model import check_shape
from gridsearch.panels.branch import Branch
from gridsearch.panels.inputs import Inputs
from gridsearch.panels.member import Features, Member
from gridsearch.panels.profile import Profile
from gridsearch.panels.reference import Reference
from gridsearch.panels.shift import ShiftCheck


def genes(plain: Mapping[str, Any]) -> pd.DataFrame:
    """The file's genes from rank 1 down."""
    ordered = pd.DataFrame(plain["features"]).sort_values("rank", ignore_index=True)
    return ordered[["rank", *ordered.columns.drop("rank")]]


def branch(plain: Mapping[str, Any], n_classes: int) -> Branch:
    """The file's preprocessing and classifier. Raises ``ValueError`` or ``KeyError`` unless the parts fit."""
    n_features = len(plain["features"])
    centres = plain["centres"]
    scales = plain["scales"]
    scaled_means = plain["example"]["values"]
    check_shape(centres, n_features)
    check_shape(scales, n_features)
    check_shape(scaled_means, n_classes, n_features)
    example = Features(scaled_means * scales + centres, scaled_means)
    added_keys = {"columns": np.arange(n_features), "scaled": True, "example_scores": plain["example"]["scores"]}
    member = Member.from_plain({**plain, **added_keys}, example)

    inputs = Inputs.from_plain(plain, n_features)
    if "reference" in plain:
        shift_check = ShiftCheck.from_plain(plain)
    else:
        features, background = map(Profile.from_plain, plain["profiles"])
        shift_check = ShiftCheck(features, background, Reference.from_profiles(features, background, example.unscaled))
    shift_check.validate(n_classes, n_features, len(inputs.sources))
    return Branch(inputs, centres, scales, [member], None, shift_check)
