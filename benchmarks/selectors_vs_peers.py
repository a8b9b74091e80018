"""Time the selectors beside other programs on one core, and check that both give the same result.

    pip install -e '.[benchmarks]'
    python benchmarks/selectors_vs_peers.py [--sets golub wide tall] [--methods mrmr chi2 relieff svm_rfe]

`wide` has ten times Golub's genes and `tall` ten times its samples. Chi-square needs a JDK and Weka (`--weka`);
skrebate is timed too where it is installed. Both sides are timed warm, and ours from the raw matrix to the gene list.
The exit status is 1 where results differ.
"""

import argparse
import importlib.util
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np
import pandas as pd
import psutil
from scipy.stats import zscore
from sklearn.feature_selection import RFE
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import gridsearch
from gridsearch.selection import MRMR, SVMRFE, Chi2, ReliefF
from gridsearch.selection.chi2 import chi_square
from gridsearch.selection.relieff import relief_weights

WEKA_TIMER = """
import java.io.*;
import weka.core.*;

public class Timer {
    public static void main(String[] arguments) throws Exception {
        DataInputStream in = new DataInputStream(new BufferedInputStream(System.in));
        int samples = (int) in.readDouble(), genes = (int) in.readDouble();
        FastVector attributes = new FastVector(), classes = new FastVector();
        for (int gene = 0; gene < genes; gene++) attributes.addElement(new Attribute("g" + gene));
        classes.addElement("0");
        classes.addElement("1");
        attributes.addElement(new Attribute("class", classes));
        Instances data = new Instances("data", attributes, samples);
        data.setClassIndex(genes);
        for (int sample = 0; sample < samples; sample++) {
            double[] values = new double[genes + 1];
            for (int column = 0; column <= genes; column++) values[column] = in.readDouble();
            data.add(new Instance(1, values));
        }
        var evaluator = new weka.attributeSelection.ChiSquaredAttributeEval();
        long best = Long.MAX_VALUE, end = System.nanoTime() + 5_000_000_000L;
        for (int round = 0; round < 3 || System.nanoTime() < end; round++) {
            long start = System.nanoTime();
            evaluator.buildEvaluator(data);
            best = Math.min(best, System.nanoTime() - start);
        }
        System.out.println(best / 1e9);
        for (int gene = 0; gene < genes; gene++) System.out.println(evaluator.evaluateAttribute(gene));
    }
}
"""


class Match(NamedTuple):
    method: str
    peer: str
    ours: float
    theirs: float
    equal: bool
    agreement: str


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    """The least processor time of the calls that fit in two seconds, and the result."""
    seconds: list[float] = []
    while sum(seconds) < 2 and len(seconds) < 30:
        start = time.process_time()
        result = call()
        seconds.append(time.process_time() - start)
    return min(seconds), result


def ours(selector: Any, X: np.ndarray, y: np.ndarray, count: int) -> tuple[float, list[int]]:
    selector.choose(X[:, :100].copy(), y, [2])  # compiles
    return timed(lambda: selector.choose(X, y, [count])[0].tolist())


def same_picks(picks: list[int], others: list[int]) -> tuple[bool, str]:
    return picks == others, f"{len(set(picks) & set(others))} of {len(picks)} genes shared"


def same_scores(scores: np.ndarray, others: np.ndarray, tolerance: float) -> tuple[bool, str]:
    gap = np.abs(scores - others).max() / np.abs(scores).max()
    return bool(gap <= tolerance), f"scores differ by {gap:.0e} of the top one"


def mrmr(X: np.ndarray, y: np.ndarray, options: argparse.Namespace) -> Iterator[Match | str]:
    from fast_select import mRMR
    from mrmr import mrmr_classif

    if 16 * X.shape[1] ** 2 > psutil.virtual_memory().available:
        yield "mrmr: both peers hold a genes × genes matrix, which does not fit in memory"
        return
    z = zscore(X, ddof=1)
    states = (z > 1).astype(np.int32) - (z < -1) + 1  # it takes coded values; coding is timed on our side only
    peer = mRMR(options.picks, backend="cpu")
    peer.fit(states[:, : 2 * options.picks], y)
    theirs, others = timed(lambda: peer.fit(states, y).top_features_.tolist())
    seconds, picks = ours(MRMR(), X, y, options.picks)
    yield Match("mrmr, mid", "fast-select", seconds, theirs, *same_picks(picks, others))

    table, labels = pd.DataFrame(X), pd.Series(y)
    theirs, others = timed(lambda: mrmr_classif(table, labels, options.picks, n_jobs=1, show_progress=False))
    seconds, picks = ours(MRMR(criterion="fcq"), X, y, options.picks)
    yield Match("mrmr, fcq", "mrmr-selection", seconds, theirs, *same_picks(picks, others))


