"""The chance that a chain leaves the range of a floating-point type."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from deephier._checks import (
    OPEN_SHARE,
    Array,
    Seed,
    generator,
    whole_number,
    within_limit,
)
from deephier.chains import Chain, GammaChain, Inertia
from deephier.theory._laplace import chance_from_exponent, reciprocal_exponent
from deephier.tower import Tower

__all__ = ["Risk", "SafeDepth", "safe_depth", "underflow_probability"]

_ACCURACY = 0.002
# The closed form is also evaluated at t times these, which brackets the true chance.
_ABOVE, _BELOW = np.array([1e2, 1e3, 1e4, 1e6]), 1 / np.array([4.0, 8.0, 16.0])
_MOST_PATHS, _FEWEST_PATHS, _VALUES_PER_LEVEL = 40_000, 400, 400_000
_FARTHEST, _NEAREST, _VALUES_PER_SEARCH = 2000, 20, 100_000_000
_MOST_VALUES_UNASKED = 20_000_000


class Risk(float):
    """A probability that says how it was found. It is a float.

    Attributes
    ----------
    method : {"closed form", "simulation"}
    standard_error : float
        Of the simulation; 0 for the closed form.
    error_bound : float or None
        A proven bound on the closed form's error; None for a simulation.
    """

    method: str
    standard_error: float
    error_bound: float | None

    def __new__(
        cls, value: float, standard_error: float = 0.0, error_bound: float | None = None
    ) -> Self:
        risk = super().__new__(cls, value)
        risk.standard_error, risk.error_bound = standard_error, error_bound
        risk.method = "simulation" if error_bound is None else "closed form"
        return risk

    def __repr__(self) -> str:
        if self.error_bound is None:
            return f"{self:.4g} (simulation, standard error {self.standard_error:.2g})"
        return f"{self:.4g} (closed form, error at most {self.error_bound:.2g})"


class SafeDepth(int):
    """A depth that says whether the search found an end. It is an int.

    Attributes
    ----------
    is_lower_bound : bool
        True if the chain was safe as far as the search looked.
    risk : Risk
        The chance of underflow at this depth.
    """

    is_lower_bound: bool
    risk: Risk

    def __new__(cls, depth: int, risk: Risk, is_lower_bound: bool) -> Self:
        result = super().__new__(cls, depth)
        result.risk, result.is_lower_bound = risk, is_lower_bound
        return result

    def __getnewargs__(self) -> tuple[Any, ...]:
        return int(self), self.risk, self.is_lower_bound

    def __repr__(self) -> str:
        if self.is_lower_bound:
            return f"at least {int(self)} (safe as far as the search looked)"
        return str(int(self))


def underflow_probability(
    chain: Chain,
    depth: int,
    dtype: DTypeLike = np.float64,
    *,
    size: int | None = None,
    rng: Seed = 0,
) -> Risk:
    """The chance that some coordinate at `depth` is below the dtype's least positive number.

    A gamma chain, with or without inertia, gets the closed form where that is proven
    accurate to 0.002. Everything else is simulated. A coordinate that is exactly 0, such as
    an atom with no mass, has lost nothing and does not count.

    Parameters
    ----------
    chain : Chain
    depth : int
    dtype : numpy.float16, numpy.float32 or numpy.float64
    size : int, optional
        The number of simulated paths. The default is 40,000, falling to 400 for chains
        with many atoms.
    rng : int or numpy.random.Generator, optional
        The default is a fixed seed, so that the same question gets the same answer.

    Examples
    --------
    >>> risk = underflow_probability(GammaChain(1, 1), depth=5)
    >>> round(risk, 3), risk.method
    (0.474, 'closed form')
    """
    least, depth = _least_positive(dtype), whole_number("depth", depth)
    paths, rng = _paths(chain, size), generator(rng)
    closed = _closed_form(chain, np.array([depth]), least)
    if closed and closed[0] is not None:
        return closed[0]
    return next(islice(_simulate(chain, depth, least, paths, rng), depth, None))


def safe_depth(
    chain: Chain,
    risk: float = 0.01,
    dtype: DTypeLike = np.float64,
    *,
    max_depth: int | None = None,
    size: int | None = None,
    rng: Seed = 0,
) -> SafeDepth:
    """The greatest depth down to which `underflow_probability` stays at most `risk`.

    Parameters
    ----------
    chain : Chain
    risk : float
        In (0, 1).
    dtype : numpy.float16, numpy.float32 or numpy.float64
    max_depth : int, optional
        How far to look. The default is 2,000 levels, or fewer if a schedule ends or the
        simulation would draw more than 100 million values.
    size, rng
        As for `underflow_probability`. A simulation needs at least ``10 / risk`` paths.

    Examples
    --------
    >>> safe_depth(GammaChain(1, 1))
    2
    >>> safe_depth(Inertia(GammaChain(1, 1), weight=0.1), max_depth=500)
    at least 500 (safe as far as the search looked)
    """
    least, risk = _least_positive(dtype), OPEN_SHARE.check("risk", risk)
    paths, rng = _paths(chain, size), generator(rng)
    if max_depth is None:
        farthest = int(min([_FARTHEST, *(schedule.steps for schedule in chain._schedules())]))
    else:
        farthest = whole_number("max_depth", max_depth)
    if (found := _search(_closed_forms(chain, farthest, least), risk)) is not None:
        return found

    needed = math.ceil(10 / risk)
    values = max(chain._visible(chain.root()).size, 1)
    if paths < needed and (size is not None or needed * values > _MOST_VALUES_UNASKED):
        raise ValueError(
            f"risk={risk:g} needs at least {needed:,} simulated paths: pass that as size, "
            "or a larger risk"
        )
    paths = max(paths, needed)
    if max_depth is None:
        farthest = min(farthest, max(_NEAREST, _VALUES_PER_SEARCH // (paths * values)))
    found = _search(_simulate(chain, farthest, least, paths, rng), risk)
    assert found is not None  # a simulation has an answer at every depth
    return found


def _search(risks: Iterator[Risk | None], allowed: float) -> SafeDepth | None:
    """Walk down until the risk is too high. None if it is unknown before that."""
    last = None
    for depth, risk in enumerate(risks):
        if risk is None:
            return None
        if risk > allowed:
            if last is None:
                raise ValueError("chain starts below the range of dtype, so no depth is safe")
            return SafeDepth(depth - 1, last, is_lower_bound=False)
        last = risk
    return None if last is None else SafeDepth(depth, last, is_lower_bound=True)


def _least_positive(dtype: Any) -> Tower:
    try:
        if dtype is not None and np.dtype(dtype) in (np.float16, np.float32, np.float64):
            return Tower(float(np.finfo(dtype).smallest_subnormal))
    except TypeError:
        pass
    raise TypeError(f"dtype must be float16, float32 or float64, got {dtype!r}")


def _paths(chain: Chain, size: int | None) -> int:
    if not isinstance(chain, Chain):
        raise TypeError(f"chain must be a Chain, such as GammaChain(1, 1), got {chain!r}")
    if size is not None:
        return whole_number("size", size, 1)
    affordable = _VALUES_PER_LEVEL // max(chain._visible(chain.root()).size, 1)
    return min(_MOST_PATHS, max(_FEWEST_PATHS, affordable))


def _simulate(
    chain: Chain, depth: int, least: Tower, paths: int, rng: np.random.Generator
) -> Iterator[Risk]:
    within_limit(paths * chain._visible(chain.root()).size, "size", "Pass a smaller size.")
    for level in chain._levels(depth, paths, rng):
        lost = (level.layer > 0) | ((level.top > least.top) & (level.top < np.inf))
        hits = int(lost.any(axis=tuple(range(1, lost.ndim))).sum())
        # One pseudo-count each way, so that seeing no underflow does not claim certainty.
        share = (hits + 1) / (paths + 2)
        yield Risk(hits / paths, standard_error=math.sqrt(share * (1 - share) / paths))


def _closed_forms(chain: Chain, farthest: int, least: Tower) -> Iterator[Risk | None]:
    """Depths 0, 1, …, in growing batches, since most searches end early."""
    start = 0
    while start <= farthest:
        stop = min(2 * start + 8, farthest + 1)
        yield from _closed_form(chain, np.arange(start, stop), least) or [None]
        start = stop


@np.errstate(divide="ignore", under="ignore")
def _closed_form(chain: Chain, depths: Array, least: Tower) -> list[Risk | None]:
    """The closed form at each depth, or None where it may be off. Empty for other chains.

    With L(u) = E exp(-x/u), Markov's inequality gives, for every m > 0,
    (L(mt) - e^(-1/m))/(1 - e^(-1/m)) ≤ P(x < t) ≤ L(mt)·e^(1/m).
    """
    inner, weight = (chain.chain, chain.weight) if type(chain) is Inertia else (chain, 1.0)
    if type(inner) is not GammaChain:
        return []
    starts = inner.root().reshape(-1)
    starts = starts[starts > 0]
    multiples = np.concatenate([[1], _ABOVE, _BELOW])
    scales = reciprocal_exponent(
        least * multiples, depths[:, None], inner.concentration, weight
    )
    risks: list[Risk | None] = []
    for depth, scale in zip(depths, scales, strict=True):
        if depth == 0:
            risks.append(Risk(float(np.any(starts < least)), error_bound=0.0))
            continue
        chances = chance_from_exponent(starts, scale[:, None])
        centre, above, below = np.split(chances, [1, 1 + len(_ABOVE)])
        slack = np.exp(-1 / _BELOW)[:, None]
        upper = (above * np.exp(1 / _ABOVE)[:, None]).min(0, initial=1)
        lower = ((below - slack) / (1 - slack)).max(0, initial=0)
        low, value, high = (0 - np.expm1(np.log1p(-p).sum()) for p in (lower, centre, upper))
        bound = float(max(high - value, value - low))
        risks.append(Risk(value, error_bound=bound) if bound <= _ACCURACY else None)
    return risks
