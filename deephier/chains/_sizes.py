"""The sizes of a tree's levels, and of the blocks in which they are drawn."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from deephier._checks import MAX_VALUES, Array, checked_depth, is_sequence, whole_number

Branching: TypeAlias = int | Sequence[int] | Array

# A step needs many times its input in working memory, so it gets one block of nodes at a time.
_BLOCK_VALUES = 2**17


def path_blocks(
    paths: int, values_per_path: int, rng: np.random.Generator
) -> list[tuple[slice, np.random.Generator]]:
    """Split the paths. Each block has its own stream, so its draws do not depend on depth."""
    length = block_length(values_per_path)
    if paths <= length:
        return [(slice(0, paths), rng)]
    return [
        (slice(k, min(k + length, paths)), np.random.default_rng(rng.integers(2**63, size=2)))
        for k in range(0, paths, length)
    ]


def block_length(values_per_node: int) -> int:
    return max(1, _BLOCK_VALUES // max(1, values_per_node))


def children_per_level(depth: int, branching: Any) -> list[int]:
    depth = checked_depth(depth)
    if not is_sequence(branching):
        return [whole_number("branching", branching, 1)] * depth
    if len(branching) < depth:
        raise ValueError(
            f"branching has {len(branching)} values, but depth {depth} needs at least {depth}"
        )
    return [whole_number(f"branching at step {k}", branching[k], 1) for k in range(depth)]


def tree_widths(depth: int, branching: Any) -> Iterator[int]:
    """The number of nodes at each depth. It stops after the first that is over the limit."""
    if not is_sequence(branching) and whole_number("branching", branching, 1) > 1:
        depth = min(whole_number("depth", depth), MAX_VALUES.bit_length())
    yield (width := 1)
    for children in children_per_level(depth, branching):
        yield (width := width * children)
        if width > MAX_VALUES:
            return
