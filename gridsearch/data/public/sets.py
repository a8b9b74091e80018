"""What the named sets are and where their files lie. Every address names a commit, so its content is fixed."""

from typing import NamedTuple

GITHUB = "https://raw.githubusercontent.com"


class File(NamedTuple):
    """A file at ``path`` under ``GITHUB``."""

    path: str
    sha256: str

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def url(self) -> str:
        return f"{GITHUB}/{self.path}"


class PublicSet(NamedTuple):
    """A named set. ``shape`` is samples × genes, ``classes`` has their sizes, and ``values`` says their scale."""

    name: str
    shape: tuple[int, int]
    classes: dict[str, int]
    study: str
    about: str
    values: str
    positive: str | None = None
    group: str | None = None
    files: tuple[File, ...] = ()

    @property
    def bundled(self) -> bool:
        return not self.files


_LEUKEMIA = "jhcui18/Leukemia_classifier/c1adb976376075b2c5e38407e0f58529e7be8924"
_COLON = (
    "AmalDamodarMukund/Colon-Cancer-Analysis-and-Prediction-from-Genetic-Expression-Data/"
    "6793215fd9feb87f8bdcf2ce5366de6f4fbf0afc"
)
_MICROARRAY = "ramhiser/datamicroarray/a95f6f68ed3debf48ee54f198435fa12aa655b16/data"
_GOLUB_TRAIN = File(
    f"{_LEUKEMIA}/data_set_ALL_AML_train.csv", "d82f928c573de78e56b0a6c42393a14d08148927060fac4178b40023ff0b0752"
)

_ALL = [
    PublicSet(
        "alon",
        (62, 2000),
        {"tumour": 40, "normal": 22},
        "Alon 1999",
        "colon, 40 patients",
        "raw",
        positive="tumour",
        group="patient",
    ),
    PublicSet(
        "golub_train",
        (38, 5000),
        {"ALL": 27, "AML": 11},
        "Golub 1999",
        "leukemia, the training samples",
        "raw, floored at 20",
        positive="AML",
    ),
    PublicSet(
        "golub",
        (72, 7129),
        {"ALL": 47, "AML": 25},
        "Golub 1999",
        "leukemia, with the original split",
        "raw, with negatives",
        positive="AML",
        files=(
            _GOLUB_TRAIN,
            File(
                f"{_LEUKEMIA}/data_set_ALL_AML_independent.csv",
                "7b3a9868d371ea1b5182f7c0242c920a52ddea5cb232fd387cfc2563f3dadce0",
            ),
            File(f"{_LEUKEMIA}/actual.csv", "af291eced4116e257af0b73043e83b55d9b42f0d815440a4c5bc72424d2f44e1"),
        ),
    ),
    PublicSet(
        "notterman",
        (36, 7457),
        {"tumour": 18, "normal": 18},
        "Notterman 2001",
        "colon, 18 patients",
        "raw, with negatives",
        positive="tumour",
        group="patient",
        files=(
            File(
                f"{_COLON}/CarcinomaNormaldatasetCancerResearch.csv",
                "c62e3ea520a69ceb78ab9ff37a7bc79dbc23bf8f906d634e302fdabba71f2546",
            ),
        ),
    ),
    PublicSet(
        "shipp",
        (77, 7129),
        {"DLBCL": 58, "FL": 19},
        "Shipp 2002",
        "lymphoma",
        "raw, with negatives",
        positive="FL",
        files=(
            File(f"{_MICROARRAY}/shipp.RData", "2f7b5fcb6dd874a67f7b463a5fc17d7e6b2ba69bd30277f8ec953b6b0b681e65"),
            _GOLUB_TRAIN,  # the same chip, in the same order: it lends the probe ids
        ),
    ),
    PublicSet(
        "singh",
        (102, 12600),
        {"Tumor": 52, "Normal": 50},
        "Singh 2002",
        "prostate",
        "raw, with negatives",
        positive="Tumor",
        files=(File(f"{_MICROARRAY}/singh.RData", "5197cdae41c6e25b9a59cfda23fd9434c25b7406ed1942c5ca074e140e5c2cff"),),
    ),
    PublicSet(
        "gordon",
        (181, 12533),
        {"adenocarcinoma": 150, "mesothelioma": 31},
        "Gordon 2002",
        "lung",
        "raw, with negatives",
        positive="mesothelioma",
        files=(
            File(f"{_MICROARRAY}/gordon.RData", "09173f9c7b7d30bbbeca08b945755a03ad7601f4560bb185d47e3e441fc096f3"),
        ),
    ),
    PublicSet(
        "west",
        (49, 7129),
        {"negative": 25, "positive": 24},
        "West 2001",
        "breast, lymph node status",
        "transformed",
        positive="positive",
        files=(File(f"{_MICROARRAY}/west.RData", "2fad08fcf9f481f03235f33146046193f3e7eaf08887badc4b28542890d3e3bd"),),
    ),
    PublicSet(
        "khan",
        (63, 2308),
        {"EWS": 23, "RMS": 20, "NB": 12, "BL": 8},
        "Khan 2001",
        "childhood tumours, the training samples",
        "log ratios",
        files=(File(f"{_MICROARRAY}/khan.RData", "06ecda9812126eb72e1a254b07b90aa8eea4cef9639d8511082c1e15bfdee802"),),
    ),
    PublicSet(
        "gravier",
        (168, 2905),
        {"good": 111, "poor": 57},
        "Gravier 2010",
        "breast, prognosis from copy number",
        "log ratios",
        positive="poor",
        files=(
            File(f"{_MICROARRAY}/gravier.RData", "6e84756200a8cc3032d18c7d60a60cf79b4236d5e19ac51413d15faf434d68ee"),
        ),
    ),
    PublicSet(
        "sorlie",
        (85, 456),
        {"1": 14, "2": 11, "3": 13, "4": 15, "5": 32},
        "Sørlie 2001",
        "breast, five numbered subtypes",
        "log ratios",
        files=(
            File(f"{_MICROARRAY}/sorlie.RData", "bdba4227e67866862c6055528e9520fd7d082e07abf1f97215f3227d80c93ef4"),
        ),
    ),
    PublicSet(
        "chowdary",
        (104, 22283),
        {"breast": 62, "colon": 42},
        "Chowdary 2006",
        "breast and colon, 52 pairs",
        "raw",
        positive="colon",
        group="pair",
        files=(
            File(f"{_MICROARRAY}/chowdary.RData", "2613b06506074469d1aec9e8fbe313fa65aa75ba6720ad925c5edbc2f690d983"),
        ),
    ),
    PublicSet(
        "nakayama",
        (105, 22283),
        {
            "malignant fibrous histiocytoma": 21,
            "myxoid liposarcoma": 19,
            "synovial sarcoma": 16,
            "dedifferentiated liposarcoma": 15,
            "myxofibrosarcoma": 15,
            "leiomyosarcoma": 6,
            "fibrosarcoma": 4,
            "lipoma": 3,
            "malignant peripheral nerve sheath tumor": 3,
            "well-differentiated liposarcoma": 3,
        },
        "Nakayama 2007",
        "soft tissue tumours",
        "raw",
        files=(
            File(f"{_MICROARRAY}/nakayama.RData", "f2fc92aeb9c1d31d73096299f95f5ceba4a99598eb04cc5b46d0fad2d4a7477b"),
        ),
    ),
]
SETS = {entry.name: entry for entry in _ALL}
