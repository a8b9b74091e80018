"""What the benchmarks share: timing, pinning to cores, and tables."""

import os
import subprocess
import sys
import time
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[1]
GRIDSEARCH = [sys.executable, "-m", "gridsearch"]


def use_cores(count):
    """Keep this process and its children on so many cores, with one BLAS thread each."""
    from threadpoolctl import threadpool_limits

    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:count])
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    threadpool_limits(1)


def timed(call, *arguments, **options):
    start = time.perf_counter()
    result = call(*arguments, **options)
    return time.perf_counter() - start, result


def measured(*command, status=0):
    """A command's seconds, its peak memory in bytes, and the peak of its largest child."""
    start, own, child = time.perf_counter(), 0, 0
    process = psutil.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL if status else None
    )
    while process.poll() is None:
        try:
            own = max(own, _peak(process.pid))
            child = max([child, *(_peak(one.pid) for one in process.children())])
            process.wait(0.01 if time.perf_counter() - start < 3 else 0.1)
        except (psutil.Error, OSError):
            continue
    assert process.returncode == status, f"{command} ended with {process.returncode}"
    return time.perf_counter() - start, own, child


def _peak(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next((1024 * int(line.split()[1]) for line in lines if line.startswith("VmHWM")), 0)


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*names):
    print()
    row(*names)
    print("|" + "---|" * len(names))


def times(ratio):
    return f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.1f}×" if ratio >= 1.5 else f"{ratio:.2f}×"
