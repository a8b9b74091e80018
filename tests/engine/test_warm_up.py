"""Compiling in a second process, on a new installation."""

import os
import runpy

import psutil

from gridsearch.classification import knn
from gridsearch.core.compiled import awaits_caching, kernel
from gridsearch.engine import warm_up
from gridsearch.metrics import auc
from gridsearch.selection import mrmr


def test_a_kernel_awaits_caching_until_it_is_compiled_and_after_an_upgrade(tmp_path):
    source = tmp_path / "doubling.py"
    source.write_text("def doubled(x):\n    return 2 * x\n")
    doubled = kernel(runpy.run_path(str(source), run_name=__name__)["doubled"])
    assert awaits_caching(doubled)
    doubled(1)
    assert not awaits_caching(doubled)
    os.utime(source, (0, source.stat().st_mtime + 1000))
    assert awaits_caching(doubled)


def test_the_common_kernels_are_reached():
    warm_up.compile_common_kernels()
    assert all(each.signatures for each in (warm_up.interior_point, knn._count_votes, mrmr._pick, auc._mean_area))


def test_the_second_process_needs_a_core_and_ends_with_the_block(monkeypatch):
    monkeypatch.setattr(warm_up, "awaits_caching", lambda compiled: True)
    before = set(psutil.Process().children())
    with warm_up.compiling_ahead(cores=1):
        assert set(psutil.Process().children()) <= before
    with warm_up.compiling_ahead(cores=2):
        (started,) = set(psutil.Process().children()) - before
    assert not started.is_running()
