"""Gene selectors, one per file. Each is also a scikit-learn transformer, and is imported when it is first used."""

from typing import TYPE_CHECKING, Any

from gridsearch.core import lookup

if TYPE_CHECKING:
    from gridsearch.selection.base import MomentSelector as MomentSelector
    from gridsearch.selection.base import Selector as Selector
    from gridsearch.selection.cascade import Cascade as Cascade
    from gridsearch.selection.chi2 import Chi2 as Chi2
    from gridsearch.selection.chi2_mrmr import Chi2MRMR as Chi2MRMR
    from gridsearch.selection.f_test import FTest as FTest
    from gridsearch.selection.ga_knn import GAKNN as GAKNN
    from gridsearch.selection.gene_list import GeneList as GeneList
    from gridsearch.selection.kmeans_snr import KMeansSNR as KMeansSNR
    from gridsearch.selection.mfmw import MFMW as MFMW
    from gridsearch.selection.moderated_t import ModeratedT as ModeratedT
    from gridsearch.selection.mrmr import MRMR as MRMR
    from gridsearch.selection.pearson import Pearson as Pearson
    from gridsearch.selection.random import Random as Random
    from gridsearch.selection.relieff import ReliefF as ReliefF
    from gridsearch.selection.snr import SNR as SNR
    from gridsearch.selection.svm_rfe import SVMRFE as SVMRFE
    from gridsearch.selection.t_test import TTest as TTest
    from gridsearch.selection.variance import Variance as Variance
else:  # hidden from type checkers, so that they report a misspelt name

    def __getattr__(name: str) -> Any:
        return lookup.exported(__name__, name)

    def __dir__() -> list[str]:
        return lookup.exported_names(__name__)
