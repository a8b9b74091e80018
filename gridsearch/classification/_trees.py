"""The parameters that a tree and a forest share."""

from typing import Annotated, Literal

from pydantic import Field

from gridsearch.classification._sklearn import SklearnClassifier
from gridsearch.classification._weights import ClassWeight
from gridsearch.core.method import Count, Seed

# Strict, because 1 means one gene and 1.0 means all of them.
GenesPerSplit = (
    Annotated[int, Field(ge=1, strict=True)] | Annotated[float, Field(gt=0, le=1)] | Literal["sqrt", "log2"] | None
)


class Trees(SklearnClassifier):
    criterion: Literal["gini", "entropy", "log_loss"] = "gini"
    max_depth: Count | None = None
    min_samples_leaf: Count = 1
    min_weight_fraction_leaf: Annotated[float, Field(ge=0, le=0.5)] = 0.0
    max_features: GenesPerSplit = None
    class_weight: ClassWeight = None
    random_state: Seed = None
