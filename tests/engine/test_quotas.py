import os

import psutil
import pytest

import gridsearch
from gridsearch.engine.quotas import available_cores, available_memory
from tests.support import experiment

GIB = 2**30
JOB = "slurm/uid_1/job_7"


@pytest.fixture(autouse=True)
def large_machine(monkeypatch):
    memory = psutil.virtual_memory()._replace(total=512 * GIB)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(48), raising=False)
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize(
    ("membership", "files", "cores", "gibibytes"),
    [
        ("0::/", {"cpu.max": "max 100000", "memory.max": "max"}, 48, 512),
        ("0::/", {"cpu.max": "250000 100000", "memory.max": 4 * GIB}, 3, 4),
        ("0::/", {"cpu.max": "10000 100000"}, 1, 512),
        (
            f"0::/{JOB}/step_0",
            {f"{JOB}/cpu.max": "400000 100000", f"{JOB}/memory.max": 8 * GIB, f"{JOB}/step_0/memory.max": "max"},
            4,
            8,
        ),
        (
            "5:memory:/docker/abc\n4:cpu,cpuacct:/docker/abc\n0::/",  # a container sees its group as the root
            {"cpu/cpu.cfs_quota_us": 200000, "cpu/cpu.cfs_period_us": 100000, "memory/memory.limit_in_bytes": 2 * GIB},
            2,
            2,
        ),
        (
            f"5:memory:/{JOB}/step_0\n4:cpu,cpuacct:/",
            {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000, f"memory/{JOB}/memory.limit_in_bytes": GIB},
            48,
            1,
        ),
    ],
)
def test_control_groups_limit_cores_and_memory(tmp_path, membership, files, cores, gibibytes):
    files = {"proc/self/cgroup": membership} | {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert (available_cores(tmp_path), available_memory(tmp_path)) == (cores, gibibytes * GIB)


@pytest.mark.parametrize(
    ("variables", "cores", "gibibytes"),
    [
        ({}, 48, 512),
        ({"CPUS_PER_TASK": 4, "CPUS_ON_NODE": 8, "MEM_PER_CPU": 1024}, 4, 8),
        ({"CPUS_ON_NODE": 6, "MEM_PER_NODE": 2048}, 6, 2),
        ({"CPUS_ON_NODE": 64, "MEM_PER_NODE": 0}, 48, 512),  # --mem=0 asks for all
    ],
)
def test_a_slurm_job_limits_them_without_control_groups(tmp_path, monkeypatch, variables, cores, gibibytes):
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    assert (available_cores(tmp_path), available_memory(tmp_path)) == (cores, gibibytes * GIB)


def test_the_forecast_follows_the_quota(tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert gridsearch.check(experiment(), tmp_path).cores == 1
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "100")
    with pytest.raises(gridsearch.InputError, match="has 105 MB"):
        gridsearch.check(experiment(), tmp_path)
