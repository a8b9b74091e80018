"""Words that clinical tables hold where a fact is missing."""

import re

from gridsearch.data import column_names

_PLACEHOLDER = re.compile(
    r"not ?(available|applicable|reported|evaluated|evaluable|assessed|known|specified|provided|recorded|collected|"
    r"determined|done|performed|tested|given|stated|allowed to collect)|unknown|unk|unavailable|unspecified|"
    r"unreported|undetermined|undefined|no (data|info(rmation)?)|(data|value) (missing|not available)|"
    r"missing (data|value)|pending|tbd|discrepancy|-{2,}|\.|\?+"
)


def is_placeholder(text: str) -> bool:
    """Whether a cell says only that its value is missing, as ``NA``, ``[Not Available]`` and GDC's ``'--`` do."""
    folded = text.casefold()
    bare = folded.replace("_", " ").strip("[]()<>'\" ")
    return folded in column_names.MISSING or bare in column_names.MISSING or bool(_PLACEHOLDER.fullmatch(bare))
