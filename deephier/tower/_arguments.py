"""Checks for arguments that may be Towers."""

from typing import Any

import numpy as np

from deephier.tower import _layers
from deephier.tower._array import Tower
from deephier.tower._read import read

# Loose enough for masses that were normalised in float32.
_SUM_TOLERANCE = 1e-6


def as_tower(name: str, value: Any) -> Tower:
    return Tower._of(read(value, name))


def as_single(name: str, value: Any) -> Tower:
    tower = as_tower(name, value)
    if tower.ndim:
        raise ValueError(f"{name} must be a single number, got shape {tower.shape}")
    return tower


def as_rate(name: str, value: Any) -> Tower:
    """A divisor: positive, and not so small that the quotient passes the largest Tower."""
    rate = as_tower(name, value)
    if np.any(rate.log() < -_layers.LOG_LARGEST):
        raise ValueError(
            f"{name} must be positive and at least 10^-10^15, got {rate.min():.3g}"
        )
    return rate


def as_share(name: str, value: Any) -> Tower:
    share = as_tower(name, value)
    if np.any(share > 1):
        raise ValueError(f"{name} must be in [0, 1], got {share.max():.6g}")
    return share


def as_masses(name: str, value: Any) -> Tower:
    """Masses along the last axis, which must sum to 1."""
    masses = as_tower(name, value)
    if not masses.ndim:
        raise ValueError(f"{name} must be a sequence of masses that sum to 1, got one number")
    with np.errstate(over="ignore"):
        totals = np.asarray(np.asarray(masses).sum(-1))
    wrong = np.abs(totals - 1) > _SUM_TOLERANCE
    if wrong.any():
        raise ValueError(f"{name} must sum to 1, got a sum of {totals[wrong].flat[0]:.9g}")
    return masses


def with_complement(share: Tower) -> Tower:
    """Stack θ and 1 - θ on a new last axis."""
    pairs = zip(share._pair, _layers.complement(share._pair), strict=True)
    layer, top = (np.stack(parts, axis=-1) for parts in pairs)
    return Tower._of((layer, top))
