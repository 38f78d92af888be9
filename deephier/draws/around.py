"""Draws around parents that are already checked, for code that makes one at every level."""

import math

import numpy as np

from deephier._checks import Array
from deephier.draws import _gamma
from deephier.draws._pitman_yor import pitman_yor
from deephier.tower import Tower

__all__ = ["dirichlet", "gamma", "pitman_yor"]


def gamma(parents: Tower, log_concentration: Array | float, rng: np.random.Generator) -> Tower:
    """Gamma(c·x, rate c). An array of log concentrations has the parents' shape."""
    return _gamma.gamma(parents, rng, log_concentration, log_concentration)


def dirichlet(parents: Tower, concentration: float, rng: np.random.Generator) -> Tower:
    """Dirichlet(c·θ) along the last axis."""
    return _gamma.dirichlet(parents, rng, math.log(concentration))
