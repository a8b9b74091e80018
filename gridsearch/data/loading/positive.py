"""Which of two classes is the positive one, going by their names."""

import re
from collections import Counter

import numpy as np

_DISEASE = r"tumou?r|cancer|\bcarcinoma|malignan|disease|\bcases?\b|\bpatients?\b|abnormal|infected|\baffected"
_EVENT = r"relaps|recurr|metasta|progress|deceased|\bdead\b|\bdied\b|\bdeath"
_NEGATED_TERM = re.compile(
    rf"\b(non|not|no|without|un|free of) ?(evidence of |distant |local )?({_DISEASE}|{_EVENT}|infected|affected)\w*|"
    rf"({_DISEASE}|{_EVENT})\w* ?(free|negative)\b"
)
_NEGATION = re.compile(r"\bnon|\bnot?\b|\bfree\b|\bwithout\b|(?<!triple )negative|\bneg\b|^(false|0|-1|n)$|-$")
# A name has the rank of the first pattern that fits it, and the class of the higher rank is positive.
_RANKS = (
    (-6, re.compile(r"(?<!ab)normal(?! like)|healthy|adjacent|\bpara ?(tumou?r|cancer)")),
    (-4, re.compile(r"control|benign|vehicle|untreated|\b(ctrl|mock|dmso|placebo|living|alive)\b|^(wt|wild ?type)$")),
    (6, re.compile(_EVENT)),
    (4, re.compile(rf"{_DISEASE}|positive|\bpos\b|^(yes|true|0?1|t)$|\+$")),
    (2, re.compile(r"omas?\b|leuka?emia|itis\b|triple negative")),
)
_ABBREVIATIONS = ({"m": "malignant", "b": "benign"}, {"r": "responder", "nr": "non responder"})
_CODE = re.compile(r"([01]) ?[:=] ?\D")  # as in cBioPortal's 1:DECEASED


def positive_class(y: np.ndarray) -> tuple[str, str]:
    """Of two classes, the one that a high score should stand for, and why."""
    counts = Counter(y.tolist())
    words = {name: _words(name) for name in counts}
    for meanings in _ABBREVIATIONS:
        if set(words.values()) == set(meanings):
            words = {name: meanings[text] for name, text in words.items()}
    ranks = {name: _rank(text) for name, text in words.items()}
    if len(set(ranks.values())) == 2 and set(counts) != {"1", "2"}:
        return max(ranks, key=ranks.__getitem__), "going by the names"
    rarer = min(sorted(counts, reverse=True), key=counts.__getitem__)
    return rarer, "the rarer" if len(set(counts.values())) == 2 else "the later in the alphabet"


def _words(name: str) -> str:
    if code := _CODE.match(name):
        return code[1]
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|(?<=[A-Z\d])(?=(pos|neg)$)", " ", name)
    return re.sub(r"(?<=\w)[-_. ]+(?=\w)", " ", spaced).casefold()


def _rank(text: str) -> int:
    """A negation costs one step: non-small cell lung cancer is below small cell lung cancer, and far above normal."""
    affirmed = _NEGATED_TERM.sub("", text)
    rank = next((rank for rank, pattern in _RANKS if pattern.search(affirmed)), 0)
    is_negated = affirmed != text or _NEGATION.search(text) is not None
    return rank - 1 if is_negated else rank
