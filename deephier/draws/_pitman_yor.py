"""A Pitman-Yor draw on a finite partition, on checked arguments."""

import numpy as np

from deephier.draws import _gamma, _stable
from deephier.tower import Tower, _layers

# Above a tilt of 1e100, a tilted stable variable is Gamma(λd) to within rounding: either
# d < 1e-50, or λd > 1e50 and neither law has any spread that float64 can hold.
_LOG_GAMMA_TILT = 230.0


def pitman_yor(
    base: Tower, concentration: Tower, discount: float, rng: np.random.Generator
) -> Tower:
    """Normalise tilted stable variables X_i with tilts λ_i = ξ·p_i, ξ ~ Gamma(α/d)."""
    if discount == 0:
        if concentration.log() > -_layers.LOG_LARGEST:
            return _gamma.dirichlet(base, rng, float(concentration.log()))
        return _one_takes_all(base, concentration, rng)
    masses = base.reshape(-1, base.shape[-1])
    shapes = concentration._spread((len(masses), 1))
    log_xi = _gamma.gamma(shapes, rng, -np.log(discount)).log()
    with np.errstate(over="ignore"):
        log_tilt = log_xi + masses.log()
    weak = (log_tilt <= _stable.LOG_WEAK_TILT) & (masses.log() > -np.inf)
    as_gamma = log_tilt > _LOG_GAMMA_TILT
    strong = (log_tilt > _stable.LOG_WEAK_TILT) & ~as_gamma

    # X^d = ξ·p·S^d. A ξ below 1 is common to its whole row and would swamp p: leave it out.
    layer, top = (np.array(a) for a in _layers.scale(masses._pair, np.maximum(log_xi, 0)))
    top[weak] -= _stable.weakly_tilted(log_tilt[weak], discount, rng)
    top[strong] = -_stable.strongly_tilted(log_tilt[strong], discount, rng)
    # Divide by the row's largest before the root, so that one value stays on layer 0.
    largest = _layers.minus_log((layer, top)).min(-1, keepdims=True)
    largest[as_gamma.any(-1)] = 0
    top[as_gamma] = 0
    layer, top = _layers.root(_layers.scale((layer, top), largest), discount)
    tilts = Tower._of((layer[as_gamma], -log_tilt[as_gamma]))
    layer[as_gamma], top[as_gamma] = _gamma.gamma(tilts, rng, np.log(discount))._pair
    return Tower._of(_layers.normalise((layer, top), axis=-1)).reshape(base.shape)


def _one_takes_all(base: Tower, concentration: Tower, rng: np.random.Generator) -> Tower:
    """Dirichlet(α·p) for an α so small that forming α·p would round p's ratios away."""
    winner = np.argmax(base.log() + rng.gumbel(size=base.shape), axis=-1)
    wins = np.arange(base.shape[-1]) == winner[..., None]
    losers = _gamma.gamma(base * concentration, rng)
    return Tower._of(_layers.choose(wins, Tower(1)._pair, losers._pair))
