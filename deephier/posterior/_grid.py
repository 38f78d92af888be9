"""The posterior of a beta hierarchy, by passing messages over a grid of rates.

Nothing here is random, and nothing is shared with the samplers, so it can judge them.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from scipy import special

from deephier._checks import (
    NON_NEGATIVE,
    OPEN_SHARE,
    POSITIVE,
    SHARE,
    Array,
    Interval,
    whole_number,
    within_limit,
)
from deephier._schedules import Schedule, ScheduleLike

Path = tuple[Any, ...]

# Each end cell holds every rate within this of 0 or of 1.
_END = 1e-20
_MOST_CELLS = 5000
_WEIGHT = Interval(0, 1, includes_high=True)


@dataclass(frozen=True)
class _Step:
    concentration: float
    weight: float
    noise: float

    def shapes(self, parents: Array) -> Array:
        return self.concentration * ((1 - self.noise) * parents + self.noise / 2)


def _with_complement(logits: Array) -> Array:
    """θ and 1 - θ on a first axis, since a rate near 1 cannot hold its own complement."""
    return special.expit(np.stack([logits, -logits]))


@dataclass(frozen=True)
class _Grid:
    """Cells that are even in the arcsinh of the logit, and one more beyond each end."""

    cells: int
    least: float = _END
    least_complement: float = _END
    keeps_ends: bool = True

    @cached_property
    def _logits(self) -> Array:
        # The spacing ignores the ends, so that grids for different formats share their cells.
        spacing = 2 * np.arcsinh(-special.logit(_END)) / self.cells
        low, high = np.arcsinh(special.logit([self.least, self.least_complement]) * [1, -1])
        inner = np.arange(round(low / spacing) + 1, round(high / spacing)) * spacing
        return np.sinh(np.r_[low, inner, high])

    @cached_property
    def edges(self) -> Array:
        return _with_complement(np.r_[-np.inf, self._logits, np.inf])

    @cached_property
    def rates(self) -> Array:
        middles = np.convolve(self._logits, [0.5, 0.5], "valid")
        return _with_complement(np.r_[self._logits[0], middles, self._logits[-1]])

    def chance_inside(self, shapes: Array) -> Array:
        """The chance that a beta variable is in neither end cell."""
        return _beta_in_cells(shapes, self.edges[:, [1, -2]])[..., 0]


def _beta_in_cells(shapes: Array, edges: Array) -> Array:
    """The chance of each cell under a beta law, from whichever tail is smaller there."""
    first, second, x, rest = np.broadcast_arrays(*shapes[..., None], *edges)
    is_low = x < rest
    near, far = np.where(is_low, first, second), np.where(is_low, second, first)
    distance = np.maximum(np.minimum(x, rest), 0)
    inside = special.betainc(near, far, distance)
    outside, is_close = 1 - inside, inside > 0.999
    outside[is_close] = special.betaincc(near[is_close], far[is_close], distance[is_close])
    below, above = np.where(is_low, inside, outside), np.where(is_low, outside, inside)
    return np.abs(np.where(below[..., 1:] < 0.5, np.diff(below), np.diff(above)))


def _chances(step: _Step, parents: Array, grid: _Grid) -> Array:
    """For each parent's rate, the chance that its child falls in each cell."""
    kept = (1 - step.weight) * parents[..., None]
    chances = _beta_in_cells(step.shapes(parents), (grid.edges[:, None] - kept) / step.weight)
    chances[:, [0, -1]] *= grid.keeps_ends
    return chances


@lru_cache(maxsize=16)
def _matrix(step: _Step, grid: _Grid) -> Array:
    return _chances(step, grid.rates, grid)


