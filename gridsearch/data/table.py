"""What a reader returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from gridsearch.data.dataset import Finding


@dataclass(eq=False, repr=False)
class Table:
    """The contents of a file or a public set, before labels are chosen.

    Attributes
    ----------
    X : samples × genes, float64, NaN where missing.
    genes, samples : ids as object arrays of ``str``. They may still repeat.
    sheet : what the file says about samples, as text ("" where missing), one row per sample in the order of ``X``.
    annotations : what it says about genes (``symbol``, ``description``), one row per gene in the order of ``X``.
    findings : what reading noticed and did.
    defaults : keys of a dataset entry, such as ``label``, that the format or the public set suggests.

    The indexes of ``sheet`` and ``annotations`` are ignored, and either may be empty.
    """

    X: np.ndarray
    genes: np.ndarray
    samples: np.ndarray
    sheet: pd.DataFrame = field(default_factory=pd.DataFrame)
    annotations: pd.DataFrame = field(default_factory=pd.DataFrame)
    findings: list[Finding] = field(default_factory=list)
    defaults: dict[str, Any] = field(default_factory=dict)
