"""The starter on simulated studies: its estimate on noise, and its panel's probabilities and cut-off on fresh samples.

    python -m benchmarks.starter_calibration [--datasets 100]

A slope is that of a logistic regression of 2,000 fresh labels on the log odds that the panel gives them; 1 is right.
"""

import argparse
import tempfile
import tomllib
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

import gridsearch
from benchmarks.common import header, row
from gridsearch.cli.starter import starter_experiment

N_GENES = 500
N_PLANTED = 20
N_FRESH = 2000
TARGET = {"target": {"sensitivity": 0.9}}
STUDIES = {  # samples, share of cases, shift of the planted genes
    "80 samples, clear signal": (80, 0.5, 0.7),
    "150 samples, weak signal": (150, 0.5, 0.45),
    "100 samples, 30% cases, strong signal": (100, 0.3, 0.8),
}


def draw(rng, n_samples, share, shift):
    is_case = rng.permutation(n_samples) < share * n_samples
    X = rng.normal(size=(n_samples, N_GENES))
    X[is_case, :N_PLANTED] += shift
    return pd.DataFrame(X).add_prefix("g").assign(label=np.where(is_case, "case", "control"))


def run_starter(table, folder):
    table.to_parquet(folder / "data.parquet")
    keys = tomllib.loads(starter_experiment(folder / "data.parquet", folder))
    keys["datasets"] = {"data": gridsearch.load_dataset(table)}
    return keys, gridsearch.run(keys, folder, threads=1, track=False, report=False)


def noise_trial(seed):
    with tempfile.TemporaryDirectory() as scratch:
        estimate = run_starter(draw(np.random.default_rng(seed), 100, 0.5, 0), Path(scratch))[1].estimate()
    return {"score": estimate.score, "covered": estimate.low <= 0.5 <= estimate.high, "beats": estimate.beats_chance}


def slope_of(predictions):
    log_odds = logit(predictions["probability"].to_numpy().clip(1e-9, 1 - 1e-9))
    if np.ptp(log_odds) == 0:  # the calibration found no signal
        return np.nan
    return LogisticRegression(C=1e6).fit(log_odds[:, None], predictions["label"] == "case").coef_[0, 0]


def signal_trial(study, seed):
    warnings.simplefilter("ignore", gridsearch.PanelWarning)
    n_samples, *design = STUDIES[study]
    rng = np.random.default_rng([seed, n_samples])
    figures = {}
    with tempfile.TemporaryDirectory() as scratch:
        keys, results = run_starter(draw(rng, n_samples, *design), Path(scratch))
        fresh = gridsearch.load_dataset(draw(rng, N_FRESH, *design), group=False, duplicates="distinct")
        for pick in ("ensemble", "best"):
            plain, targeted = (
                gridsearch.panel(keys | {"pick": pick} | target, scratch).predict(fresh, allow_shift=True)
                for target in ({}, TARGET)
            )
            figures[f"{pick} slope"] = slope_of(plain)
            figures[f"{pick} sensitivity"] = (targeted["predicted"] == "case")[targeted["label"] == "case"].mean()
            if pick == "ensemble":
                truth = (plain["predicted"] == plain["label"]).groupby(plain["label"]).mean().mean()
                figures["covered"] = results.estimate().low <= truth <= results.estimate().high
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", type=int, default=100)
    parser.add_argument("--noise-datasets", type=int, default=200)
    parser.add_argument("--processes", type=int)
    arguments = parser.parse_args()
    with ProcessPoolExecutor(arguments.processes) as pool:
        noise = pd.DataFrame(pool.map(noise_trial, range(arguments.noise_datasets)))
        header("Noise, 100 samples", "Mean estimate", "Its standard error", "Holds 0.5", "Beats chance")
        shares = (f"{noise[name].mean():.1%}" for name in ("covered", "beats"))
        row("ensemble, nested", f"{noise['score'].mean():.3f}", f"{noise['score'].sem():.3f}", *shares)
        header("Ensemble (best run)", "Median slope", "Mean sensitivity, target 0.9", "Interval holds the truth")
        for study in STUDIES:
            trials = pd.DataFrame(pool.map(partial(signal_trial, study), range(arguments.datasets)))
            medians, means = trials.median(), trials.mean()
            row(
                study,
                f"{medians['ensemble slope']:.2f} ({medians['best slope']:.2f})",
                f"{means['ensemble sensitivity']:.3f} ({means['best sensitivity']:.3f})",
                f"{means['covered']:.0%}",
            )


if __name__ == "__main__":
    main()