class RatePosterior:
    """The result of `grid_posterior`. A path that was never observed is a new node."""

    def __init__(
        self, counts: dict[Path, Array], start: float, schedules: list[Schedule], grid: _Grid
    ) -> None:
        self._counts, self._schedules, self._grid = counts, schedules, grid
        self._start, self._rates = np.array([[start], [1 - start]]), grid.rates
        self._inner = {path[:k] for path in counts for k in range(len(path))}
        within_limit(len(self._inner) * grid.cells * 3, "paths and cells", "Use fewer cells.")
        self._leaves: dict[tuple[float, ...], Array] = {}
        self._beliefs: dict[Path, Array] = {}
        # The log-likelihood of all the data below each node, given its rate.
        self._below: dict[Path, Any] = defaultdict(float)
        for path in sorted((self._inner | counts.keys()) - {()}, key=len, reverse=True):
            self._below[path[:-1]] += self._message(path)

    def mean(self, path: Sequence[Any] = ()) -> float:
        """The posterior mean of the node's rate. The empty path is the population."""
        chances, means, _ = self._mixture(tuple(path))
        return float(chances @ means)

    def sd(self, path: Sequence[Any] = ()) -> float:
        """The posterior standard deviation of the node's rate."""
        chances, means, variances = self._mixture(tuple(path))
        return float(np.sqrt(chances @ (variances + (means - chances @ means) ** 2)))

    def quantile(self, q: float, path: Sequence[Any] = ()) -> float:
        """The rate below which a share `q` of the posterior lies, to within one cell."""
        totals = np.r_[0, np.cumsum(self._belief(tuple(path)))]
        return float(np.interp(OPEN_SHARE.check("q", q), totals, self._grid.edges[0]))

    def _step(self, path: Path) -> _Step:
        return _Step(*(schedule(len(path)) for schedule in self._schedules))

    def _parents(self, path: Path) -> Array:
        return self._rates if path else self._start

    def _transition(self, path: Path) -> Array:
        step = self._step(path)
        return _matrix(step, self._grid) if path else _chances(step, self._start, self._grid)

    def _is_conjugate(self, path: Path) -> bool:
        """Such a leaf is integrated in closed form, so it may be narrower than a cell."""
        return path not in self._inner and self._step(path).weight == 1

    def _chance_held(self, shapes: Array, own: Array) -> Array | float:
        """The chance that a leaf with these posterior shapes is within the number format."""
        is_safe = own.min() > 0 and own.sum() * self._grid.least_complement < 1e-6
        return 1.0 if self._grid.keeps_ends or is_safe else self._grid.chance_inside(shapes)

    def _own(self, path: Path) -> Array:
        return self._counts.get(path, np.zeros(2))

    @np.errstate(divide="ignore")
    def _log_likelihood(self, path: Path) -> Array:
        """Of the data at and below the node, averaged over each cell."""
        total = self._below.get(path, np.zeros(self._rates.shape[1]))
        if not self._own(path).any():
            return total
        edges = self._grid.edges
        peaked, flat = (_beta_in_cells(n + 1, edges) for n in (self._own(path), np.zeros(2)))
        return total + np.log(peaked / flat)

    @np.errstate(divide="ignore", under="ignore")
    def _message(self, path: Path) -> Array:
        """The log-likelihood of the data at and below the node, given its parent's rate."""
        if not self._is_conjugate(path):
            return np.log(self._transition(path) @ _normalised(self._log_likelihood(path)))
        if (key := (len(path), *self._own(path))) not in self._leaves:
            shapes, own = self._step(path).shapes(self._parents(path)), self._own(path)
            # Γ(shape + n)/Γ(shape) up to a constant. Two log-gammas would cancel at large n.
            terms = [-special.betaln(x, n) for x, n in zip(shapes, own, strict=True) if n]
            self._leaves[key] = sum(terms, np.zeros(shapes.shape[1]))
            self._leaves[key] += np.log(self._chance_held(shapes + own[:, None], own))
        return self._leaves[key]

    @np.errstate(divide="ignore", invalid="ignore")
    def _cavity(self, path: Path) -> Array:
        """The law of the parent's rate, given all the data but those at and below the node."""
        if not path:
            return np.ones(1)
        belief = self._belief(path[:-1])
        return _normalised(np.where(belief > 0, np.log(belief) - self._message(path), -np.inf))

    @np.errstate(divide="ignore", under="ignore")
    def _belief(self, path: Path) -> Array:
        """The posterior chance of each cell."""
        if path in self._beliefs:
            return self._beliefs[path]
        prior = self._cavity(path) @ self._transition(path)
        belief = _normalised(np.log(prior) + self._log_likelihood(path))
        if path in self._inner:
            self._beliefs[path] = belief
        return belief

    def _mixture(self, path: Path) -> tuple[Array, Array, Array]:
        """The node's posterior as a mixture: each part's chance, mean and variance."""
        if not self._is_conjugate(path):
            return self._belief(path), self._rates[0], np.zeros(1)
        own, chances = self._own(path), self._belief(path[:-1]) if path else np.ones(1)
        shapes = (self._step(path).shapes(self._parents(path)) + own[:, None])[:, chances > 0]
        total = shapes.sum(axis=0)
        means, variances = shapes[0] / total, (shapes / total).prod(axis=0) / (total + 1)
        if not self._grid.keeps_ends:
            held = [self._chance_held(shapes + np.array([[k], [0]]), own) for k in range(3)]
            squares = (variances + means**2) * (held[2] / held[0])
            means = means * (held[1] / held[0])
            variances = np.abs(squares - means**2)
        return chances[chances > 0], means, variances


