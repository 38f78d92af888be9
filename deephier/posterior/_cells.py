"""A grid of rates, and the chances with which a beta step moves among its cells."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import special

from deephier._checks import Array

# Each end cell holds every rate within this of 0 or of 1, by default.
_END = 1e-20


@dataclass(frozen=True)
class Step:
    concentration: float
    weight: float
    noise: float

    def shapes(self, parents: Array) -> Array:
        return self.concentration * ((1 - self.noise) * parents + self.noise / 2)


def _with_complement(logits: Array) -> Array:
    """θ and 1 - θ on a first axis, since a rate near 1 cannot hold its own complement."""
    return special.expit(np.stack([logits, -logits]))


@dataclass(frozen=True)
class Grid:
    """Cells that are even in the arcsinh of the logit, and one more beyond each end."""

    cells: int
    least: float = _END
    least_complement: float = _END
    keeps_ends: bool = True
    reach: float | None = None  # how far a leaf's logit may go, if past the end cells' edges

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
        """The chance that a beta variable is in neither end cell, or else within reach."""
        if self.reach is None:
            return beta_in_cells(shapes, self.edges[:, [1, -2]])[..., 0]
        chances = beta_in_cells(shapes, self.edges[:, [0, 1, -2, -1]])
        # Within an end cell the logit is exponential, and that end's shape is its rate.
        room = self.reach - np.abs(self._logits[[0, -1]])
        held = -np.expm1(-shapes.T * room)
        return chances[..., 1] + np.sum(chances[..., [0, 2]] * held, axis=-1)


def beta_in_cells(shapes: Array, edges: Array) -> Array:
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


def transition(step: Step, parents: Array, grid: Grid) -> Array:
    """For each parent's rate, the chance that its child falls in each cell."""
    kept = (1 - step.weight) * parents[..., None]
    chances = beta_in_cells(step.shapes(parents), (grid.edges[:, None] - kept) / step.weight)
    chances[:, [0, -1]] *= grid.keeps_ends
    return chances


@lru_cache(maxsize=32)
def transition_matrix(step: Step, grid: Grid) -> Array:
    return transition(step, grid.rates, grid)
