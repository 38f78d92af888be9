"""The franchise's Gibbs draw of a pair's number of tables, in one jump.

A large table loses its customers one at a time, so their own moves cannot trade it for many
small ones. A jump sums over who sits where. It follows "A positive discount: one customer at a
time" in the fitting chapter, and leaves alone the pairs that are too large for its ratios.
"""

from typing import NamedTuple

import numpy as np

from deephier._checks import Array
from deephier.inference.compiling import Record, compiled, helper

_ROUNDS = 5


class Ratios(NamedTuple):
    """S(n, t)/S(n, t - 1), for the generalised Stirling numbers S of each discount."""

    values: Array  # by discount, n and t
    of_level: Array  # each level's place among the discounts


def stirling_ratios(discounts: Array, size: int) -> Ratios:
    distinct, places = np.unique(discounts, return_inverse=True)
    return Ratios(_fill(np.zeros((len(distinct), size, size + 1)), distinct), places)


@compiled
def _fill(values: Array, discounts: Array) -> Array:
    for k, d in enumerate(discounts):
        for n in range(values.shape[1] - 1):
            values[k, n + 1, 1] = np.inf
            for t in range(2, n + 2):
                growth = n - (t - 1) * d + 1 / values[k, n, t - 1]
                values[k, n + 1, t] = (1 + (n - t * d) * values[k, n, t]) / growth
    return values


@compiled
def jump(
    links: Array,
    start: Array,
    state: tuple[Array, Array, Array, Array],
    chosen: Array,
    reseated: Array,
    ratios: Ratios,
    rng: np.random.Generator,
) -> None:
    """Draw the tables of the chosen pairs, and then who sits where, for those that need it."""
    (pairs, nodes, slots, steps), (values, of_level) = state, ratios
    size = values.shape[1]
    shares = np.empty(size)  # the chance of t tables, given that there are no more than t
    for _ in range(_ROUNDS):
        for index in chosen:
            link, pair = links[index], pairs[index]
            k, parent, now = link.level, pairs[link.parent], pair.tables
            if not 1 < pair.seated < size or (k and not 0 < parent.seated < size):
                continue
            step, node, ours = steps[k], nodes[link.node], of_level[k]
            above, home, theirs = steps[k - 1], nodes[links[link.parent].node], of_level[k - 1]
            others, low, high = parent.seated - now, max(pair.noisy, 1), int(pair.seated)
            if k:
                low, high = max(low, parent.tables - others), min(high, size - 1 - others)
            shares[low] = 1
            for t in range(low, high):  # what one more table multiplies the chance by
                gain = step.concentration + step.discount * (node.tables - now + t)
                gain *= values[ours, pair.seated, t + 1] * (1 - step.noise)
                if pair.noisy:
                    gain *= (t + 1) / (t + 1 - pair.noisy)
                if k:
                    n, tables = others + t, parent.tables
                    gain *= n - tables * above.discount + 1 / values[theirs, n, tables]
                    gain *= above.weight / (above.concentration + home.seated - now + t)
                    if parent.walked:
                        gain *= 1 + parent.walked / (n + 1)
                else:
                    gain *= start[link.outcome]
                odds = shares[t] * gain
                shares[t + 1] = odds / (1 + odds) if odds < np.inf else 1
            spot, t, fewer = rng.random(), high, 1 - shares[high]
            while spot < fewer:
                t -= 1
                fewer *= 1 - shares[t]
            pair.tables, node.tables = t, node.tables + t - now
            if k:
                parent.seated, home.seated = others + t, home.seated + t - now
    for index in reseated:
        link, pair = links[index], pairs[index]
        if pair.seated < size:
            d, own = steps[link.level].discount, values[of_level[link.level]]
            _seat_afresh(pair, slots[link.first : link.end], d, own, rng)


@helper
def _seat_afresh(
    pair: Record, slots: Array, discount: float, ratios: Array, rng: np.random.Generator
) -> None:
    """Draw who opens the tables, from the last customer back. Then the others join them."""
    t = pair.free = pair.tables
    for i in range(len(slots)):
        slots[i].diners = 1 if i < t else -i - 1
    for i in range(pair.seated - 1, -1, -1):
        opens = i < t or rng.random() * (1 + (i - t * discount) * ratios[i, t]) < 1
        t -= opens
        slots[i].table = t if opens else -1
    for i in range(pair.seated):
        while slots[i].table < 0:
            table = slots[int(rng.random() * i)].table
            if rng.random() * slots[table].diners >= discount:
                slots[i].table = table
                slots[table].diners += 1
