"""Lloyd's k-means. Single-precision matrix products find the nearest centres, and close calls are redone exactly."""

import numpy as np

from gridsearch.core.compiled import kernel

_BLOCK = 256  # points per product, which then stays in the cache
_CLOSER = 1 - 1e-11  # equal distances stay equal in any unit


class KMeans:
    """The rows of ``points``, laid out once for any number of clusterings."""

    def __init__(self, points: np.ndarray) -> None:
        # Rounding errors grow with the distance from the origin, so it goes where most points are.
        self.points = np.subtract(points, np.median(points[:: len(points) // 100 + 1], axis=0), order="C")
        self.points /= max(self.points.max(), -self.points.min()) or 1.0  # within the range of single precision
        self._squares = np.einsum("ij,ij->i", self.points, self.points)
        padded = np.zeros((-(-len(points) // _BLOCK) * _BLOCK, points.shape[1]), np.float32)
        padded[: len(points)] = self.points
        self._blocks = padded.reshape(-1, _BLOCK, points.shape[1]).transpose(0, 2, 1).copy()

    def cluster(self, starts: np.ndarray, max_iterations: int) -> tuple[np.ndarray, float]:
        """Each row's cluster, beginning at the rows ``starts``, and the summed squared distances to the centres.

        An empty cluster keeps its centre.
        """
        centres, clusters = self.points[starts], np.full(len(self.points), -1, np.int64)
        sums, sizes = np.zeros_like(centres), np.zeros(len(starts), np.int64)
        products = np.empty((len(starts), _BLOCK), np.float32)
        for _ in range(max_iterations):
            rough, halves = centres.astype(np.float32), (np.square(centres).sum(axis=1) / 2).astype(np.float32)
            if not _step(
                self.points, self._squares, self._blocks, centres, rough, halves, products, clusters, sums, sizes
            ):
                break
        return clusters, float(self._squares.sum() - sizes @ np.square(centres).sum(axis=1))


@kernel
def _step(
    points: np.ndarray,
    squares: np.ndarray,
    blocks: np.ndarray,
    centres: np.ndarray,
    rough: np.ndarray,
    halves: np.ndarray,
    products: np.ndarray,
    clusters: np.ndarray,
    sums: np.ndarray,
    sizes: np.ndarray,
) -> int:
    """Move points to their nearest centres, then centres to their means. Returns how many points moved."""
    moved, axes = 0, points.shape[1]
    precision = (axes + 4) * 2.0**-24
    # Half a squared distance, less the point's own half square: to the nearest centre and to the runner-up.
    least, second = np.empty(_BLOCK, np.float32), np.empty(_BLOCK, np.float32)
    nearest = np.empty(_BLOCK, np.int32)
    for block in range(len(blocks)):
        np.dot(rough, blocks[block], products)
        for place in range(_BLOCK):
            least[place], second[place], nearest[place] = np.inf, np.inf, 0
        for centre in range(len(centres)):
            half = halves[centre]
            for place in range(_BLOCK):
                value, low, runner_up = half - products[centre, place], least[place], second[place]
                loser = low if value < low else value
                nearest[place] += (centre - nearest[place]) * (value < low)
                least[place] = value if value < low else low
                second[place] = loser if loser < runner_up else runner_up
        for place in range(min(_BLOCK, len(points) - block * _BLOCK)):
            point, own = block * _BLOCK + place, np.int64(nearest[place])
            # No rounding error can lift the truly nearest centre above this.
            doubt = least[place] + precision * (10 * squares[point] + 8 * least[place]) + 1e-35
            if second[place] <= doubt:
                shortest = np.inf
                for centre in range(len(centres)):
                    if halves[centre] - products[centre, place] <= doubt:
                        distance = 0.0
                        for axis in range(axes):
                            step = points[point, axis] - centres[centre, axis]
                            distance += step * step
                        if distance < shortest * _CLOSER:
                            own, shortest = np.int64(centre), distance
            former = clusters[point]
            if own != former:
                clusters[point], moved = own, moved + 1
                sizes[own] += 1
                for axis in range(axes):
                    sums[own, axis] += points[point, axis]
                if former >= 0:
                    sizes[former] -= 1
                    for axis in range(axes):
                        sums[former, axis] -= points[point, axis]
    for centre in range(len(centres)):
        for axis in range(axes if sizes[centre] else 0):
            centres[centre, axis] = sums[centre, axis] / sizes[centre]
    return moved
