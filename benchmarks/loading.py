"""Loading against pandas.read_csv, side by side on one core, and its growth at ten times the size.

    python benchmarks/loading.py [FILE ...] [--quick]

Without files it writes tables of the shapes of Golub's data, a microarray series and TCGA counts. Our time covers
reading, labelling and the search for duplicates; that of pandas covers reading and the conversion to an array.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from threadpoolctl import threadpool_limits

from gridsearch.data.audit.checks import audit
from gridsearch.data.loading.pipeline import load
from gridsearch.data.source import DataSource


def write_table(path: Path, n_samples: int, n_genes: int, decimals: int) -> Path:
    rng = np.random.default_rng(0)
    levels = rng.normal(3, 2, n_genes)
    with path.open("w") as file:
        file.write("sample,label," + ",".join(f"gene{j}" for j in range(n_genes)) + "\n")
        for i in range(n_samples):
            cells = pa.array(np.round(rng.lognormal(levels), decimals)).cast(pa.string())
            row = pc.binary_join(pa.ListArray.from_arrays([0, n_genes], cells), ",")[0]
            file.write(f"s{i},{'ab'[i % 2]},{row}\n")
    return path


def best(action: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        action()
        times.append(time.process_time() - start)
    return min(times)


def compare(path: Path) -> None:
    def ours():
        return load(DataSource(expression=path), Path())

    def theirs():
        return pd.read_csv(path, index_col=[0, 1]).to_numpy(float)

    dataset = ours()
    np.testing.assert_allclose(dataset.X, theirs(), rtol=1e-12)
    repeats = 7 if dataset.X.size < 10**6 else 2
    own, other, audited = best(ours, repeats), best(theirs, repeats), best(lambda: audit(dataset), repeats)
    shape = "{:,} × {:,}".format(*dataset.X.shape)
    print(f"{path.name:18}{shape:>16}{own * 1e3:10.0f}{audited * 1e3:10.1f}{other * 1e3:11.0f}{other / own:8.1f}×")


def cost(path: Path, small: Path) -> tuple[float, float]:
    """Seconds and added peak memory in MB, in a process of its own that a small table has warmed up."""

    def peak() -> float:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)

    with threadpool_limits(1):
        load(DataSource(expression=small), Path())
        before = peak()
        return best(lambda: load(DataSource(expression=path), Path()), 1), peak() - before


def growth(folder: Path, n_samples: int, n_genes: int) -> None:
    print(f"\n{'samples × genes':>18}{'seconds':>10}{'peak MB':>10}{'ns/value':>10}{'bytes/value':>13}")
    small = write_table(folder / "small.csv", 10, 100, 0)
    for shape in (n_samples, n_genes), (10 * n_samples, n_genes), (n_samples, 10 * n_genes):
        path, size = write_table(folder / "large.csv", *shape, 0), shape[0] * shape[1]
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            seconds, memory = pool.submit(cost, path, small).result()
        name = "{:,} × {:,}".format(*shape)
        print(f"{name:>18}{seconds:10.2f}{memory:10.0f}{seconds / size * 1e9:10.0f}{memory * 2**20 / size:13.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="CSV files with the columns sample, label, then genes")
    parser.add_argument("--quick", action="store_true", help="a tenth of the samples in the largest tables")
    options = parser.parse_args()
    n_samples = 15 if options.quick else 149
    with tempfile.TemporaryDirectory() as name, threadpool_limits(1):
        folder = Path(name)
        if not options.files:
            growth(folder, n_samples, 60_483)  # first, since a child process starts from its parent's peak memory
        shapes = {"intensities": (72, 7129, 0), "fractions": (200, 22_283, 4), "counts": (n_samples, 60_483, 0)}
        print(f"\n{'file':18}{'samples × genes':>16}{'load ms':>10}{'audit ms':>10}{'pandas ms':>11}{'ratio':>9}")
        for path in options.files or (write_table(folder / f"{kind}.csv", *shape) for kind, shape in shapes.items()):
            compare(path)


if __name__ == "__main__":
    main()
