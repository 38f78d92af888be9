"""Elementary functions that NumPy and SciPy lack in a form free of cancellation."""

import math

import numpy as np

from deephier._checks import Array

_TAYLOR = [1 / math.factorial(k) for k in range(11, 1, -1)]


def exp_remainder(x: Array) -> Array:
    """exp(x) - 1 - x."""
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        return np.where(np.abs(x) < 0.1, x * x * np.polyval(_TAYLOR, x), np.expm1(x) - x)
