"""The forms that the names of columns take: ids, gene symbols, or the words in which people name variables."""

import re
from collections import Counter
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gridsearch.data.probing import thinned

_SAMPLED_NAMES = 200
_MIN_IDS = 10
_COMMON_AFFIX = 0.02  # share of the names
_MIN_WITH_AFFIX = 3


class Form(IntEnum):
    """How a name is built."""

    ID = 0  # ENSG00000141510, 1007_s_at, g12
    SYMBOL = 1  # TP53, HLA-A, C1orf112
    PHRASE = 2  # tumor_fraction, t.dmfs, OS_MONTHS, stromalScore
    WORD = 3  # purity, clin7, and the fly's nanos and alphaTub84B
    CAPITALISED = 4  # Gleason, and the mouse's Actb
    SHORT = 5  # psa, and the fly's run
    ABBREVIATION = 6  # ki67, and the zebrafish's tp53
    NUMBERED_SYMBOL = 7  # the mouse's Trp53, and the rat's Perp_predicted
    OTHER = 8  # hsa-miR-21, dnaA, pT


_GENERIC = "(?i:[a-z]?|gene|probe|feat|feature|var|variable|att|attr|attribute|transcript|protein)"
# The first pattern that fits the whole name decides.
_PATTERNS = {
    Form.ID: rf".*\d{{4}}.*|{_GENERIC}[ _.-]?\d+(_\d+)?|\d+(_[a-z])?_[as]t",
    Form.SYMBOL: r"[A-Z\d][A-Z\d.@/|;,-]*(orf\d.*)?(_\d+)?|.*///.*",
    Form.CAPITALISED: r"[A-Z][a-z]+",
    Form.NUMBERED_SYMBOL: r"[A-Z][a-z]+\d[a-z\d]*|[A-Z][a-z\d]+_(predicted|mapped)",
    Form.SHORT: r"[a-z]{1,3}",
    Form.ABBREVIATION: r"[a-z]{2,3}\d[a-z\d]*",
    Form.WORD: r"[a-z]{4,}(\d[A-Za-z\d]*|[A-Z][a-z]{0,3}([A-Z\d][A-Za-z\d]*)?)?",
    Form.PHRASE: (
        r"[a-z]+([ _.]+[a-z]+)+\d*|"  # t.os
        r"([^-]*[ _.(])?[a-z]{4,}[^-]*|[^-]*[A-Z][a-z]{4,}[^-]*|.*[ %].*|[a-z]{4,}(-[a-z]{3,})+.*|"  # has a word
        r"[A-Za-z][A-Za-z\d]*(_[A-Za-z\d]+)*_[a-z]{3,}|[A-Z][a-z]{3}_[A-Za-z]+|"  # TP53_mut, Node_Pos
        r"([A-Z]+[ _])*[A-Z]{4,}([ _][A-Z]+)*"  # AJCC_T
    ),
}
_AFFIXES = re.compile(r"^[A-Za-z]{3,}"), re.compile(r"[_.-][A-Za-z]+$")


def forms_of(names: np.ndarray) -> np.ndarray:
    """The ``Form`` of each name."""
    forms = np.full(len(names), Form.OTHER)
    texts = pa.array(names, pa.string())
    remaining = np.arange(len(names))
    for form, pattern in _PATTERNS.items():
        fits = _fits(texts, pattern)
        forms[remaining[fits]] = form
        remaining = remaining[~fits]
        if not len(remaining):
            break
        texts = texts.filter(~fits)
    if np.count_nonzero(forms == Form.ID) < _MIN_IDS:
        forms[_in_numbered_series(names)] = Form.ID
    return forms


def share_an_affix(names: np.ndarray, genes: np.ndarray) -> np.ndarray:
    """Which names begin or end as many of the genes do, like ``hum_alu_at`` among Affymetrix probes."""
    sampled = thinned(genes, _SAMPLED_NAMES)
    counts = Counter(affix for gene in sampled for affix in _affixes(gene))
    fewest = max(_MIN_WITH_AFFIX, _COMMON_AFFIX * len(sampled))
    return np.array([any(counts[affix] >= fewest for affix in _affixes(name)) for name in names], bool)


def are_varied(names: np.ndarray) -> bool:
    """Whether the names mostly differ in more than their numbers."""
    sampled = thinned(names, _SAMPLED_NAMES)
    return len({re.sub(r"\d+", "", name) for name in sampled}) > len(sampled) / 2


def are_from_the_fly(names: np.ndarray) -> bool:
    """Whether the names include Drosophila's CG numbers, so that plain words may be gene symbols."""
    return bool(_fits(pa.array(thinned(names, _SAMPLED_NAMES), pa.string()), r"(CG|CR|FBgn)\d+").mean() > _COMMON_AFFIX)


def _fits(texts: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(texts, f"^(?:{pattern})$").to_numpy(zero_copy_only=False)


def _affixes(name: str) -> list[str]:
    return [found[0] for pattern in _AFFIXES if (found := pattern.search(name))]


def _in_numbered_series(names: np.ndarray) -> np.ndarray:
    """Which names are of a series such as ``spot1``, ``spot2``, …, if one makes up most of them."""
    stems = [name.rstrip("0123456789") for name in thinned(names, _SAMPLED_NAMES)]
    stem, count = Counter(stems).most_common(1)[0]
    if count <= len(stems) / 2:
        return np.zeros(len(names), bool)
    return np.array([name.rstrip("0123456789") == stem for name in names], bool)
