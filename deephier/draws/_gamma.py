"""Gamma and Dirichlet draws on checked arguments. Every chain's step comes down to these."""

import numpy as np

from deephier._checks import Array
from deephier.tower import Tower, layers, unwrap, wrap
from deephier.tower.layers import Pair

# Above a shape of e^80, a draw's relative spread, 1/sqrt(shape), is below rounding.
_LOG_CERTAIN = 80.0
# Below a shape of e^-690, E/shape may overflow, so it is formed from logarithms.
_LOG_OVERFLOW = 690.0
# Below e^-92, a shape's E/shape term leaves the other terms of -log(draw) below rounding.
_LOG_TINY = 92.0
# Below e^-38, a term is less than rounding next to 1.
_LOG_ROUNDING = 38.0
# Values per pass, which bounds the temporary arrays.
_BLOCK = 2**17
# From this many draws on, one pass over all shapes beats sorting them into ranges.
_MANY = 4096


def gamma(
    x: Tower,
    rng: np.random.Generator,
    log_scale: Array | float = 0.0,
    log_rate: Array | float = 0.0,
) -> Tower:
    """Draw from Gamma(x·exp(log_scale), exp(log_rate)). Array arguments have x's shape."""
    old_layer = x.layer.reshape(-1)
    old_top = x.top.reshape(-1)
    scales, rates = (
        a.ravel() if isinstance(a, np.ndarray) and a.ndim else a for a in (log_scale, log_rate)
    )
    if old_layer.any():
        # Above layer 0 the randomness is below rounding: the draw is its shape, one layer up.
        layer, top, live = (
            old_layer + (old_layer > 0),
            old_top.copy(),
            np.flatnonzero(old_layer == 0),
        )
    elif 0 < len(old_top) <= _BLOCK:
        layer, top = _gamma_from_layer_zero(old_top, scales, rates, rng)
        return wrap((layer.reshape(x.shape), top.reshape(x.shape)))
    else:
        layer, top, live = np.empty_like(old_layer), np.empty_like(old_top), None
    for start in range(0, len(top if live is None else live), _BLOCK):
        block = slice(start, start + _BLOCK) if live is None else live[start : start + _BLOCK]
        layer[block], top[block] = _gamma_from_layer_zero(
            old_top[block], part(scales, block), part(rates, block), rng
        )
    return wrap((layer.reshape(x.shape), top.reshape(x.shape)))


def part(values: Array | float, index: Array | slice) -> Array | float:
    """Some of the values, where one number stands for them all."""
    return values[index] if isinstance(values, np.ndarray) and values.ndim else values


def _where(mask: Array) -> Array | slice:
    """An index for `mask`; a slice if possible, since that copies nothing."""
    return slice(None) if mask.all() else np.flatnonzero(mask)


@np.errstate(over="ignore", under="ignore", divide="ignore")
def _gamma_from_layer_zero(
    top: Array, log_scale: Array | float, log_rate: Array | float, rng: np.random.Generator
) -> Pair:
    """Four ranges of shape, each with the cheapest draw that is exact to rounding there."""
    log_shape = log_scale - top
    # Where most shapes are tiny, the ranges win, because those shapes need no gamma draw.
    if (
        len(top) >= _MANY
        and np.mean(log_shape[::64] > -3) > 0.5
        and log_shape.max() <= _LOG_CERTAIN
    ):
        return _boosted(log_shape, log_rate, rng)
    layer, drawn = np.zeros(top.shape, layers.LAYER), np.zeros(top.shape)
    certain, deep, above_one = (
        log_shape > _LOG_CERTAIN,
        log_shape < -_LOG_OVERFLOW,
        log_shape > 0,
    )

    large = _where(above_one & ~certain)
    drawn[large] = -np.log(rng.standard_gamma(np.exp(log_shape[large])))
    small = _where(~(above_one | deep))
    drawn[small] = _minus_log_small_gamma(np.exp(log_shape[small]), rng)
    drawn += log_rate
    if certain.any():
        # Scale and rate cancel before they meet the top, so that they add no rounding to it.
        drawn[certain] = top[certain] + part(log_rate - log_scale, certain)
    if len(lowest := np.flatnonzero(deep)):
        log_drop = np.log(rng.standard_exponential(len(lowest))) - log_shape[lowest]
        layer[lowest], drawn[lowest] = layers.canonical(1, log_drop)
    return layer, drawn


