"""Any two selectors in a row."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from gridsearch.core.errors import InputError
from gridsearch.core.method import Seed
from gridsearch.core.schema import located
from gridsearch.selection._chain import chained
from gridsearch.selection.base import GeneCount, Selector


class Cascade(Selector):
    """One selector keeps a pool of genes, and another chooses within it.

    Parameters
    ----------
    n_genes : int or "auto", default=10
        How many genes ``fit`` keeps. Past the pool, the list goes on in the order of ``first``.
    first, then : name, table, selector or scoring function, default="chi2" and "mrmr"
        The two stages.
    pool : int or "auto", default="auto"
        How many genes ``first`` keeps; ``"auto"`` is its own count.
    random_state : int, optional
        Seeds the stages that have no seed of their own.

    Notes
    -----
    ``pool`` must be a number where ``first`` has no count of its own. If ``first`` takes no count, the list ends with
    the pool.

    Examples
    --------
    >>> y = np.arange(40) % 2
    >>> X = np.random.default_rng(0).normal(size=(40, 50))
    >>> X[:, 7] += 5 * y
    >>> Cascade(n_genes=1, first="t_test", then="svm_rfe", pool=20).fit(X, y).genes_
    array([7])
    """

    first: Any = "chi2"
    then: Any = "mrmr"
    pool: GeneCount = "auto"
    random_state: Seed = None

    @property
    def has_own_count(self) -> bool:
        return self._stage("then").has_own_count

    @property
    def takes_count(self) -> bool:
        return self._stage("then").takes_count

    @property
    def needs_seed(self) -> bool:
        return super().needs_seed and any(stage.needs_seed for stage in self._stages())

    def checked(self) -> Self:
        twin = super().checked()
        twin.first, twin.then = (self._built(name) for name in ("first", "then"))
        if twin.pool == "auto" and not twin.first.has_own_count:
            raise InputError("The cascade's first selector has no count of its own: add one, as in pool = 200.")
        if twin.pool != "auto" and not twin.first.takes_count:
            raise InputError("The cascade's first selector decides how many genes it keeps: remove pool.")
        # On the instance, since both depend on the stages.
        twin.__dict__["cost"] = twin.first.cost + twin.then.cost
        twin.__dict__["citation"] = "; ".join(dict.fromkeys(filter(None, [twin.first.citation, twin.then.citation])))
        return twin

    def parameters(self) -> dict[str, Any]:
        return super().parameters() | {name: self._stage(name) for name in ("first", "then")}

    def select(self, X: np.ndarray, y: np.ndarray, counts: Sequence[Any]) -> list[np.ndarray]:
        first, then = self._stages()
        if self.random_state is not None:
            first = first.seeded(self.random_state)
            then = then.seeded(self.random_state)
        return chained(first, then, self.pool, X, y, counts)

    def _stages(self) -> tuple[Selector, Selector]:
        return self._stage("first"), self._stage("then")

    def _stage(self, name: str) -> Selector:
        stage = getattr(self, name)
        return stage if isinstance(stage, Selector) else self._built(name)

    def _built(self, name: str) -> Selector:
        with located(name):
            return Selector.build(getattr(self, name))
