"""Filling missing values from the training rows."""

from typing import Literal

import numpy as np

from gridsearch.data.preprocessing.base import Array, Map, Step


class Fill(Map):
    """Missing values become ``values``. So do all values of the ``unseen`` genes, of which nothing was learned."""

    name = "fill"
    values: Array
    unseen: Array

    def apply(self, X: np.ndarray) -> np.ndarray:
        gaps = np.isnan(X) | self.unseen
        return np.where(gaps, self.values, X) if gaps.any() else X

    def narrowed(self, columns: np.ndarray) -> Map:
        return Fill(values=self.values[columns], unseen=self.unseen[columns])


class Impute(Step):
    """Fill missing values with each gene's median or mean. Without this step, medians fill them at the end."""

    name = "impute"
    strategy: Literal["median", "mean"] = "median"

    def fit(self, X: np.ndarray, y: np.ndarray, seed: int) -> list[Map]:
        return [fill_from(X, self.strategy)]


def fill_from(X: np.ndarray, strategy: str = "median") -> Fill:
    present = len(X) - np.count_nonzero(np.isnan(X), axis=0)
    if strategy == "mean":
        lowest = np.fmin.reduce(X)  # counted from here, a constant gene stays exactly constant
        values = lowest + np.nansum(X - lowest, axis=0) / np.maximum(present, 1)
    else:
        ordered = X.T.copy()
        ordered.sort(axis=1)  # NaN goes last; many times faster than np.nanmedian
        genes = np.arange(len(ordered))
        values = (ordered[genes, (present - 1) // 2] + ordered[genes, present // 2]) / 2
    unseen = present == 0
    if unseen.any():  # a typical value and not 0, which a later log could not take
        values[unseen] = 1.0 if unseen.all() else np.median(values[~unseen])
    return Fill(values=values, unseen=unseen)
