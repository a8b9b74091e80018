"""An ensemble of linear SVMs on pairs of genes."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from gridsearch.classification._model import Model, check_fit, check_indices, check_shape, stored
from gridsearch.classification._predictions import class_pairs, from_ovo
from gridsearch.classification._scaling import Scaling
from gridsearch.classification._svm.solver import solve_linear
from gridsearch.classification._top_pairs import top_pairs
from gridsearch.classification.base import Calls, Classifier, TrainingSet
from gridsearch.core.method import Count, Positive, Seed


@dataclass(eq=False)
class Committee(Model):
    """The SVMs that vote between two classes."""

    pairs: np.ndarray = stored("pairs")  # voters × 2 columns
    weights: np.ndarray = stored("weights")  # voters × 2
    intercepts: np.ndarray = stored("intercepts")
    scaling: Scaling = stored("scaling", Scaling)

    def validate(self, n_genes: int, n_classes: int) -> None:
        n_voters = len(self.pairs)
        check_shape(self.pairs, n_voters, 2)
        check_indices(self.pairs, n_genes)
        check_shape(self.weights, n_voters, 2)
        check_shape(self.intercepts, n_voters)
        self.scaling.validate(n_genes, n_classes)

    def votes(self, X: np.ndarray) -> np.ndarray:
        """Samples × voters: 1 for the second class, −1 for the first."""
        scaled = self.scaling.apply(X)
        first = scaled[:, self.pairs[:, 0]] * self.weights[:, 0]
        second = scaled[:, self.pairs[:, 1]] * self.weights[:, 1]
        return np.sign(first + second + self.intercepts)


@dataclass(eq=False)
class PairSVMModel(Model):
    """One committee for each pair of classes."""

    committees: list[Committee] = stored("contests", Committee)
    n_classes: int = stored("n_classes")

    def validate(self, n_genes: int, n_classes: int) -> None:
        check_fit(self.n_classes == n_classes and len(self.committees) == len(class_pairs(n_classes)))
        for committee in self.committees:
            committee.validate(n_genes, n_classes)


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
    model_type = PairSVMModel

    n_pairs: Count = 50
    C: Positive = 1.0
    population: Annotated[int, Field(ge=2)] = 40
    generations: Count = 30
    random_state: Seed = None

    @property
    def wants_scaling(self) -> bool:
        return False

    def learn(self, training: TrainingSet) -> PairSVMModel:
        random = np.random.default_rng(self.random_state)
        committees = [
            self._learn_committee(training.between(first, second), random)
            for first, second in class_pairs(training.n_classes)
        ]
        return PairSVMModel(committees, training.n_classes)

    def decide(self, model: PairSVMModel, X: np.ndarray) -> Calls:
        margins = [committee.votes(X).mean(axis=1) for committee in model.committees]
        return from_ovo(np.array([margins]), model.n_classes).for_setting(0)

    def _learn_committee(self, training: TrainingSet, random: np.random.Generator) -> Committee:
        pairs = training.shared(f"{self.n_pairs} top pairs", lambda: top_pairs(training, self.n_pairs, disjoint=False))
        scaling = Scaling.from_training(training)
        scaled = scaling.apply(training.X)
        solved = [solve_linear(training.with_genes(scaled.take(pair, axis=1)), [self.C], None) for pair in pairs]
        weights, intercepts = (np.concatenate(parts)[:, 0] for parts in zip(*solved, strict=True))
        votes = Committee(pairs, weights, intercepts, scaling).votes(training.X)
        kept = self._search(votes * (2 * training.y - 1)[:, None], random)
        return Committee(pairs[kept], weights[kept], intercepts[kept], scaling)

    def _search(self, correct: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """The voters with the fewest wrong or tied predictions, then the most of them. ``correct`` holds ±1."""
        n_samples, n_voters = correct.shape
        perfect = n_samples * (n_voters + 1) + n_voters  # every voter, and no error

        def fitness(population: np.ndarray) -> np.ndarray:
            n_members = population.sum(axis=1)
            n_correct = (correct @ population.T > 0).sum(axis=0)
            return np.where(n_members > 0, n_correct * (n_voters + 1) + n_members, -1)

        population = random.random((self.population, n_voters)) < 0.5
        population[0] = True
        for _ in range(self.generations):
            scores = fitness(population)
            if scores.max() == perfect:
                break
            rivals = random.integers(self.population, size=(2, 2, self.population))
            parents = population[np.where(scores[rivals[0]] >= scores[rivals[1]], *rivals)]  # tournaments of two
            children = np.where(random.random(population.shape) < 0.5, *parents)  # uniform crossover
            children ^= random.random(population.shape) < 1 / n_voters  # mutation
            children[0] = population[scores.argmax()]  # the best survives
            population = children
        return population[fitness(population).argmax()]
