"""The gamma, beta and Dirichlet chains, which collapse as towers."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from deephier._checks import POSITIVE
from deephier._schedules import ScheduleLike
from deephier.chains._frozen import FrozenChain
from deephier.draws import around
from deephier.tower import Tower
from deephier.tower.arguments import as_masses, as_share, as_tower, with_complement


@dataclass(frozen=True, eq=False)
class GammaChain(FrozenChain):
    """The chain x' ~ Gamma(c·x, rate c): a hierarchical gamma process on fixed atoms.

    Parameters
    ----------
    start : array_like or Tower
        At least 0. An array gives independent atoms.
    concentration : float, sequence or function of the step k = 0, 1, …
        Positive.

    Examples
    --------
    >>> x = dh.GammaChain(start=1.0, concentration=1.0).sample(depth=50, size=1000, rng=0)
    >>> x.shape, bool(np.all(x > 0)), bool(x[:, -1].median().height() > 40)
    ((1000, 51), True, True)
    """

    start: Any
    concentration: ScheduleLike

    state_space = "positive"
    zeros_are_real = True

    def __post_init__(self) -> None:
        self._freeze(as_tower("start", self.start), concentration=POSITIVE)

    def step(self, parents: Tower, k: int, rng: np.random.Generator) -> Tower:
        return around.gamma(parents, math.log(self._schedules["concentration"](k)), rng)

    def gamma_parameters(self) -> tuple[ScheduleLike, ScheduleLike]:
        return self._schedules["concentration"], 1.0


@dataclass(frozen=True, eq=False)
class BetaChain(FrozenChain):
    """The chain θ' ~ Beta(c·θ, c·(1 - θ)). The last axis of a sample is (θ, 1 - θ).

    Parameters
    ----------
    start : array_like or Tower
        In [0, 1]. An array gives independent atoms, as in a hierarchical beta process.
    concentration : float, sequence or function of the step k = 0, 1, …
        Positive.

    Examples
    --------
    >>> chain = dh.BetaChain(start=[0.1, 0.5, 0.9], concentration=lambda k: 1 + k)
    >>> chain.sample(10, rng=0).shape
    (11, 3, 2)
    """

    start: Any
    concentration: ScheduleLike

    state_space = "unit"
    zeros_are_real = True

    def __post_init__(self) -> None:
        self._freeze(with_complement(as_share("start", self.start)), concentration=POSITIVE)

    def step(self, parents: Tower, k: int, rng: np.random.Generator) -> Tower:
        return around.dirichlet(parents, self._schedules["concentration"](k), rng)


@dataclass(frozen=True, eq=False)
class DirichletChain(FrozenChain):
    """The chain θ' ~ Dirichlet(c·θ): a hierarchical Dirichlet process on a partition.

    Parameters
    ----------
    start : array_like or Tower of shape (atoms,)
        Masses that sum to 1.
    concentration : float, sequence or function of the step k = 0, 1, …
        Positive.

    Examples
    --------
    >>> dh.DirichletChain([0.2, 0.3, 0.5], concentration=[10, 5]).sample(2, 4, rng=0).shape
    (4, 3, 3)
    """

    start: Any
    concentration: ScheduleLike

    state_space = "simplex"
    zeros_are_real = True

    def __post_init__(self) -> None:
        self._freeze(as_masses("start", self.start), concentration=POSITIVE)

    def step(self, parents: Tower, k: int, rng: np.random.Generator) -> Tower:
        return around.dirichlet(parents, self._schedules["concentration"](k), rng)
