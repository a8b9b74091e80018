"""Commands on a console that lacks most characters."""

import os
import subprocess

from tests.support import COMMAND, frame, planted


def on_cp1252(*arguments, cwd):
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([*COMMAND, *arguments], cwd=cwd, env=environment, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode("cp1252")


def test_the_catalogue(tmp_path):
    assert "linear_svm" in on_cp1252("methods", cwd=tmp_path)


def test_users_names(tmp_path):
    table = frame(*planted(20, 20)).replace({"class0": "腫", "class1": "Ж"})
    table.to_csv(tmp_path / "data.csv")
    keys = 'selectors = ["snr"]\nclassifiers = ["dlda"]\n[datasets.data]\nexpression = "data.csv"\n'
    (tmp_path / "a.toml").write_text(keys)
    assert r"\u0416 10" in on_cp1252("run", "a.toml", "--no-track", "--no-report", cwd=tmp_path)