def _boosted(log_shape: Array, log_rate: Array | float, rng: np.random.Generator) -> Pair:
    """Gamma(a) is Gamma(a + 1)·exp(-E/a), which serves every shape below 1 in the same pass."""
    shape, small = np.exp(log_shape), np.flatnonzero(log_shape < 0)
    log_drop = np.log(rng.standard_exponential(len(small))) - log_shape[small]
    shape[small] += 1
    top = rng.standard_gamma(shape, out=shape)
    np.subtract(log_rate, np.log(top, out=top), out=top)
    top[small] += np.exp(log_drop)
    layer, deep = np.zeros(len(top), layers.LAYER), np.flatnonzero(log_drop > layers.LOG_MAX)
    deep = deep[log_drop[deep] < np.inf]
    layer[small[deep]], top[small[deep]] = 1, log_drop[deep]
    return layer, top


def _minus_log_small_gamma(shape: Array, rng: np.random.Generator) -> Array:
    """-log Gamma(a, 1) for a ≤ 1, by rejection; at least 88% of proposals are accepted.

    Propose y = -log(1 - v), with v = exp(-E/a), and accept with probability (v/y)^(1 - a).
    For a tiny v, y equals v to rounding, so -log y = E/a and there is nothing to reject.
    """
    drop = rng.standard_exponential(shape.shape) / shape
    near = np.flatnonzero(drop < _LOG_ROUNDING)
    if len(near):
        proposed = drop[near]
        drop[near] = minus_log_y = -np.log(-np.log1p(-np.exp(-proposed)))
        cost = (1 - shape[near]) * (proposed - minus_log_y)
        again = near[~(rng.standard_exponential(len(near)) >= cost)]
        if len(again):
            drop[again] = _minus_log_small_gamma(shape[again], rng)
    return drop


def dirichlet(x: Tower, rng: np.random.Generator, log_scale: float = 0.0) -> Tower:
    """Draw from Dirichlet(x·exp(log_scale)) along the last axis."""
    # Atoms go first, since NumPy is slow to reduce along a short last axis.
    old_layer, old_top = (np.ascontiguousarray(a.reshape(-1, x.shape[-1]).T) for a in unwrap(x))
    if 0 < old_top.size <= _BLOCK and not old_layer.any() and old_top.max() < np.inf:
        layer, top = _normalised_gammas(wrap((old_layer, old_top)), rng, log_scale)
        return wrap((layer.T.reshape(x.shape), top.T.reshape(x.shape)))
    deep = old_layer > 0
    negligible = deep | (old_top == np.inf)
    is_contested = negligible.sum(0, dtype=np.int32) != len(deep) - 1
    contested, rows = np.flatnonzero(is_contested), max(1, _BLOCK // len(deep))
    # An atom alone on layer 0 takes everything, and the others go up a layer.
    layer, top = old_layer + deep, old_top * negligible
    for start in range(0, len(contested), rows):
        block = contested[start : start + rows]
        shapes = wrap((old_layer.take(block, 1), old_top.take(block, 1)))
        layer[:, block], top[:, block] = _normalised_gammas(shapes, rng, log_scale)
    return wrap((layer.T.reshape(x.shape), top.T.reshape(x.shape)))


def _normalised_gammas(shapes: Tower, rng: np.random.Generator, log_scale: float) -> Pair:
    layer, top = unwrap(gamma(shapes, rng, log_scale))
    least = layers.minus_log(unwrap(shapes)) if shapes.layer.any() else shapes.top
    tiny = np.flatnonzero(least.min(0) > _LOG_TINY + log_scale)
    if len(tiny):
        # -log(draw) is exponential here, so a loser's gap to the winner is a fresh draw.
        winner = _pick_in_proportion(shapes[:, tiny], rng)
        layer[winner, tiny], top[winner, tiny] = 0, 0.0
    return layers.normalise((layer, top), axis=0)


def _pick_in_proportion(weights: Tower, rng: np.random.Generator) -> Array:
    """Pick a row for each column from ratios of weights, so that rounding makes no ties."""
    largest = weights.max(axis=0)
    log_ratio = np.where(weights == largest, 0.0, -np.inf)
    comparable = (weights.layer == 0) & (largest.layer == 0)
    log_ratio = np.where(comparable, largest.top - weights.top, log_ratio)
    return np.argmax(log_ratio + rng.gumbel(size=weights.shape), axis=0)
