"""When a posterior may have several modes, and what it takes to look for them."""

import numpy as np

from deephier._checks import Array
from deephier.inference.data.tree import Tree

# A run may leave its mode during a long warm-up, so each mode needs several starts.
RUNS_FOR_MODES = 12
# Any branch may hold a mode, so every pair must be surveyed, at 50 bytes in each run.
MOST_PAIRS_FOR_MODES = 100_000
SLIGHT_NOISE = 0.05


def may_have_modes(noise: Array) -> bool:
    return bool(np.any((noise > 0) & (noise < SLIGHT_NOISE)))


def seeks_modes(tree: Tree, noise: Array, runs: int = RUNS_FOR_MODES) -> bool:
    is_able = runs >= RUNS_FOR_MODES and tree.pair_count <= MOST_PAIRS_FOR_MODES
    return is_able and may_have_modes(noise)
