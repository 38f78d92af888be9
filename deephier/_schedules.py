"""Parameters that may change from level to level."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from deephier._checks import Array, Interval, whole_number

ScheduleLike: TypeAlias = float | Sequence[float] | Array | Callable[[int], float]


class Schedule:
    """A number, a sequence or a function of the step k = 0, 1, …, checked against a range."""

    def __init__(self, name: str, given: Any, allowed: Interval) -> None:
        self.name, self.allowed = name, allowed
        self.steps: float = math.inf
        self._given: Any
        if callable(given):
            self._given = given
        elif isinstance(given, list | tuple | range) or getattr(given, "ndim", 0) > 0:
            self._given = tuple(self._check(k, value) for k, value in enumerate(given))
            self.steps = len(self._given)
        else:
            self._given = allowed.check(name, given)

    def _check(self, step: int, value: Any) -> float:
        return self.allowed.check(f"{self.name} at step {step}", value)

    def __call__(self, step: int) -> float:
        if isinstance(self._given, float):
            return self._given
        if isinstance(self._given, tuple):
            self.require(step + 1)
            return self._given[step]
        try:
            value = self._given(step)
        except (ArithmeticError, LookupError) as error:
            raise ValueError(
                f"{self.name} at step {step} must be in {self.allowed}, but raised {error!r}"
            ) from error
        return self._check(step, value)

    def require(self, depth: int) -> None:
        """Raise unless there is a value for each of `depth` steps."""
        if depth > self.steps:
            raise ValueError(
                f"{self.name} has {self.steps} values, but depth {depth} needs at least {depth}"
            )

    def first(self, depth: int) -> Array:
        """The values of the first `depth` steps."""
        depth = whole_number("depth", depth)
        self.require(depth)
        return np.array([self(step) for step in range(depth)], dtype=np.float64)
