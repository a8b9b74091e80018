"""The sources that the methods text cites."""

import re
from typing import NamedTuple

_AUTHORS_AND_YEAR = re.compile(r".*?\b(19|20|18)\d\d\b")

# By authors and year, as a method's ``citation`` starts. Sources without a confirmed DOI are cited without one.
DOIS = {
    "Ambroise and McLachlan 2002": "10.1073/pnas.102102699",
    "Breiman 2001": "10.1023/A:1010933404324",
    "Cortes and Vapnik 1995": "10.1007/BF00994018",
    "Cover and Hart 1967": "10.1109/TIT.1967.1053964",
    "Dudoit, Fridlyand and Speed 2002": "10.1198/016214502753479248",
    "Efron and Tibshirani 1997": "10.1080/01621459.1997.10474007",
    "Golub et al. 1999": "10.1126/science.286.5439.531",
    "Guyon et al. 2002": "10.1023/A:1012487302797",
    "Hornung et al. 2017": "10.1093/bioinformatics/btw650",
    "Johnson, Li and Rabinovic 2007": "10.1093/biostatistics/kxj037",
    "Kononenko 1994": "10.1007/3-540-57868-4_57",
    "Lee et al. 2013": "10.1007/s00521-012-0847-z",
    "Li et al. 2001": "10.1093/bioinformatics/17.12.1131",
    "Liu and Setiono 1995": "10.1109/TAI.1995.479783",
    "Nadeau and Bengio 2003": "10.1023/A:1024068626366",
    "Pearson 1895": "10.1098/rspl.1895.0041",
    "Peng, Long and Ding 2005": "10.1109/TPAMI.2005.159",
    "Rathore, Iftikhar and Hussain 2014": "10.1109/ICET.2014.7021014",
    "Smyth 2004": "10.2202/1544-6115.1027",
    "Specht 1990": "10.1016/0893-6080(90)90049-Q",
    "Tan et al. 2005": "10.1093/bioinformatics/bti631",
    "Tibshirani et al. 2002": "10.1073/pnas.082099299",
    "Tsamardinos et al. 2018": "10.1007/s10994-018-5714-4",
    "Vickers and Elkin 2006": "10.1177/0272989X06295361",
    "Welch 1947": "10.1093/biomet/34.1-2.28",
    "Zou and Hastie 2005": "10.1111/j.1467-9868.2005.00503.x",
}
_OF_STEPS_AND_SCHEMES = {
    "bootstrap": "Efron and Tibshirani 1997, Journal of the American Statistical Association",
    "combat": "Johnson, Li and Rabinovic 2007, Biostatistics; Hornung et al. 2017, Bioinformatics",
    "dudoit": "Dudoit, Fridlyand and Speed 2002, Journal of the American Statistical Association",
}


class Reference(NamedTuple):
    text: str
    doi: str


class References:
    """Collects what is cited."""

    def __init__(self) -> None:
        self._cited: dict[str, Reference] = {}

    def cite(self, citation: str) -> str:
        """Note sources of the form "Authors year, journal; …", and give their authors and years for the text."""
        in_text = []
        for source in filter(None, citation.split("; ")):
            match = _AUTHORS_AND_YEAR.match(source)
            in_text.append(match[0] if match else source)
            key = in_text[-1].removeprefix("after ")
            self._cited[key] = Reference(source.removeprefix("after "), DOIS.get(key, ""))
        return "; ".join(in_text)

    def cite_source_of(self, name: str) -> str:
        """The same for a preprocessing step or a scheme. Empty where it has no source."""
        return self.cite(_OF_STEPS_AND_SCHEMES.get(name, ""))

    @property
    def entries(self) -> list[Reference]:
        return sorted(self._cited.values())