def chi2(X: np.ndarray, y: np.ndarray, options: argparse.Namespace) -> Iterator[Match | str]:
    if not (options.weka.exists() and shutil.which("java")):
        yield f"chi2: needs java and {options.weka}"
        return
    with tempfile.TemporaryDirectory() as folder:
        (source := Path(folder, "Timer.java")).write_text(WEKA_TIMER)
        values = np.concatenate([X.shape, np.column_stack([X, y]).ravel()]).astype(">f8").tobytes()
        command = ["java", "-XX:+UseSerialGC", "-cp", str(options.weka), str(source)]
        printed = subprocess.run(command, input=values, stdout=subprocess.PIPE, check=True).stdout
    theirs, *scores = map(float, printed.split())
    seconds, _ = ours(Chi2(), X, y, options.picks)
    yield Match("chi2", "Weka", seconds, theirs, *same_scores(chi_square(X, y), np.array(scores), 1e-9))


def relieff(X: np.ndarray, y: np.ndarray, options: argparse.Namespace) -> Iterator[Match | str]:
    import fast_select

    peers = {"fast-select": fast_select.ReliefF(10, n_neighbors=10, backend="cpu", n_jobs=1)}
    if importlib.util.find_spec("skrebate"):
        peers["skrebate"] = importlib.import_module("skrebate").ReliefF(n_neighbors=10)
    seconds, _ = ours(ReliefF(), X, y, options.picks)
    for name, peer in peers.items():
        peer.fit(X[:, :20].copy(), y)
        theirs, scores = timed(lambda peer=peer: peer.fit(X, y).feature_importances_)
        # fast-select works in single precision, which can swap two neighbours that are almost equally near.
        yield Match("relieff", name, seconds, theirs, *same_scores(relief_weights(X, y, 10), scores, 1e-3))


def svm_rfe(X: np.ndarray, y: np.ndarray, options: argparse.Namespace) -> Iterator[Match | str]:
    step = (X.shape[1] - options.picks) // 20 + 1  # equal steps, the only schedule that both have
    peer = RFE(SVC(kernel="linear"), n_features_to_select=options.picks, step=step)
    theirs, others = timed(lambda: peer.fit(zscore(X, ddof=1), y).get_support(indices=True).tolist())
    seconds, picks = ours(SVMRFE(step=step), X, y, options.picks)
    equal, agreement = same_picks(sorted(picks), others)
    if not equal:
        # One gene that changes sides within the solver's tolerance alters every later round; RFE differs from itself
        # in this way under another `tol`. So each of our rounds is judged by SVC's weights on the same genes.
        overlap = worst_round(zscore(X, ddof=1), y, SVMRFE(step=step).choose(X, y, [X.shape[1]])[0], step)
        equal, agreement = overlap <= 1e-3, f"{agreement}; each round is SVC's to {overlap:.0e} of the top weight"
    yield Match("svm_rfe", "scikit-learn", seconds, theirs, equal, agreement)


def worst_round(X: np.ndarray, y: np.ndarray, ranking: np.ndarray, step: int) -> float:
    """The most by which a dropped gene outweighs a kept one, as a share of the round's top weight."""
    overlaps = [0.0]
    for size in range(len(ranking), step, -step):
        weights = np.abs(SVC(kernel="linear").fit(X[:, ranking[:size]], y).coef_[0])
        overlaps.append((weights[-step:].max() - weights[:-step].min()) / weights.max())
    return float(max(overlaps))


def enlarged(name: str, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Golub, or ten copies of it side by side or stacked, with noise of half of each gene's spread."""
    if name == "golub":
        return X, y
    copies = X + np.random.default_rng(0).normal(scale=X.std(axis=0) / 2, size=(10, *X.shape))
    return (np.hstack(copies), y) if name == "wide" else (np.vstack(copies), np.tile(y, 10))


def main() -> int:
    methods = {method.__name__: method for method in (mrmr, chi2, relieff, svm_rfe)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sets", nargs="+", choices=["golub", "wide", "tall"], default=["golub", "wide", "tall"])
    parser.add_argument("--methods", nargs="+", choices=methods, default=list(methods))
    parser.add_argument("--picks", type=int, default=50, help="genes to choose (default 50)")
    parser.add_argument("--weka", type=Path, default=Path("/usr/share/java/weka.jar"))
    options = parser.parse_args()

    golub, all_equal = gridsearch.load_dataset(use="golub"), True
    values, codes = np.array(golub.X, dtype=np.float64, order="C"), np.unique(golub.y, return_inverse=True)[1]
    numba.set_num_threads(1)
    print("| Data | Method | Peer | Ours, ms | Peer, ms | Ratio | Same result |\n|---|---|---|---|---|---|---|")
    with threadpool_limits(1):
        for name in options.sets:
            X, y = enlarged(name, values, codes)
            data = f"{name}, {len(X)} × {X.shape[1]:,}"
            for match in (match for method in options.methods for match in methods[method](X, y, options)):
                if isinstance(match, str):
                    print(f"Skipped on {name}: {match}", file=sys.stderr)
                    continue
                all_equal &= match.equal
                print(
                    f"| {data} | {match.method} | {match.peer} | {match.ours * 1e3:,.1f} | {match.theirs * 1e3:,.0f} "
                    f"| {match.theirs / match.ours:,.1f}× | {'yes' if match.equal else 'NO'}: {match.agreement} |",
                    flush=True,
                )
    return 0 if all_equal else 1


if __name__ == "__main__":
    sys.exit(main())
