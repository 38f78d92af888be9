"""What every chain shares: paths and trees, built from one `step`."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import islice
from typing import Any, ClassVar, Literal

import numpy as np

from deephier._checks import (
    MAX_VALUES,
    Seed,
    Size,
    generator,
    size_to_shape,
    whole_number,
    within_limit,
)
from deephier._schedules import Schedule
from deephier.tower import Tower, _layers

# A step needs many times its input in working memory, so it gets one block of paths at a time.
_BLOCK_VALUES = 2**17


def _blocks(
    paths: int, values_per_path: int, rng: np.random.Generator
) -> list[tuple[slice, np.random.Generator]]:
    """Split the paths. Each block has its own stream, so its draws do not depend on depth."""
    length = max(1, _BLOCK_VALUES // max(1, values_per_path))
    if paths <= length:
        return [(slice(0, paths), rng)]
    return [
        (slice(k, min(k + length, paths)), np.random.default_rng(rng.integers(2**63, size=2)))
        for k in range(0, paths, length)
    ]


class Chain(ABC):
    """A rule for drawing a child's parameter from its parent's.

    A subclass defines `root` and `step`, and inherits the samplers.

    Examples
    --------
    >>> class Halving(Chain):
    ...     def root(self):
    ...         return Tower(1)
    ...     def step(self, parents, k, rng):
    ...         return parents * 0.5
    >>> f"{Halving().sample(depth=2000)[-1]:.3g}"
    '8.71e-603'
    """

    # True if the state has coordinates that `_visible` leaves out.
    _has_hidden_state: ClassVar[bool] = False

    @abstractmethod
    def root(self) -> Tower:
        """The state at depth 0."""

    @abstractmethod
    def step(self, parents: Tower, k: int, rng: np.random.Generator) -> Tower:
        """Draw one child for each parent at depth `k`. The first axis runs over parents."""

    def sample(
        self,
        depth: int,
        size: Size = None,
        rng: Seed = None,
        *,
        keep: Literal["all", "last"] = "all",
    ) -> Tower:
        """Draw independent paths down from the root.

        With the same seed and size, a deeper sample extends a shallower one.

        Parameters
        ----------
        depth : int
            The number of draws along each path. Depth 0 is the start.
        size : int or tuple of int, optional
            The number of paths. None gives one path and drops the first axis.
        rng : int or numpy.random.Generator, optional
        keep : {"all", "last"}
            ``"last"`` returns only the last depth and drops the depth axis, in memory that
            does not grow with depth.

        Returns
        -------
        Tower of shape (size, depth + 1, ...state)

        Examples
        --------
        >>> from deephier import BetaChain
        >>> chain = BetaChain(start=0.5, concentration=50)
        >>> chain.sample(20, size=100, rng=0).shape
        (100, 21, 2)
        >>> chain.sample(20, size=100, rng=0, keep="last").shape
        (100, 2)
        """
        depth, batch = whole_number("depth", depth), size_to_shape(size)
        if keep not in ("all", "last"):
            raise ValueError(f"keep must be 'all' or 'last', got {keep!r}")
        paths, state = math.prod(batch), self._visible(self.root()).shape
        kept = depth + 1 if keep == "all" else 1
        within_limit(
            paths * math.prod(state) * kept,
            "size and depth",
            "Pass keep='last' to keep only the last depth, or draw the paths in batches.",
        )
        walks = [
            (block, self._levels(depth, block.stop - block.start, stream))
            for block, stream in _blocks(paths, self.root().size, generator(rng))
        ]
        # Paths run along the fastest axis, so each depth is written in one piece.
        stored = (kept, *state, paths)
        result = Tower._of((np.empty(stored, _layers.LAYER), np.empty(stored)))
        result = result._map(lambda part: np.moveaxis(part, -1, 0))
        for block, levels in walks:
            for k, level in enumerate(islice(levels, depth + 1 - kept, None)):
                result.layer[block, k], result.top[block, k] = level._pair
        return result.reshape((*batch, kept, *state) if keep == "all" else batch + state)

    def sample_tree(self, depth: int, branching: int, rng: Seed = None) -> list[Tower]:
        """Draw a whole tree in which every node has `branching` children.

        Returns
        -------
        list of Tower
            One per depth k, of shape (branching**k, ...state). The parent of node j is
            node ``j // branching`` of the depth above.

        Examples
        --------
        >>> from deephier import GammaChain
        >>> [level.shape for level in GammaChain(1, 1).sample_tree(2, branching=3, rng=0)]
        [(1,), (3,), (9,)]
        """
        depth, branching = whole_number("depth", depth), whole_number("branching", branching, 1)
        if branching == 1:
            nodes = depth + 1
        else:  # a tree this deep is over the limit already, and the power stays small
            counted = min(depth, MAX_VALUES.bit_length())
            nodes = (branching ** (counted + 1) - 1) // (branching - 1)
        within_limit(
            nodes * self._visible(self.root()).size,
            "depth and branching",
            "Use a smaller tree, or sample(), whose paths have the law of the tree's paths.",
        )
        return [x._map(np.array) for x in self._levels(depth, 1, generator(rng), branching)]

    def _levels(
        self, depth: int, paths: int, rng: np.random.Generator, branching: int = 1
    ) -> Iterator[Tower]:
        """Check the schedules now, and yield depth 0, 1, …, `depth` on demand."""
        for schedule in self._schedules():
            schedule.require(depth)

        def walk(state: Tower) -> Iterator[Tower]:
            yield self._visible(state)
            for k in range(depth):
                if branching > 1:
                    state = state._map(lambda part: np.repeat(part, branching, axis=0))
                state = self.step(state, k, rng)
                yield self._visible(state)

        root = self.root()
        return walk(root._spread((paths, *root.shape)))

    def _visible(self, state: Tower) -> Tower:
        """The coordinates of the state that a sample reports."""
        return state

    def _sums_to_one(self) -> bool:
        """Whether the last axis of the state holds the masses of a probability measure."""
        return False

    def _schedules(self) -> list[Schedule]:
        return [value for value in vars(self).values() if isinstance(value, Schedule)]

    def _remember(self, **checked: Any) -> None:
        """Store checked copies of the arguments on a frozen dataclass."""
        vars(self).update(checked)


class RootedChain(Chain):
    """A chain that works out its root when it is made."""

    _root: Tower

    def root(self) -> Tower:
        return self._root
