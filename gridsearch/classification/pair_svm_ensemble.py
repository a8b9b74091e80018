"""An ensemble of linear SVMs on pairs of genes."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from gridsearch.classification._calls import class_pairs, from_ovo
from gridsearch.classification._scaling import rescale, standardised
from gridsearch.classification._svm import solve_linear
from gridsearch.classification._top_pairs import top_pairs
from gridsearch.classification.base import Calls, Classifier, Model, TrainingSet
from gridsearch.core.method import Count, Positive, Seed


class PairSVMEnsemble(Classifier):
    """After Tong et al. (2013): one linear SVM on each top-scoring pair of genes; a genetic search picks the voters.

    Pairs are found on unstandardised values, and each SVM sees its two genes standardised. Several classes go one
    against one.

    Parameters
    ----------
    n_pairs : int, default=50
        How many pairs get an SVM, or as many as the genes allow. They may share genes.
    C : float, default=1.0
        The SVMs' cost of a sample inside the margin.
    population : int, default=40
        Sets of voters in each generation.
    generations : int, default=30
        The most generations that the search runs.
    random_state : int, optional
        Seeds the search.
    """

    citation: ClassVar[str] = "Tong et al. 2013, Computers in Biology and Medicine"
    cost: ClassVar[float] = 5.0

    n_pairs: Count = 50
    C: Positive = 1.0
    population: Annotated[int, Field(ge=2)] = 40
    generations: Count = 30
    random_state: Seed = None

    @property
    def wants_scaling(self) -> bool:
        return False

    def learn(self, genes: TrainingSet) -> Model:
        random = np.random.default_rng(self.random_state)
        contests = [self._contest(genes.between(*two), random) for two in class_pairs(genes.n_classes)]
        return {"contests": contests, "n_classes": genes.n_classes}

    def decide(self, model: Model, X: np.ndarray) -> Calls:
        margins = [_votes(each, rescale(each["scaling"], X)).mean(axis=1) for each in model["contests"]]
        return from_ovo(np.array([margins]), model["n_classes"]).of(0)

    def _contest(self, genes: TrainingSet, random: np.random.Generator) -> Model:
        pairs = genes.shared(f"{self.n_pairs} top pairs", lambda: top_pairs(genes, self.n_pairs, disjoint=False))
        scaled, scaling = standardised(genes)
        solved = [solve_linear(TrainingSet(scaled.X.take(pair, axis=1), genes.y, 2), [self.C], None) for pair in pairs]
        weights, intercepts = (np.concatenate(parts)[:, 0] for parts in zip(*solved, strict=True))
        voters = {"pairs": pairs, "weights": weights, "intercepts": intercepts}
        kept = self._search(_votes(voters, scaled.X) * (2 * genes.y - 1)[:, None], random)
        return {name: values[kept] for name, values in voters.items()} | {"scaling": scaling}

    def _search(self, right: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """The voters with the fewest wrong or tied training calls, then the most of them. ``right`` holds ±1."""
        size, n_voters = self.population, right.shape[1]

        def fitness(teams: np.ndarray) -> np.ndarray:
            members = teams.sum(axis=1)
            return np.where(members > 0, (right @ teams.T > 0).sum(axis=0) * (n_voters + 1) + members, -1)

        teams = random.random((size, n_voters)) < 0.5
        teams[0] = True
        for _ in range(self.generations):
            fit = fitness(teams)
            if fit.max() == len(right) * (n_voters + 1) + n_voters:  # every voter, and no error
                break
            rivals = random.integers(size, size=(2, 2, size))
            parents = teams[np.where(fit[rivals[0]] >= fit[rivals[1]], *rivals)]
            children = np.where(random.random(teams.shape) < 0.5, *parents)
            children ^= random.random(teams.shape) < 1 / n_voters
            children[0] = teams[fit.argmax()]
            teams = children
        return teams[fitness(teams).argmax()]


def _votes(voters: Model, X: np.ndarray) -> np.ndarray:
    """Samples × voters: 1 for the second class, −1 for the first."""
    pairs, weights = voters["pairs"], voters["weights"]
    return np.sign(X[:, pairs[:, 0]] * weights[:, 0] + X[:, pairs[:, 1]] * weights[:, 1] + voters["intercepts"])