@np.errstate(under="ignore")
def _normalised(logs: Array) -> Array:
    if logs.max() == -np.inf:
        raise ValueError(
            "the counts are too improbable under this model for float64 to hold their "
            "likelihood on the grid. Lower the concentration, or raise the weight."
        )
    return special.softmax(logs)


def grid_posterior(
    paths: Any,
    counts: Any,
    *,
    start: float,
    concentration: ScheduleLike,
    weight: ScheduleLike = 1,
    noise: ScheduleLike = 0,
    cells: int = 600,
    dtype: Any = None,
) -> RatePosterior:
    """The posterior of every node's rate, for two outcomes, without sampling.

    The model is that of `fit` with ``Inertia(NoiseMixing(BetaChain(start, concentration),
    noise), weight)``. The one approximation is the grid: the logit is cut into cells, with
    one more at each end for all the rates within 1e-20 of 0 or of 1. Double `cells` to learn
    its error, above all with inertia, whose floor can make a posterior narrower than a cell.

    Parameters
    ----------
    paths : sequence of tuples
    counts : array_like of shape (rows, 2)
        The successes and failures at each path.
    start : float
        In (0, 1).
    concentration, weight, noise : float, sequence or function of the step
    cells : int
        From 10 to 5,000.
    dtype : numpy.float32 or numpy.float64, optional
        Give instead the posterior restricted to rates that this format can hold: from its
        smallest normal number up to the last number below 1. That is what a sampler targets
        if it stores every node's rate in this format.

    Examples
    --------
    >>> from deephier.posterior import grid_posterior
    >>> counts = [[10, 90], [25, 75]]
    >>> exact = grid_posterior([("a",), ("b",)], counts, start=0.5, concentration=2)
    >>> round(exact.mean(), 3), round(exact.mean(["a"]), 3)
    (0.331, 0.105)
    """
    cells = whole_number("cells", cells, 10, _MOST_CELLS)
    rows, table = list(paths), np.asarray(counts, dtype=float)
    if table.shape != (len(rows), 2):
        raise ValueError(f"counts must have the shape ({len(rows)}, 2), got {table.shape}")
    for extreme in (table.min(initial=0), table.max(initial=0)):
        NON_NEGATIVE.check("counts", extreme)
    at_nodes: dict[Path, Array] = {}
    for path, row in zip(rows, table, strict=True):
        if not isinstance(path, tuple | list):
            raise TypeError(f"paths must be a sequence of tuples, but it holds {path!r}")
        at_nodes[tuple(path)] = at_nodes.get(tuple(path), 0) + row
    schedules = [
        Schedule("concentration", concentration, POSITIVE),
        Schedule("weight", weight, _WEIGHT),
        Schedule("noise", noise, SHARE),
    ]
    grid = _Grid(cells)
    if dtype is not None:
        if dtype not in (np.float32, np.float64, "float32", "float64"):
            raise ValueError(f"dtype must be None, np.float32 or np.float64, got {dtype!r}")
        limits = np.finfo(dtype)
        grid = _Grid(cells, float(limits.smallest_normal), float(limits.epsneg), False)
    return RatePosterior(at_nodes, OPEN_SHARE.check("start", start), schedules, grid)
