"""Formats that people bring and that no reader takes, each with the way to a table."""

import re
from typing import NamedTuple

from gridsearch.core.errors import InputError

_SIGNATURE_BYTES = 2048
_SAVE_AS_CSV = "Open it with the program that made it, and save the table as CSV."
_QUANTIFY = "Quantify genes first, as with Salmon or featureCounts, and give those files."
PSEUDOBULK = "Sum single cells to one profile for each sample, and save that as h5ad or CSV."


class _Format(NamedTuple):
    signature: bytes  # matches at the start of the file
    name: str
    remedy: str


_FORMATS = (
    _Format(
        rb"%%MatrixMarket",
        "a Matrix Market file, as 10x Genomics writes, which names neither genes nor samples",
        f"Read its folder with scanpy.read_10x_mtx, or the file with scipy.io.mmread. {PSEUDOBULK}",
    ),
    _Format(
        rb"<Header>\s+FileVersion,",
        "a NanoString RCC file, with the raw counts of one lane",
        "Collect the lanes into one table with nSolver or the RCC Collector, and give that table.",
    ),
    _Format(
        rb"\[CEL\]|@\0\0\0\x04\0\0\0|;\x01\0\0\0.{1,12}affymetrix",
        "an Affymetrix CEL file, with the raw intensities of one array",
        "Summarise the arrays, as with rma() of the R package oligo, and save the result with saveRDS().",
    ),
    _Format(
        rb"IDAT[\x01-\x03]\0",
        "an Illumina IDAT file, with the raw intensities of one array",
        "Export a table from GenomeStudio, or read the arrays with limma or minfi and save them with saveRDS().",
    ),
    _Format(
        rb"TYPE\t[^\n]*\nFEPARAMS\t",
        "an export of Agilent Feature Extraction, for one array",
        "Read the arrays with limma's read.maimages(), normalise them, and save the matrix with saveRDS().",
    ),
    _Format(
        rb"ATF[\t ]+1(\.0)?\s",
        "a GenePix export, for one array",
        "Read the arrays with limma's read.maimages(), normalise them, and save the matrix with saveRDS().",
    ),
    _Format(rb"BAM\x01|CRAM[\x02-\x04]|@HD\tVN:|@SQ\tSN:", "a file of aligned reads", _QUANTIFY),
    _Format(rb"@[^\n]*\n[ACGTN]+\r?\n\+", "a FASTQ file of reads", _QUANTIFY),
    _Format(rb"##fileformat=VCF", "a VCF file of variants", "Give a table with a number for each sample and gene."),
    _Format(rb".{257}ustar[\0 ]", "a tar archive", "Unpack it, and give the files inside."),
    _Format(rb"7z\xbc\xaf|Rar!\x1a", "a 7z or RAR archive", "Unpack it first."),
    _Format(rb"ARROW1\0|FEA1\0", "a Feather file", "Read it with pandas.read_feather, and save it as Parquet."),
    _Format(rb"\x93NUMPY", "a NumPy array, which names neither genes nor samples", "Save it from pandas as Parquet."),
    _Format(rb"\x80[\x02-\x05]", "a Python pickle, which could run code", "Save the table as Parquet or CSV."),
    _Format(rb"\$FL[23]@|<stata_dta>|.{84}SAS FILE", "a file of SPSS, Stata or SAS", _SAVE_AS_CSV),
    _Format(rb"%PDF-", "a PDF document", "Get the table as Excel or CSV."),
    _Format(
        rb"(?i:\s*<(!doctype html|html))",
        "a web page",
        "Download the file itself, rather than the page that links to it.",
    ),
    _Format(rb"\s*<\?xml", "an XML document", _SAVE_AS_CSV),
)


def check_supported(data: bytes) -> None:
    """Name the format of a file that is known not to be readable."""
    start = data[:_SIGNATURE_BYTES].removeprefix(b"\xef\xbb\xbf")
    for known in _FORMATS:
        if re.match(known.signature, start, re.DOTALL):
            raise InputError(f"This is {known.name}. {known.remedy}")
