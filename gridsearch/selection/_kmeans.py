"""Lloyd's k-means. Single-precision matrix products find the nearest centres, and near ties are redone exactly."""

import numpy as np

from gridsearch.core.compiled import inlined_kernel, kernel

_BLOCK = 256  # points per product, which then stays in the cache
_MEDIAN_POINTS = 100  # that suffice to find the middle
_UNDERFLOW = 1e-35  # of single precision
_CLOSER = 1 - 1e-11  # equal distances stay equal in any unit


class KMeans:
    """The rows of ``points``, laid out once for any number of clusterings."""

    def __init__(self, points: np.ndarray) -> None:
        # Rounding errors grow with the distance from the origin, so it goes where most points are.
        self.points = np.subtract(points, np.median(points[:: len(points) // _MEDIAN_POINTS + 1], axis=0), order="C")
        self.points /= max(self.points.max(), -self.points.min()) or 1.0  # within the range of single precision
        self._squares = np.einsum("ij,ij->i", self.points, self.points)
        padded = np.zeros((-(-len(points) // _BLOCK) * _BLOCK, points.shape[1]), np.float32)
        padded[: len(points)] = self.points
        self._blocks = padded.reshape(-1, _BLOCK, points.shape[1]).transpose(0, 2, 1).copy()

    def cluster(self, starts: np.ndarray, max_iterations: int) -> tuple[np.ndarray, float]:
        """Each row's cluster, beginning at the rows ``starts``, and the summed squared distances to the centres.

        An empty cluster keeps its centre.
        """
        centres = self.points[starts]
        clusters = np.full(len(self.points), -1, np.int64)
        sums = np.zeros_like(centres)
        sizes = np.zeros(len(starts), np.int64)
        products = np.empty((len(starts), _BLOCK), np.float32)
        for _ in range(max_iterations):
            rough = centres.astype(np.float32)
            halves = (np.square(centres).sum(axis=1) / 2).astype(np.float32)
            n_moved = _step(
                self.points, self._squares, self._blocks, centres, rough, halves, products, clusters, sums, sizes
            )
            if n_moved == 0:
                break
        return clusters, float(self._squares.sum() - sizes @ np.square(centres).sum(axis=1))


@kernel
def _step(  # noqa: C901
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
    n_axes = points.shape[1]
    precision = (n_axes + 4) * 2.0**-24  # bounds the relative error of a single-precision product
    # Half a squared distance, less half the point's square: to the nearest centre and to the runner-up.
    least = np.empty(_BLOCK, np.float32)
    second = np.empty(_BLOCK, np.float32)
    nearest = np.empty(_BLOCK, np.int32)
    n_moved = 0
    for block in range(len(blocks)):
        np.dot(rough, blocks[block], products)
        _two_nearest(products, halves, least, second, nearest)
        for i in range(min(_BLOCK, len(points) - block * _BLOCK)):
            point = block * _BLOCK + i
            cluster = np.int64(nearest[i])
            # No rounding error can lift the truly nearest centre above this.
            doubt = least[i] + precision * (10 * squares[point] + 8 * least[i]) + _UNDERFLOW
            if second[i] <= doubt:
                cluster = np.int64(_exactly_nearest(points[point], centres, halves, products[:, i], doubt))
            former = clusters[point]
            if cluster == former:
                continue
            clusters[point] = cluster
            n_moved += 1
            sizes[cluster] += 1
            for axis in range(n_axes):
                sums[cluster, axis] += points[point, axis]
            if former >= 0:
                sizes[former] -= 1
                for axis in range(n_axes):
                    sums[former, axis] -= points[point, axis]
    for centre in range(len(centres)):
        if sizes[centre]:
            for axis in range(n_axes):
                centres[centre, axis] = sums[centre, axis] / sizes[centre]
    return n_moved


@inlined_kernel
def _two_nearest(
    products: np.ndarray, halves: np.ndarray, least: np.ndarray, second: np.ndarray, nearest: np.ndarray
) -> None:
    """For each point of a block, the two least of ``halves − products``, and the centre that has the least."""
    for i in range(_BLOCK):
        least[i] = second[i] = np.inf
        nearest[i] = 0
    for centre in range(len(halves)):
        half = halves[centre]
        for i in range(_BLOCK):  # without branches, so that it runs in SIMD lanes
            value = half - products[centre, i]
            low = least[i]
            runner_up = second[i]
            loser = low if value < low else value
            nearest[i] += (centre - nearest[i]) * (value < low)
            least[i] = value if value < low else low
            second[i] = loser if loser < runner_up else runner_up


@kernel
def _exactly_nearest(
    point: np.ndarray, centres: np.ndarray, halves: np.ndarray, products: np.ndarray, doubt: float
) -> int:
    """The nearest in double precision of the centres that single precision cannot rule out."""
    nearest = 0
    shortest = np.inf
    for centre in range(len(centres)):
        if halves[centre] - products[centre] <= doubt:
            distance = 0.0
            for axis in range(len(point)):
                step = point[axis] - centres[centre, axis]
                distance += step * step
            if distance < shortest * _CLOSER:
                nearest = centre
                shortest = distance
    return nearest
