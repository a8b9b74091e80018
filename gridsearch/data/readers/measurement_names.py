"""What pipelines call the columns that they write for each sample, and which of them to use."""

from collections.abc import Sequence

import numpy as np

from gridsearch.core.errors import InputError, unknown
from gridsearch.core.text import listing
from gridsearch.data import column_names

_COUNTS = "num reads|(est|estimated|expected|raw|read) counts?|counts?|reads"
# Measurements of expression, the most usual first. TPM precedes counts, as it is right without a library-size step.
MEASUREMENTS = (
    "unstranded",
    "tpm",
    _COUNTS,
    "[fr]pkm|cpm|rpm|scaled estimate|normali[sz]ed counts?",
    "lfq intensity|max lfq intensity",
    "avg beta|beta( values?)?",
    "avg signal|g processed signal",
    "(reporter )?intensity( corrected)?|signal|values?|(protein )?expression|abundances?|quantity|i baq|ct|cq",
)
# Values that are used only when asked for.
ALTERNATIVES = (
    "stranded (first|second)|(tpm|fpkm|fpkm uq) unstranded|(un)?methylated( signal| intensity)?|signal [ab]|m values?|"
    "log2? (cpm|tpm|[fr]pkm)|z scores?"
)
# What is said about a measurement: its quality, its error, the length of its gene.
COMPANIONS = (
    "detection( (p val(ue)?|score))?|[pq] val(ue)?|(bead |array )?(std err(or)?|st dev|std dev)|s[ed]|error|variance|"
    "(avg )?n beads( [ab])?|n arrays|(min|max) signal|conf (lo|hi)|flags?|(abs )?call|quality|"
    "(eff |effective )?length|start|end|(sequence )?cov(erage)?|((razor )?unique )?peptides|ms ms count|"
    "chromosome|genomic coordinate|num exons|lab id|catalog number"
)
KNOWN = "|".join([*MEASUREMENTS, ALTERNATIVES, COMPANIONS])
EVERY_COLUMN = "all"  # as `values`, it says that each column is a sample


def are_known(names: Sequence[str]) -> np.ndarray:
    """Which of the names pipelines give to a sample's columns."""
    return column_names.named(names, KNOWN)


def counts_reads(name: str) -> bool:
    """Whether a measurement is a number of reads, which depends on the size of the library."""
    return bool(column_names.named([name], f"{_COUNTS}|unstranded|stranded (first|second)")[0])


def choose(names: Sequence[str], asked: str | None) -> str:
    """The measurement that is asked for, else the usual one, else the only one that is no companion."""
    if asked is not None:
        found = column_names.find(asked, names)
        if found is None:
            raise unknown("measurement in `values`:", asked, names)
        return found
    usual = column_names.first_named(names, *MEASUREMENTS)
    if usual is not None:
        return names[usual]
    others = np.flatnonzero(~column_names.named(names, COMPANIONS))
    if len(others) == 1:
        return names[others[0]]
    raise which_one(names)


def which_one(names: Sequence[str]) -> InputError:
    """The question for columns of which none is plainly the measurement."""
    return InputError(
        f"Each sample seems to have several columns: {listing(names)}. Name the one to use, as in "
        f'values = "{names[0]}" (--values), or set values = "{EVERY_COLUMN}" if every column is a sample.'
    )
