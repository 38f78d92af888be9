"""The gamma, beta and Dirichlet chains, which collapse as towers."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from deephier._checks import POSITIVE
from deephier._schedules import Schedule, ScheduleLike
from deephier.chains._base import RootedChain
from deephier.draws import _gamma
from deephier.tower import Tower
from deephier.tower._arguments import as_masses, as_share, as_tower, with_complement


class _Concentrated(RootedChain):
    _concentration: Schedule

    def _begin(self, root: Tower, concentration: ScheduleLike) -> None:
        schedule = Schedule("concentration", concentration, POSITIVE)
        self._remember(_root=root, _concentration=schedule)


class _OnSimplex(_Concentrated):
    def step(self, parents: Tower, k: int, rng: np.random.Generator) -> Tower:
        return _gamma.dirichlet(parents, rng, math.log(self._concentration(k)))

    def _sums_to_one(self) -> bool:
        return True


@dataclass(frozen=True)
class GammaChain(_Concentrated):
    """The chain x' ~ Gamma(c·x, rate c): a hierarchical gamma process on fixed atoms.

    Parameters
    ----------
    start : array_like or Tower
        At least 0. An array gives independent atoms.
    concentration : float, sequence or function of the step k = 0, 1, …
        Positive.

    Examples
    --------
    >>> x = GammaChain(start=1.0, concentration=1.0).sample(depth=50, size=1000, rng=0)
    >>> x.shape, bool(np.all(x > 0)), bool(x[:, -1].median().height() > 40)
    ((1000, 51), True, True)
    """

    start: Any
    concentration: ScheduleLike

    def __post_init__(self) -> None:
        self._begin(as_tower("start", self.start), self.concentration)

    def step(self, parents: Tower, k: int, rng: np.random.Generator) -> Tower:
        log_concentration = math.log(self._concentration(k))
        return _gamma.gamma(parents, rng, log_concentration, log_concentration)


@dataclass(frozen=True)
class BetaChain(_OnSimplex):
    """The chain θ' ~ Beta(c·θ, c·(1 - θ)). The last axis of a sample is (θ, 1 - θ).

    Parameters
    ----------
    start : array_like or Tower
        In [0, 1]. An array gives independent atoms, as in a hierarchical beta process.
    concentration : float, sequence or function of the step k = 0, 1, …
        Positive.

    Examples
    --------
    >>> BetaChain(start=[0.1, 0.5, 0.9], concentration=lambda k: 1 + k).sample(10, rng=0).shape
    (11, 3, 2)
    """

    start: Any
    concentration: ScheduleLike

    def __post_init__(self) -> None:
        self._begin(with_complement(as_share("start", self.start)), self.concentration)


@dataclass(frozen=True)
class DirichletChain(_OnSimplex):
    """The chain θ' ~ Dirichlet(c·θ): a hierarchical Dirichlet process on a partition.

    Parameters
    ----------
    start : array_like or Tower of shape (atoms,)
        Masses that sum to 1.
    concentration : float, sequence or function of the step k = 0, 1, …
        Positive.

    Examples
    --------
    >>> DirichletChain(start=[0.2, 0.3, 0.5], concentration=[10, 5]).sample(2, 4, rng=0).shape
    (4, 3, 3)
    """

    start: Any
    concentration: ScheduleLike

    def __post_init__(self) -> None:
        self._begin(as_masses("start", self.start), self.concentration)
