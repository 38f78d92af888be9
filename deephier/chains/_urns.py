"""Martingales that accumulate their draws, and so can end anywhere in (0, 1)."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from deephier._checks import POSITIVE, Array
from deephier.chains._base import RootedChain
from deephier.draws import _gamma
from deephier.tower import Tower, _layers


class _Urn(RootedChain):
    """The state is (θ, 1 - θ, α + β). The total outgrows float64, but not a Tower."""

    _has_hidden_state: ClassVar[bool] = True

    def _fill(self, alpha: float, beta: float) -> None:
        counts = Tower([POSITIVE.check("alpha", alpha), POSITIVE.check("beta", beta)])
        self._remember(_root=_state(counts, 0.0))

    def _visible(self, state: Tower) -> Tower:
        return state[..., :2]

    def _grow(
        self, parents: Tower, log_boost: Array | float, rate: float, rng: np.random.Generator
    ) -> Tower:
        """Add Gamma(boost·α, rate) to α, and the same for β, in units of α + β."""
        shares, log_total = parents[:, :2], parents[:, 2:].log()
        log_scale = np.broadcast_to(log_total + log_boost, shares.shape)
        around_shares = _gamma.gamma(shares, rng, log_scale, log_scale)
        gains = _layers.scale(around_shares._pair, log_boost - math.log(rate))
        return _state(shares + Tower._of(gains), log_total)


def _state(counts: Tower, log_unit: Array | float) -> Tower:
    total = _layers.scale((counts[..., :1] + counts[..., 1:])._pair, log_unit)
    shares = _layers.normalise(counts._pair, axis=-1)
    layer, top = (np.concatenate(parts, axis=-1) for parts in zip(shares, total, strict=True))
    return Tower._of((layer, top))


@dataclass(frozen=True)
class UrnChain(_Urn):
    """The poster's Example 3: α gains Gamma(α, 1) and β gains Gamma(β, 1) at each level.

    The last axis of a sample is (θ, 1 - θ), where θ = α / (α + β).

    Parameters
    ----------
    alpha, beta : float
        The positive starting counts.

    Examples
    --------
    >>> theta = np.asarray(UrnChain(1, 3).sample(depth=2000, rng=0))[:, 0]
    >>> bool(abs(theta[2000] - theta[200]) < 1e-12)
    True
    """

    alpha: float
    beta: float

    def __post_init__(self) -> None:
        self._fill(self.alpha, self.beta)

    def step(self, parents: Tower, k: int, rng: np.random.Generator) -> Tower:
        return self._grow(parents, 0.0, 1.0, rng)


@dataclass(frozen=True)
class LopsidedUrnChain(_Urn):
    """The poster's Figure 4 as printed: α gains Gamma(α/θ, rate), β gains Gamma(β/θ, rate).

    The last axis of a sample is (θ, 1 - θ), where θ = α / (α + β).

    Parameters
    ----------
    alpha, beta : float
        The positive starting counts.
    rate : float
        Positive. The poster's value is 5.

    Examples
    --------
    >>> LopsidedUrnChain(1, 3).sample(depth=30, size=10, rng=0).shape
    (10, 31, 2)
    """

    alpha: float
    beta: float
    rate: float = 5.0

    def __post_init__(self) -> None:
        self._fill(self.alpha, self.beta)
        POSITIVE.check("rate", self.rate)

    def step(self, parents: Tower, k: int, rng: np.random.Generator) -> Tower:
        return self._grow(parents, -parents[:, :1].log(), self.rate, rng)
