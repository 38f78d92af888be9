"""Arithmetic on (layer, top) pairs, which stand for exp(-exp^layer(top)).

A pair is canonical when its layer is as low as float64 allows: above layer 0, exp(top)
overflows. Zero is (0, inf). Every function here takes and returns canonical pairs.
"""

from typing import TypeAlias

import numpy as np

from deephier._checks import Array

Pair: TypeAlias = tuple[Array, Array]

LAYER = np.int32
MAX_LAYER = 2_000_000_000
LOG_MAX = float(np.log(np.finfo(np.float64).max))
# The logarithm of the largest Tower, 1e+1000000000000000. Multiplying by anything up to it
# is below rounding above layer 0, which is what lets `scale` leave those values alone.
LOG_LARGEST = 1e15 * float(np.log(10))


def canonical(layer: Array | int, top: Array) -> Pair:
    """Lower each layer as far as it goes."""
    top = np.array(top, dtype=np.float64)
    layer = np.where(top == np.inf, 0, layer).astype(LAYER)
    with np.errstate(under="ignore"):
        while (fits := (layer > 0) & (top <= LOG_MAX)).any():
            top[fits] = np.exp(top[fits])
            layer[fits] -= 1
    return layer, top


def minus_log(x: Pair) -> Array:
    """-log x in float64, which is inf above layer 0."""
    return np.where(x[0] > 0, np.inf, x[1])


def rank(x: Pair) -> Array:
    """The layer, with zero placed beyond every layer so that (rank, top) sorts."""
    return np.where(x[1] == np.inf, np.int64(MAX_LAYER) * 2, x[0])


def less(x: Pair, y: Pair) -> Array:
    x_rank, y_rank = rank(x), rank(y)
    return (x_rank > y_rank) | ((x_rank == y_rank) & (x[1] > y[1]))


def choose(condition: Array, x: Pair, y: Pair) -> Pair:
    return np.where(condition, x[0], y[0]).astype(LAYER), np.where(condition, x[1], y[1])


def scale(x: Pair, log_factor: Array | float) -> Pair:
    """x·exp(log_factor), for |log_factor| up to LOG_LARGEST."""
    top = np.where(x[0] > 0, x[1], x[1] - log_factor)
    return np.broadcast_to(x[0], top.shape), top


def add(x: Pair, y: Pair) -> Pair:
    with np.errstate(under="ignore"):
        top = np.asarray(-np.logaddexp(-minus_log(x), -minus_log(y)))
    total = np.zeros(top.shape, LAYER), top
    deep = top == np.inf
    # Above layer 0, any gap between two values makes the smaller one less than rounding.
    return choose(deep, choose(less(x, y), y, x), total) if deep.any() else total


def multiply(x: Pair, y: Pair) -> Pair:
    with np.errstate(over="ignore"):
        top = np.asarray(minus_log(x) + minus_log(y))
    product = np.zeros(top.shape, LAYER), top
    overflowed = top == np.inf
    if not overflowed.any():
        return product
    smaller = choose(less(x, y), x, y)
    with np.errstate(under="ignore"):
        on_layer_one = canonical(1, np.logaddexp(_log_minus_log(x), _log_minus_log(y)))
    return choose(overflowed, choose(smaller[0] > 1, smaller, on_layer_one), product)


def root(x: Pair, degree: float) -> Pair:
    """x^(1/degree), for 0 < degree ≤ 1."""
    with np.errstate(over="ignore", under="ignore"):
        top = minus_log(x) / degree
    on_layer_one = canonical(1, _log_minus_log(x) - np.log(degree))
    return choose(top == np.inf, choose(x[0] > 1, x, on_layer_one), (np.zeros_like(x[0]), top))


def complement(x: Pair) -> Pair:
    """1 - x, for x in [0, 1]."""
    top = minus_log(x)
    with np.errstate(divide="ignore", under="ignore"):
        top = -np.where(top < 1, np.log(-np.expm1(-top)), np.log1p(-np.exp(-top)))
    return np.zeros(top.shape, LAYER), top


def normalise(x: Pair, axis: int) -> Pair:
    """Divide by the sum along `axis`, whose largest term must be on layer 0."""
    gap = minus_log(x)
    gap -= gap.min(axis, keepdims=True)
    with np.errstate(under="ignore"):
        # The largest term's 1 is taken out before the sum, so log1p keeps the rest.
        largest = gap == 0
        rest = (np.exp(-gap) - largest).sum(axis, keepdims=True)
        gap += np.log1p(rest + (largest.sum(axis, keepdims=True) - 1))
    return x[0], np.where(x[0] > 0, x[1], gap)


def height(x: Pair) -> Array:
    """The super-logarithm of 1/x: M at x = 1/exp^M(1), and -log x for x above 1/e."""
    count, top = np.array(x[0], dtype=np.float64), np.array(x[1])
    while (tall := (top > 1) & (top < np.inf)).any():
        top[tall] = np.log(top[tall])
        count[tall] += 1
    return count + top


def _log_minus_log(x: Pair) -> Array:
    """log(-log x) on layers 0 and 1; -inf for x ≥ 1, whose share is below rounding."""
    with np.errstate(divide="ignore"):
        return np.where(x[0] > 0, x[1], np.log(np.maximum(x[1], 0)))
