"""A program that uses gridsearch finds its process as it left it."""

import subprocess
import sys

from tests.support import ROOT

PROGRAM = """
import contextlib, gc, logging, os, sys, warnings

# Importing these sets variables and warning filters, whoever does it.
import matplotlib, numpy, requests, scipy.sparse, scipy.special, sklearn

with contextlib.suppress(ImportError):
    import polars  # MLflow imports it where it is installed


def state():
    return {
        "environment": list(os.environ.items()),
        "path": list(sys.path),
        "warning filters": list(warnings.filters),
        "rcParams": list(dict.items(matplotlib.rcParams)),
        "garbage collector": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
        "numpy's errors": list(numpy.geterr().items()),
        "root logger": (logging.root.level, list(logging.root.handlers)),
    }


before = state()
import gridsearch
from tests.support import experiment

gridsearch.run(experiment(), sys.argv[1], threads=2, tracking_uri=f"sqlite:///{sys.argv[1]}/mlflow.db")
changes = {
    name: [item for item in after if item not in before[name]]
    for name, after in state().items()
    if after != before[name]
}
assert not changes, changes
"""


def test_a_run_with_report_and_tracking_leaves_the_process_as_found(tmp_path):
    done = subprocess.run([sys.executable, "-c", PROGRAM, tmp_path], cwd=ROOT, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert (tmp_path / "trial/report.html").exists()
    assert (tmp_path / "mlflow.db").exists()
