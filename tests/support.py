"""Data for tests: synthetic sets, and public files where a copy lies beside the project."""

import contextlib
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import gridsearch
from gridsearch.cli import commands

ROOT = Path(__file__).resolve().parents[1]
COMMAND = [sys.executable, "-m", "gridsearch"]


def public_file(name):
    path = ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"no copy of the public file {name} beside the project")
    return path


def planted(n_samples=60, n_genes=300, n_classes=2, n_planted=5, shift=2.0, seed=0):
    """Gaussian noise in which class c > 0 is shifted on its own block of n_planted genes, from column 0 on."""
    rng = np.random.default_rng(seed)
    y = np.arange(n_samples) % n_classes
    X = rng.normal(size=(n_samples, n_genes))
    for code in range(1, n_classes):
        X[y == code, (code - 1) * n_planted : code * n_planted] += shift
    return X, y


def frame(X, y, **columns):
    """A table as a user has it: sample ids as the index, a label, other columns, then genes."""
    table = pd.DataFrame(X, index=[f"s{i}" for i in range(len(X))], columns=[f"g{j}" for j in range(X.shape[1])])
    about = pd.DataFrame({"label": [f"class{code}" for code in y], **columns}, index=table.index)
    return pd.concat([about, table], axis=1).rename_axis("sample")


def cli(*arguments, cwd):
    """Run a command in this process. The result has exit_code, stdout and stderr; a traceback fails the test."""
    with contextlib.chdir(cwd):
        return CliRunner().invoke(commands, [str(argument) for argument in arguments], catch_exceptions=False)


def experiment(data=None, **keys):
    """The keys of a small experiment on planted data, with any of them replaced."""
    return {
        "name": "trial",
        "gene_counts": [3, 10],
        "datasets": {"data": frame(*planted()) if data is None else data},
        "selectors": {"snr": {}},
        "classifiers": {"linear_svm": {"C": [0.01, 1]}, "knn": {"k": [1, 3]}},
        "validation": {"kfold": {"folds": 5}},
    } | keys


def sweep(out, data=None, **keys):
    """Run `experiment(data, **keys)` on one thread, without report or tracking."""
    return gridsearch.run(experiment(data, **keys), out, threads=1, track=False, report=False)
