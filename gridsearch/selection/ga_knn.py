"""A genetic search for gene sets that suit nearest neighbours."""

from math import ceil
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from gridsearch.core.compiled import kernel
from gridsearch.core.method import Count, Fraction, Seed
from gridsearch.core.moments import class_moments, f_statistic, standardised
from gridsearch.selection._ranking import best_first, rounded
from gridsearch.selection.base import Selector

_MOST_MUTATIONS = 5
_LANES = 8  # rows are padded to whole SIMD registers
_FAR = 2**31 - 1


class GAKNN(Selector):
    """Evolves many small gene sets that put samples among their own class, and ranks genes by how often they occur.

    After Li et al. Genes that occur equally often are ordered by ANOVA's F.

    Parameters
    ----------
    n_genes : int, default=10
        How many genes ``fit`` keeps.
    set_size : int, default=10
        Genes in a set, but at most half of all.
    searches : int, default=300
        How many independent searches run. Each gives its fittest set.
    population : int, default=10
        Sets in a search, and children in a generation.
    generations : int, default=50
        A search ends after this many at the latest.
    k : int, default=3
        A sample is placed well if this many nearest neighbours all share its class.
    target : float, default=0.95
        A search ends once a set places this share of the samples well.
    random_state : int, optional
        Seeds the searches.
    """

    citation: ClassVar[str] = "after Li et al. 2001, Bioinformatics"
    cost: ClassVar[float] = 400.0

    set_size: Annotated[int, Field(ge=1, le=1000)] = 10
    searches: Count = 300
    population: Annotated[int, Field(ge=2, le=1000)] = 10
    generations: Annotated[int, Field(ge=1, le=10_000)] = 50
    k: Count = 3
    target: Fraction = 0.95
    random_state: Seed = None

    def rank(self, X: np.ndarray, y: np.ndarray, count: int) -> np.ndarray:
        occurrences = self.occurrences(X, y)
        return best_first(occurrences, count, then=rounded(f_statistic(class_moments(X, y))))

    def occurrences(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        """In how many searches' fittest sets each gene is."""
        n, n_all = X.shape
        size, width = min(self.set_size, max(n_all // 2, 1)), -(-n // _LANES) * _LANES
        # Whole numbers let a child's distances follow exactly from its parent's. Standardised, no squared
        # difference exceeds 2n, which sets how fine they can be.
        genes = np.zeros((n_all, width), np.int32)
        genes[:, :n] = np.rint(standardised(X).T * np.sqrt(_FAR / (4 * n * size)))
        barriers = np.zeros((n, width), np.int32)
        barriers[:, :n] = (y[:, None] == y) * _FAR
        needed = np.minimum(np.bincount(y)[y], self.k + 1)  # a sample is its own nearest neighbour
        enough = ceil(self.target * n - 1e-9)

        random, occurrences = np.random.default_rng(self.random_state), np.zeros(n_all)
        distances = np.empty((self.population + 1, n, width), np.int32)
        for _ in range(self.searches):
            sets = np.array([random.choice(n_all, size, replace=False) for _ in distances])
            draws = random.random((self.generations * self.population, 3 + 2 * _MOST_MUTATIONS))
            occurrences[sets[_evolve(genes, barriers, needed, enough, draws, sets, distances)]] += 1
        return occurrences


@kernel
def _evolve(
    genes: np.ndarray,
    barriers: np.ndarray,
    needed: np.ndarray,
    enough: int,
    draws: np.ndarray,
    sets: np.ndarray,
    distances: np.ndarray,
) -> int:
    """Breed one child for each row of ``draws``, and return the place of the fittest in ``sets``.

    Two sets meet: the fitter has a mutated child, which replaces the other unless it is less fit.
    """
    population, size = len(sets) - 1, sets.shape[1]
    n, width = barriers.shape
    fitness, places = np.zeros(len(sets), np.int64), np.empty(population, np.int64)
    scratch, best, child = np.empty((2, width), np.int32), 0, population
    for member in range(population):
        places[member] = member
        for row in range(n):
            for column in range(width):
                distances[member, row, column] = 0
            for gene in sets[member]:
                for column in range(width):
                    step = genes[gene, row] - genes[gene, column]
                    distances[member, row, column] += step * step
        fitness[member] = _placed_well(distances[member], barriers, needed, scratch)
        if fitness[member] > fitness[best]:
            best = member
    for draw in draws:
        if fitness[best] >= enough:
            break
        winner = int(draw[0] * population)
        loser = (winner + 1 + int(draw[1] * (population - 1))) % population
        if fitness[places[loser]] > fitness[places[winner]]:
            winner, loser = loser, winner
        source = places[winner]
        for slot in range(size):
            sets[child, slot] = sets[source, slot]
        for mutation in range(_MOST_MUTATIONS):
            if draw[2] * (1 << mutation) >= 1:  # each further one is half as likely
                break
            slot, new = int(draw[3 + 2 * mutation] * size), int(draw[4 + 2 * mutation] * len(genes))
            repeats = 0
            for gene in sets[child]:
                repeats += gene == new
            if repeats == 0:
                _exchange(distances[source], genes[sets[child, slot]], genes[new], distances[child], source == child)
                sets[child, slot], source = new, child
        if source == child:
            fitness[child] = _placed_well(distances[child], barriers, needed, scratch)
            if fitness[child] >= fitness[places[loser]]:
                if fitness[child] >= fitness[best]:
                    best = child
                places[loser], child = child, places[loser]
    return best


@kernel
def _exchange(before: np.ndarray, old: np.ndarray, new: np.ndarray, after: np.ndarray, in_place: bool) -> None:
    """Squared distances with the gene ``new`` instead of ``old``."""
    for row in range(len(after)):
        old_value, new_value = old[row], new[row]
        if in_place:  # a loop of its own: one that reads and writes overlapping arrays would not use SIMD
            for column in range(len(old)):
                gone, come = old_value - old[column], new_value - new[column]
                after[row, column] += come * come - gone * gone
        else:
            for column in range(len(old)):
                gone, come = old_value - old[column], new_value - new[column]
                after[row, column] = before[row, column] + come * come - gone * gone


@kernel
def _placed_well(distances: np.ndarray, barriers: np.ndarray, needed: np.ndarray, scratch: np.ndarray) -> int:
    """How many samples have the ``needed`` number of samples nearer than any of another class."""
    stranger, nearer = scratch[0], scratch[1]
    for column in range(len(stranger)):
        stranger[column], nearer[column] = _FAR, 0
    for row in range(len(distances)):
        for column in range(len(stranger)):
            stranger[column] = min(stranger[column], max(distances[row, column], barriers[row, column]))
    for row in range(len(distances)):
        for column in range(len(stranger)):
            nearer[column] += distances[row, column] < stranger[column]
    placed = 0
    for sample in range(len(needed)):
        placed += nearer[sample] >= needed[sample]
    return placed
