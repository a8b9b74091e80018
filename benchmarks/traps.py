"""Does noise beat chance in an untidy study, and is planted signal still found in the same design?

    python -m benchmarks.traps [--seeds 50] [--kinds patients batches ...] [--processes 2]

The exit status is 1 if, in some design, noise beats chance in more than 8% of the datasets, or signal is found in
fewer than half.
"""

import argparse
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

import gridsearch
from benchmarks.common import header, row
from benchmarks.traps_designs import DESIGNS

SIGNAL = 1.5  # standard deviations, in each planted gene
MAX_FALSE = 0.08
MIN_FOUND = 0.5
GRID = {
    "gene_counts": [10, 100],
    "selectors": ["snr"],
    "classifiers": {"linear_svm": {"C": [0.01]}, "knn": {"k": [1, 5]}},
    "validation": {"kfold": {"folds": 5}},
}


def trial(kind: str, disguise: str, shift: float, seed: int) -> tuple[bool, float]:
    """Whether one dataset beats chance, and its score."""
    with tempfile.TemporaryDirectory() as folder:
        keys = DESIGNS[kind][disguise](np.random.default_rng([seed, shift > 0]), shift, Path(folder))
        experiment = GRID | {"name": "trap", "seed": seed} | keys
        results = gridsearch.run(experiment, Path(folder, "out"), threads=1, track=False, report=False, progress=False)
        estimate = results.estimate("data")
    return bool(estimate.beats_chance), estimate.score


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=50)
    parser.add_argument("--kinds", nargs="+", choices=DESIGNS, default=list(DESIGNS))
    parser.add_argument("--processes", type=int)
    arguments = parser.parse_args()
    header("Trap", "Disguise", "Noise beats chance", "Score on noise", "Signal found")
    shares = []
    with ProcessPoolExecutor(arguments.processes) as pool:
        for kind in arguments.kinds:
            for disguise in DESIGNS[kind]:
                noise = pool.map(partial(trial, kind, disguise, 0), range(arguments.seeds))
                signal = pool.map(partial(trial, kind, disguise, SIGNAL), range(arguments.seeds))
                false, score = np.mean(list(noise), axis=0)
                found = np.mean(list(signal), axis=0)[0]
                shares.append((false, found))
                row(kind, disguise, f"{false:.0%}", f"{score:.2f}", f"{found:.0%}")
    false, found = np.transpose(shares)
    row("all", "", f"{false.mean():.1%}", "", f"{found.mean():.1%}")
    return int(false.max() > MAX_FALSE or found.min() < MIN_FOUND)


if __name__ == "__main__":
    sys.exit(main())
