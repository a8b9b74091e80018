"""Installed outside the checkout, the package runs with no network."""

import os
import subprocess
import sys
import sysconfig
import tomllib
import zipfile
from pathlib import Path

import pytest

from tests.support import ROOT


def test_a_wheel_holds_every_file_of_the_package(tmp_path):
    from hatchling.builders.wheel import WheelBuilder

    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if name.startswith("gridsearch/")}
    files = [path for path in (ROOT / "gridsearch").rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    assert packed == {path.relative_to(ROOT).as_posix() for path in files}
    assert {"gridsearch/py.typed", "gridsearch/__init__.pyi", "gridsearch/outputs/report/templates/page.html"} < packed


def test_the_citation_has_the_version_of_the_package():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")


@pytest.mark.system
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_init_then_run(source, tmp_path):
    def run(*command, **options):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    pip = [sys.executable, "-m", "pip"]
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", ROOT)
    run(sys.executable, "-m", "venv", "--without-pip", "env")
    python = tmp_path / "env/bin/python"
    package = next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+{ROOT.as_uri()}"
    run(*pip, "--python", python, "install", "--no-deps", package)
    # The dependencies are borrowed from this environment. Its editable link to the checkout is not.
    own = Path(run(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip())
    (own / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    assert run(python, "-c", "import gridsearch; print(gridsearch.__file__)").startswith(str(own))

    offline = ["unshare", "--net"] if os.geteuid() == 0 else []
    run(*offline, "env/bin/gridsearch", "init")
    outputs = [] if source == "wheel" else ["--no-track"]
    assert "Nested score" in run(*offline, "env/bin/gridsearch", "run", "experiment.toml", *outputs)
    assert len(list(tmp_path.glob("results/*/report.html"))) == 1
