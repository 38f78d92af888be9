"""The posterior of a beta hierarchy, by passing messages over a grid of rates.

Nothing here is random, and nothing is shared with the samplers, so it can judge them.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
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


@lru_cache(maxsize=4)
def _grid(cells: int) -> tuple[Array, Array]:
    """The cells' edges and their rates. They are even in the arcsinh of the logit."""
    reach = np.arcsinh(-special.logit(_END))
    logits = np.sinh(np.linspace(-reach, reach, 2 * cells + 1))
    edges = np.r_[-np.inf, logits[::2], np.inf]
    return _with_complement(edges), _with_complement(np.r_[logits[0], logits[1::2], logits[-1]])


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


def _chances(step: _Step, parents: Array, cells: int) -> Array:
    """For each parent's rate, the chance that its child falls in each cell."""
    kept = (1 - step.weight) * parents[..., None]
    return _beta_in_cells(step.shapes(parents), (_grid(cells)[0][:, None] - kept) / step.weight)


@lru_cache(maxsize=8)
def _matrix(step: _Step, cells: int) -> Array:
    return _chances(step, _grid(cells)[1], cells)


class RatePosterior:
    """The result of `grid_posterior`. A path that was never observed is a new node."""

    def __init__(
        self, counts: dict[Path, Array], start: float, schedules: list[Schedule], cells: int
    ) -> None:
        self._counts, self._schedules, self._cells = counts, schedules, cells
        self._start, self._rates = np.array([[start], [1 - start]]), _grid(cells)[1]
        self._inner = {path[:k] for path in counts for k in range(len(path))}
        within_limit(len(self._inner) * cells * 3, "paths and cells", "Use fewer cells.")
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
        return float(np.interp(OPEN_SHARE.check("q", q), totals, _grid(self._cells)[0][0]))

    def _step(self, path: Path) -> _Step:
        return _Step(*(schedule(len(path)) for schedule in self._schedules))

    def _parents(self, path: Path) -> Array:
        return self._rates if path else self._start

    def _transition(self, path: Path) -> Array:
        step = self._step(path)
        return _matrix(step, self._cells) if path else _chances(step, self._start, self._cells)

    def _is_conjugate(self, path: Path) -> bool:
        """Such a leaf is integrated in closed form, so it may be narrower than a cell."""
        return path not in self._inner and self._step(path).weight == 1

    def _own(self, path: Path) -> Array:
        return self._counts.get(path, np.zeros(2))

    @np.errstate(divide="ignore")
    def _log_likelihood(self, path: Path) -> Array:
        """Of the data at and below the node, averaged over each cell."""
        total = self._below.get(path, np.zeros(self._cells + 2))
        if not self._own(path).any():
            return total
        edges = _grid(self._cells)[0]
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
        shapes = self._step(path).shapes(self._parents(path)) + self._own(path)[:, None]
        shares, total = shapes / shapes.sum(axis=0), shapes.sum(axis=0)
        chances = self._belief(path[:-1]) if path else np.ones(1)
        return chances, shares[0], shares.prod(axis=0) / (total + 1)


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
    return RatePosterior(at_nodes, OPEN_SHARE.check("start", start), schedules, cells)
