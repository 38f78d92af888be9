"""Remedies that wrap another chain: inertia, and mixing with noise."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from deephier._checks import SHARE
from deephier._schedules import Schedule, ScheduleLike
from deephier.chains._base import Chain
from deephier.chains._plain import BetaChain
from deephier.tower import Tower, _layers
from deephier.tower._arguments import as_masses, as_share, as_tower, with_complement


class _Wrapper(Chain):
    chain: Chain
    _share: Schedule
    _base: Tower

    def _wrap(self, name: str, share: ScheduleLike) -> None:
        if not isinstance(self.chain, Chain) or self.chain._has_hidden_state:
            raise TypeError(
                "chain must be a gamma, beta, Dirichlet or Pitman-Yor chain, or your own "
                f"Chain, got {self.chain!r}"
            )
        self._remember(_share=Schedule(name, share, SHARE))

    def root(self) -> Tower:
        return self.chain.root()

    def _sums_to_one(self) -> bool:
        return self.chain._sums_to_one()

    def _schedules(self) -> list[Schedule]:
        return [self._share, *self.chain._schedules()]

    def _mix(self, old: Tower, new: Tower, k: int) -> Tower:
        """(1 - share)·old + share·new."""
        share = self._share(k)
        if share in (0, 1):
            return new._spread(old.shape) if share else old
        mixed = _layers.add(
            _layers.scale(old._pair, math.log1p(-share)),
            _layers.scale(new._pair, math.log(share)),
        )
        # Without this, rounding could leave a mass just above 1.
        return Tower._of(_layers.normalise(mixed, axis=-1) if self._sums_to_one() else mixed)


@dataclass(frozen=True)
class Inertia(_Wrapper):
    """The chain x' = (1 - a)·x + a·(the wrapped chain's draw).

    Parameters
    ----------
    chain : Chain
        Any chain but an urn.
    weight : float, sequence or function of the step k = 0, 1, …
        The new draw's share a, in [0, 1].

    Examples
    --------
    >>> from deephier import GammaChain
    >>> x = Inertia(GammaChain(1, 1), weight=0.5).sample(20, size=1000, rng=0)
    >>> bool(x.min() >= 0.5**20)
    True
    """

    chain: Chain
    weight: ScheduleLike

    def __post_init__(self) -> None:
        self._wrap("weight", self.weight)

    def step(self, parents: Tower, k: int, rng: np.random.Generator) -> Tower:
        return self._mix(parents, self.chain.step(parents, k, rng), k)


@dataclass(frozen=True)
class NoiseMixing(_Wrapper):
    """The wrapped chain's draw around (1 - ε)·x + ε·base. It is not a martingale.

    Parameters
    ----------
    chain : Chain
        Any chain but an urn.
    noise : float, sequence or function of the step k = 0, 1, …
        The base's share ε, in [0, 1].
    base : array_like or Tower, optional
        Given like the chain's start. The default is uniform: 1/N on each of N atoms, and
        θ = 1/2 for a beta chain.

    Examples
    --------
    >>> from deephier import DirichletChain
    >>> chain = NoiseMixing(DirichletChain([1, 0], concentration=10), noise=0.1)
    >>> bool(np.all(chain.sample(5, size=100, rng=0)[:, 1:] > 0))
    True
    """

    chain: Chain
    noise: ScheduleLike
    base: Any = None

    def __post_init__(self) -> None:
        self._wrap("noise", self.noise)
        self._remember(_base=self._read_base())

    def _read_base(self) -> Tower:
        root, inner = self.root(), self.chain
        if self.base is None:
            atoms = root.shape[-1] if self._sums_to_one() else root.size
            return Tower(np.ones(root.shape) / max(atoms, 1))
        while isinstance(inner, _Wrapper):
            inner = inner.chain
        base = as_tower("base", self.base)
        if isinstance(inner, BetaChain) and base.shape != root.shape:
            base = with_complement(as_share("base", base))
        elif self._sums_to_one():
            base = as_masses("base", base)
        one_for_all_atoms = root.shape[-1:] if self._sums_to_one() else ()
        if base.shape not in (root.shape, one_for_all_atoms):
            raise ValueError(
                f"base must have the shape of the chain's start, got {self.base!r}"
            )
        return base

    def step(self, parents: Tower, k: int, rng: np.random.Generator) -> Tower:
        return self.chain.step(self._mix(parents, self._base, k), k, rng)
