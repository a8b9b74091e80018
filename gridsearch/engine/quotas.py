"""The cores and memory that this process may use: the machine's, or less in a container or a SLURM job."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_MEBIBYTE = 2**20


def available_cores(root: Path = Path("/")) -> int:
    """A fraction of a core counts as one. ``root`` holds ``proc`` and ``sys``."""
    limits = [os.cpu_count(), _slurm("SLURM_CPUS_PER_TASK") or _slurm("SLURM_CPUS_ON_NODE")]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    for group in _control_groups(root, "cpu"):
        version_1 = _numbers(group / "cpu.cfs_quota_us") + _numbers(group / "cpu.cfs_period_us")
        match _numbers(group / "cpu.max") or version_1:
            case [quota, period] if period:
                limits.append(math.ceil(quota / period))
    return min(filter(None, limits), default=1)


def available_memory(root: Path = Path("/")) -> int:
    """In bytes. ``root`` holds ``proc`` and ``sys``."""
    job_mebibytes = _slurm("SLURM_MEM_PER_NODE") or _slurm("SLURM_MEM_PER_CPU") * _slurm("SLURM_CPUS_ON_NODE")
    limits = [psutil.virtual_memory().total, job_mebibytes * _MEBIBYTE]
    for group in _control_groups(root, "memory"):
        limits += _numbers(group / "memory.max") + _numbers(group / "memory.limit_in_bytes")
    return min(filter(None, limits))


def _control_groups(root: Path, controller: str) -> Iterator[Path]:
    """This process's cgroup and all above it. SLURM sets its limits higher up, which Dask's own probes do not read."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):  # version 2 names none
                group = Path(path.lstrip("/"))
                mount = root / "sys/fs/cgroup" / (controller if controllers else "")
                yield from (mount / folder for folder in (group, *group.parents))


def _numbers(file: Path) -> list[int]:
    """The numbers in a cgroup's file. "max" and -1, which mean no limit, are left out."""
    try:
        return [int(word) for word in file.read_text().split() if word.isdecimal()]
    except OSError:
        return []


def _slurm(variable: str) -> int:
    """0 where it sets no limit."""
    value = os.environ.get(variable, "")
    return int(value) if value.isdecimal() else 0
