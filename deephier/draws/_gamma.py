"""Gamma and Dirichlet draws on checked arguments. Every chain's step comes down to these."""

import numpy as np

from deephier._checks import Array
from deephier.tower import Tower, _layers
from deephier.tower._layers import Pair

# Above a shape of e^80, a draw's relative spread, 1/sqrt(shape), is below rounding.
_LOG_CERTAIN = 80.0
# Below a shape of e^-690, E/shape may overflow, so it is formed from logarithms.
_LOG_OVERFLOW = 690.0
# Below e^-92, a shape's E/shape term leaves the other terms of -log(draw) below rounding.
_LOG_TINY = 92.0
# Below e^-38, a term is less than rounding next to 1.
_LOG_ROUNDING = 38.0
# Values per pass, chosen so that the temporary arrays stay in the processor's cache.
_BLOCK = 2**15


def gamma(
    x: Tower,
    rng: np.random.Generator,
    log_scale: Array | float = 0.0,
    log_rate: Array | float = 0.0,
) -> Tower:
    """Draw from Gamma(x·exp(log_scale), exp(log_rate)). Array arguments have x's shape."""
    old_layer = x.layer.reshape(-1)
    # Above layer 0 the randomness is below rounding: the draw is its shape, one layer up.
    layer, top = old_layer + (old_layer > 0), x.top.flatten()
    scales, rates = (np.ravel(a) if np.ndim(a) else a for a in (log_scale, log_rate))
    live = None if not layer.any() else np.flatnonzero(layer == 0)
    for start in range(0, len(top if live is None else live), _BLOCK):
        block = slice(start, start + _BLOCK) if live is None else live[start : start + _BLOCK]
        layer[block], top[block] = _gamma_from_layer_zero(
            top[block], _part(scales, block), _part(rates, block), rng
        )
    return Tower._of((layer.reshape(x.shape), top.reshape(x.shape)))


def _part(values: Array | float, index: Array | slice) -> Array | float:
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
    layer, drawn = np.zeros(top.shape, _layers.LAYER), np.empty(top.shape)
    certain, deep, above_one = (
        log_shape > _LOG_CERTAIN,
        log_shape < -_LOG_OVERFLOW,
        log_shape > 0,
    )

    large = _where(above_one & ~certain)
    drawn[large] = -np.log(rng.standard_gamma(np.exp(log_shape[large])))
    small = _where(~(above_one | deep))
    drawn[small] = _minus_log_small_gamma(np.exp(log_shape[small]), rng)
    if certain.any():
        # Scale and rate cancel before they meet the top, so that they add no rounding to it.
        drawn[certain] = top[certain] + _part(log_rate - log_scale, certain)
        log_rate = np.where(certain, 0.0, log_rate)
    if deep.any():
        log_drop = np.log(rng.standard_exponential(deep.sum())) - log_shape[deep]
        layer[deep], drawn[deep] = _layers.canonical(1, log_drop)
        log_rate = np.where(deep, 0.0, log_rate)
    drawn += log_rate
    return layer, drawn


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
        drop[again] = _minus_log_small_gamma(shape[again], rng)
    return drop


def dirichlet(x: Tower, rng: np.random.Generator, log_scale: float = 0.0) -> Tower:
    """Draw from Dirichlet(x·exp(log_scale)) along the last axis."""
    # Atoms go first, since NumPy is slow to reduce along a short last axis.
    old_layer, old_top = (np.ascontiguousarray(a.reshape(-1, x.shape[-1]).T) for a in x._pair)
    deep = old_layer > 0
    negligible = deep | (old_top == np.inf)
    # An atom alone on layer 0 takes everything, and the others go up a layer.
    layer, top = old_layer + deep, old_top * negligible
    contested = np.flatnonzero(negligible.sum(0, dtype=np.int32) != len(top) - 1)
    rows = max(1, _BLOCK // len(top))
    for start in range(0, len(contested), rows):
        block = contested[start : start + rows]
        shapes = Tower._of((old_layer.take(block, 1), old_top.take(block, 1)))
        layer[:, block], top[:, block] = _normalised_gammas(shapes, rng, log_scale)
    return Tower._of((layer.T.reshape(x.shape), top.T.reshape(x.shape)))


def _normalised_gammas(shapes: Tower, rng: np.random.Generator, log_scale: float) -> Pair:
    layer, top = gamma(shapes, rng, log_scale)._pair
    tiny = np.flatnonzero(_layers.minus_log(shapes._pair).min(0) > _LOG_TINY + log_scale)
    if len(tiny):
        # -log(draw) is exponential here, so a loser's gap to the winner is a fresh draw.
        winner = _pick_in_proportion(shapes[:, tiny], rng)
        layer[winner, tiny], top[winner, tiny] = 0, 0.0
    return _layers.normalise((layer, top), axis=0)


def _pick_in_proportion(weights: Tower, rng: np.random.Generator) -> Array:
    """Pick a row for each column from ratios of weights, so that rounding makes no ties."""
    largest = weights.max(axis=0)
    log_ratio = np.where(weights == largest, 0.0, -np.inf)
    comparable = (weights.layer == 0) & (largest.layer == 0)
    log_ratio = np.where(comparable, largest.top - weights.top, log_ratio)
    return np.argmax(log_ratio + rng.gumbel(size=weights.shape), axis=0)
