"""The Pitman-Yor chain."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from deephier._checks import DISCOUNT, NON_NEGATIVE
from deephier._schedules import Schedule, ScheduleLike
from deephier.chains._base import RootedChain
from deephier.draws import _pitman_yor
from deephier.tower import Tower, _layers
from deephier.tower._arguments import as_masses


class _Parameters(RootedChain):
    _concentration: Schedule
    _discount: Schedule
    _last_product: tuple[int, float]

    def _log_discount_product(self, k: int) -> float:
        """log(d_1…d_k). It resumes from the last call, so a walk costs one term a level."""
        done, total = self._last_product
        if done > k:
            done, total = 0, 0.0
        for step in range(done + 1, k + 1):
            discount = self._discount(step)
            total += math.log(discount) if discount else -math.inf
        self._remember(_last_product=(k, total))
        return total


@dataclass(frozen=True)
class PitmanYorChain(_Parameters):
    """The chain G' ~ PYP(concentration, discount, G) on a finite partition.

    Parameters
    ----------
    start : array_like or Tower of shape (atoms,)
        Masses that sum to 1.
    concentration : float, sequence or function of the step k = 0, 1, …
        At least 0.
    discount : float, sequence or function of the step
        In [0, 1). A step cannot have both a discount and a concentration of 0.
    rescale : bool
        If true, step k uses the concentration α·d_1…d_k, so that every depth is itself a
        Pitman-Yor draw around the start. If false, it uses α.

    Examples
    --------
    >>> x = PitmanYorChain([0.3, 0.7], concentration=2, discount=0.5).sample(2000, rng=0)
    >>> int(x[-1].min().layer)
    1
    """

    start: Any
    concentration: ScheduleLike
    discount: ScheduleLike
    rescale: bool = True

    def __post_init__(self) -> None:
        if not isinstance(self.rescale, bool | np.bool_):
            raise TypeError(f"rescale must be True or False, got {self.rescale!r}")
        self._remember(
            _root=as_masses("start", self.start),
            _concentration=Schedule("concentration", self.concentration, NON_NEGATIVE),
            _discount=Schedule("discount", self.discount, DISCOUNT),
            _last_product=(0, 0.0),
        )
        if all(schedule.steps for schedule in self._schedules()):
            self._parameters(0)

    def _parameters(self, k: int) -> tuple[Tower, float]:
        concentration, discount = Tower(self._concentration(k)), self._discount(k)
        if self.rescale:
            log_product = self._log_discount_product(k)
            concentration = Tower._of(_layers.scale(concentration._pair, log_product))
        if not concentration and not discount:
            hint = " Rescaling by a discount of 0 does that; pass rescale=False."
            raise ValueError(
                f"concentration and discount must not both be 0, as they are at step {k}."
                + (hint if self._concentration(k) else "")
            )
        return concentration, discount

    def step(self, parents: Tower, k: int, rng: np.random.Generator) -> Tower:
        return _pitman_yor.pitman_yor(parents, *self._parameters(k), rng)

    def _sums_to_one(self) -> bool:
        return True
