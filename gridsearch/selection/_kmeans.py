"""Lloyd's k-means, skipping the distances that the triangle inequality settles (Elkan 2003; Ding et al. 2015)."""

import numpy as np

from gridsearch.core.compiled import kernel, summing_kernel

_MOST_BOUNDS = 128  # per point; beyond that centres share bounds, so that memory does not grow with k
_CLOSER = 1 - 1e-11  # equal distances stay equal in any unit


def kmeans(points: np.ndarray, starts: np.ndarray, max_iterations: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's cluster, and the centres, beginning at the rows ``starts``. An empty cluster keeps its centre."""
    k, centres = len(starts), points[starts]
    clusters, upper = np.zeros(len(points), np.int64), np.full(len(points), np.inf)
    lower = np.zeros((len(points), min(k, _MOST_BOUNDS)))
    sums, sizes = np.zeros_like(centres), np.zeros(k, np.int64)
    sums[0], sizes[0] = points.sum(axis=0), len(points)
    _iterate(points, centres, clusters, upper, lower, sums, sizes, max_iterations)
    return clusters, centres


@summing_kernel
def _distance(points: np.ndarray, point: int, centres: np.ndarray, centre: int) -> float:
    total = 0.0
    for axis in range(points.shape[1]):
        step = points[np.uint64(point), axis] - centres[np.uint64(centre), axis]
        total += step * step
    return np.sqrt(total)


@kernel
def _iterate(
    points: np.ndarray,
    centres: np.ndarray,
    clusters: np.ndarray,
    upper: np.ndarray,
    lower: np.ndarray,
    sums: np.ndarray,
    sizes: np.ndarray,
    max_iterations: int,
) -> None:
    """``upper`` bounds a point's distance to its own centre, and ``lower`` that to the others of each group."""
    k, groups = len(centres), lower.shape[1]
    moves, group_moves = np.zeros(k, np.float64), np.zeros(groups, np.float64)
    for iteration in range(max_iterations):
        changed = iteration == 0
        for point in range(len(points)):
            own = former = clusters[point]
            reach = upper[point] + moves[own]
            doubts = 0
            for group in range(groups):
                lower[point, group] -= group_moves[group]
                doubts += lower[point, group] < reach
            if doubts:
                reach = _distance(points, point, centres, own)
                for group in range(groups):
                    if lower[point, group] >= reach:
                        continue
                    lower[point, group] = np.inf
                    centre = group
                    while centre < k:
                        if centre != own:
                            distance, beaten = _distance(points, point, centres, centre), group
                            if distance < reach * _CLOSER:
                                own, beaten, reach, distance = centre, own % groups, distance, reach
                            if distance < lower[point, beaten]:
                                lower[point, beaten] = distance
                        centre += groups
            upper[point] = reach
            if own != former:
                clusters[point], changed = own, True
                sizes[former] -= 1
                sizes[own] += 1
                for axis in range(points.shape[1]):
                    sums[former, axis] -= points[point, axis]
                    sums[own, axis] += points[point, axis]
        if not changed:
            return
        for centre in range(k):
            squares = 0.0
            for axis in range(points.shape[1] if sizes[centre] else 0):
                mean = sums[centre, axis] / sizes[centre]
                squares += (mean - centres[centre, axis]) ** 2
                centres[centre, axis] = mean
            moves[centre] = np.sqrt(squares)
            if centre < groups or moves[centre] > group_moves[centre % groups]:
                group_moves[centre % groups] = moves[centre]
