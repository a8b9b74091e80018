"""The examples of CONTRIBUTING.md work as it says: each is one file, and at most one line elsewhere."""

import io
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from tests.support import ROOT, frame, planted

FILE = re.compile(r"^```python fragment\n# (gridsearch/\S+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
LINES = {
    "gridsearch/metrics/__init__.py": ('    "log_loss",\n', '    "log_loss",\n    "youden",\n'),
    "gridsearch/data/readers/__init__.py": ("TEXT_FORMATS = (", 'TEXT_FORMATS = ("split_json", '),
}
STUDY = """
import gridsearch

experiment = {
    "metric": "youden",
    "gene_counts": [5],
    "datasets": {"data": {"expression": "data.json", "preprocess": ["arcsinh"]}},
    "selectors": ["mean_gap"],
    "classifiers": ["nearest_mean"],
    "validation": ["odd_even"],
}
results = gridsearch.run(experiment, threads=1, track=False)
gridsearch.panel(results).save("panel.json")
assert len(gridsearch.predict("panel.json", "data.json")) == 60
print(results.leaderboard().to_csv())
"""


def test_the_six_examples_make_a_study(tmp_path):
    shutil.copytree(ROOT / "gridsearch", tmp_path / "gridsearch")  # with its compiled kernels
    files = FILE.findall((ROOT / "CONTRIBUTING.md").read_text(encoding="utf-8"))
    assert len(files) == 6
    for path, text in files:
        (tmp_path / path).write_text(text, encoding="utf-8")
    for path, (old, new) in LINES.items():
        file = tmp_path / path
        file.write_text(file.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    frame(*planted()).sort_values("label").to_json(tmp_path / "data.json", orient="split")

    done = subprocess.run([sys.executable, "-c", STUDY], cwd=tmp_path, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    run = pd.read_csv(io.StringIO(done.stdout)).iloc[0]
    assert run["youden"] == pytest.approx(2 * run["balanced_accuracy"] - 1)
    assert run["youden"] > 0.7
    assert "alternate groups" in (tmp_path / "results/experiment/report.html").read_text(encoding="utf-8")
