"""The sampler for a positive discount: the Chinese restaurant franchise, a customer at a time.

A *pair* is a node and an outcome. Someone who arrives at a pair joins a table, opens one, or
walks past. Those who walk past arrive at the parent's pair, and so does a new table's
messenger, unless that table takes its dish from the noise. All who arrive at a pair are
exchangeable, so nobody's identity is kept.

It follows "A positive discount: one customer at a time" in the fitting chapter.
"""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from deephier._checks import Array
from deephier.inference.compiling import Record, compiled, helper, inlined, record_of
from deephier.inference.data.tree import Tree
from deephier.inference.model.chain import Model, Steps
from deephier.inference.model.prior import Prior
from deephier.inference.samplers.interface import Sampler, Seating
from deephier.inference.samplers.jump import jump, stirling_ratios
from deephier.inference.samplers.learning import TERM, WIDEST, Evidence, learn_step

MAX_VISITS = 100_000_000
# Moves from far below seldom reach a pair. With this many arrivals, each gets its own move.
_CROWD = 4
# The most customers for a jump, and the most ratios that the jumps may need in all.
_MOST_JUMPED, _MOST_RATIOS = 1000, 20_000_000
# Deep pairs cost most and settle first, so one with a longer route sits out some sweeps.
_SHORT_ROUTE, _LEAST_CHANCE = 5, 1 / 3

_LINKS = record_of("parent node level outcome first end least_moves")
_PAIR, _NODE = record_of("seated tables walked noisy free"), record_of("seated tables")
# A pair has a slot for each observation at or below it, from `first` on. Slot i holds the table
# of its i-th seated customer, and the size of its i-th table. Unused tables form a list that
# begins at `free`, and each holds minus the next one's number.
_SLOT = record_of("table diners")
_TERMS = record_of(floats="parent join noise walk total")


class Layout(NamedTuple):
    """What all runs share."""

    links: Array
    start: Array
    base: Array


class State(NamedTuple):
    pairs: Array
    nodes: Array
    slots: Array
    steps: Array


def franchise_sampler(tree: Tree, model: Model, steps: Steps, prior: Prior) -> Sampler[State]:
    if (visits := tree.totals.sum(dtype=float)) > MAX_VISITS:
        raise ValueError(
            f"paths and counts give observations × depth = {visits:,.0f}, and with a positive "
            f"discount the limit is {MAX_VISITS:,}. A discount of 0 has no such limit, so use "
            "a DirichletChain, or fit a sample of the rows."
        )
    links = np.empty(tree.pair_count, _LINKS)
    links["parent"] = tree.parents
    links["node"] = tree.pair_nodes
    links["level"] = tree.level_of(tree.pair_nodes)
    links["outcome"] = tree.outcomes
    links["end"] = np.cumsum(tree.totals)
    links["first"] = links["end"] - tree.totals
    layout = Layout(links, np.asarray(model.start), np.asarray(model.base))
    discounts, learns_discount = steps.discount[: tree.depth], "discount" in prior.learned
    # A learned discount needs new ratios in every sweep, which must not cost much more than it.
    room = 4 * visits / tree.depth if learns_discount else _MOST_RATIOS / len(set(discounts))
    size = int(min(tree.totals.max(initial=0) + 1, room**0.5, _MOST_JUMPED))
    ratios = partial(stirling_ratios, size=size)
    fixed = None if learns_discount else ratios(discounts)
    shared = reseated = np.flatnonzero(tree.totals > 1)
    if np.all(steps.weight == 1) and not steps.noise.any():
        # Only tables are unknown, so moves are needed only where a jump may not reach.
        above = np.where(tree.parents < 0, tree.totals, tree.totals[tree.parents])
        links["least_moves"] = is_moved = (tree.totals > 1) & (above >= size)
        # Only moves and the discount's update ask who sits where.
        reseated = shared if learns_discount else np.flatnonzero(is_moved)
    else:
        links["least_moves"], is_moved = tree.own, (tree.own > 0) | (tree.totals >= _CROWD)
    moved = np.flatnonzero(is_moved).astype(np.int32)
    # Depth first, so that neighbours in time are neighbours in memory.
    moved = moved[np.argsort(_places_depth_first(tree)[tree.pair_nodes[moved]], kind="stable")]
    chances = np.clip(_SHORT_ROUTE / (links["level"][moved] + 1), _LEAST_CHANCE, 1)

    first_slots = np.append(links["first"], int(visits))[tree.first_pairs[tree.first_nodes]]
    sigma = prior.sigma * ("concentration" in prior.learned)
    priors = np.asarray(steps.concentration), sigma, learns_discount

    def start(masses: Array, records: Array, rng: np.random.Generator) -> State:
        pairs, nodes = np.zeros(tree.pair_count, _PAIR), np.zeros(tree.node_count, _NODE)
        slots = np.zeros(int(visits), _SLOT)
        slots["diners"] = np.repeat(links["first"], tree.totals) - np.arange(1, len(slots) + 1)
        state = State(pairs, nodes, slots, records)
        observed = np.repeat(np.arange(tree.pair_count, dtype=np.int32), tree.own.astype(int))
        _start(layout, state, rng.permutation(observed), masses, rng)
        return state

    def sweep(state: State, rng: np.random.Generator) -> None:
        _sweep(layout, state, moved[rng.random(len(moved)) < chances], rng)
        now = fixed or ratios(state.steps["discount"])
        jump(links, layout.start, state, shared, reseated, now, rng)
        if prior.learned:
            _learn(state, tree.first_nodes, first_slots, *priors, rng)

    def record(state: State) -> Seating:
        pairs, nodes, _, records = state
        return Seating(pairs["seated"], pairs["tables"], nodes["tables"], records)

    return Sampler(start, sweep, record, lambda _: visits)


def _places_depth_first(tree: Tree) -> Array:
    """For each node, about how many observations a depth-first walk passes before it."""
    places, parents = np.zeros(tree.node_count), tree.node_parents
    before = np.cumsum(tree.node_totals) - tree.node_totals
    for first, end in pairwise(tree.first_nodes[1:]):
        eldest = np.searchsorted(parents, parents[first:end])
        places[first:end] = places[parents[first:end]] + before[first:end] - before[eldest]
    return places


@compiled
def _learn(
    state: State,
    first_nodes: Array,
    first_slots: Array,
    medians: Array,
    sigma: Array,
    learns_discount: bool,
    rng: np.random.Generator,
) -> None:
    """Given the seating, a level's likelihood depends only on three histograms."""
    for k in range(len(state.steps)):
        nodes = state.nodes[first_nodes[k] : first_nodes[k + 1]]
        sizes = _histogram(state.slots[first_slots[k] : first_slots[k + 1]]["diners"], 1.0)
        evidence = Evidence(
            0.0, _histogram(nodes["seated"], -1.0), _histogram(nodes["tables"], 1.0), sizes
        )
        learn_step(state.steps[k], evidence, medians[k], sigma[k], learns_discount, WIDEST, rng)


@helper
def _histogram(counts: Array, sign: float) -> Array:
    """A term for each count above 1 that occurs."""
    largest = 0
    for count in counts:
        largest = max(largest, count)
    times = np.zeros(largest + 1)
    for count in counts:
        if count > 1:
            times[count] += 1
    found = np.nonzero(times)[0]
    terms = np.empty(len(found), TERM)
    for at, count in enumerate(found):
        terms[at].count, terms[at].times, terms[at].share = count, sign * times[count], 1
    return terms


@inlined
def _resize(pair: Record, node: Record, slot: Record, table: int, change: int) -> None:
    """Seat a customer, or remove one. The free table opens, and an empty one closes."""
    if table == pair.free:
        pair.free, slot.diners = -slot.diners, 0
    opened = int(slot.diners + change > 0) - int(slot.diners > 0)
    pair.seated += change
    node.seated += change
    slot.diners += change
    pair.tables, node.tables = pair.tables + opened, node.tables + opened
    if not slot.diners:
        slot.diners, pair.free = -pair.free, table


@inlined
def _weigh(
    term: Record, pair: Record, node: Record, step: Record, p: float, base: float
) -> float:
    """Fill in a newcomer's four choices as running totals, and return the node's prediction."""
    c, d, a, noise = step.concentration, step.discount, step.weight, step.noise
    each = a / (c + node.seated) if node.seated else 0.0
    fresh = each * (c + d * node.tables) if node.seated else a
    term.parent, term.join = p, each * (pair.seated - d * pair.tables)
    term.noise = term.join + fresh * noise * base
    # If both those terms are 0 then p cancels, so it may underflow without harm.
    unit = p if term.noise > 0 else 1.0
    term.walk = term.noise + (1 - a) * unit
    term.total = term.walk + fresh * (1 - noise) * unit
    return term.noise + (1 - a + fresh * (1 - noise)) * p


@compiled
def _start(
    layout: Layout, state: State, order: Array, masses: Array, rng: np.random.Generator
) -> None:
    """Seat a newcomer at each of these pairs.

    The masses stand in for the parents' predictions, which makes the runs' starts differ.
    """
    (links, start, base), (pairs, nodes, slots, steps) = layout, state
    route, terms = np.empty(len(steps), np.int32), np.empty(len(steps), _TERMS)
    for index in order:
        depth, outcome = _trace_route(links, index, route), links[index].outcome
        p = start[outcome]
        for up in range(depth - 1, -1, -1):
            pair, node = pairs[route[up]], nodes[links[route[up]].node]
            p = _weigh(terms[up], pair, node, steps[depth - 1 - up], p, base[outcome])
            p = masses[route[up]] if p else 0.0
        _seat(links, pairs, nodes, slots, steps, route, depth, terms, rng)


@compiled
def _sweep(layout: Layout, state: State, order: Array, rng: np.random.Generator) -> None:
    """Seat the arrivals at these pairs again."""
    (links, start, base), (pairs, nodes, slots, steps) = layout, state
    route, terms = np.empty(len(steps), np.int32), np.empty(len(steps), _TERMS)
    for index in order:
        arrivals, outcome = pairs[index].seated + pairs[index].walked, links[index].outcome
        if not (moves := arrivals if arrivals >= _CROWD else links[index].least_moves):
            continue
        depth = _trace_route(links, index, route)
        # The terms above `changed` are up to date.
        changed, terms[depth - 1].parent = depth - 1, start[outcome]
        for move in range(moves):
            changed = max(changed, _unseat(links, pairs, nodes, slots, route, depth, move, rng))
            p = terms[changed].parent
            for up in range(changed, -1, -1):
                pair, node = pairs[route[up]], nodes[links[route[up]].node]
                p = _weigh(terms[up], pair, node, steps[depth - 1 - up], p, base[outcome])
            changed = _seat(links, pairs, nodes, slots, steps, route, depth, terms, rng)


@inlined
def _trace_route(links: Array, index: int, route: Array) -> int:
    """Write the pairs from this one upwards, and return their number."""
    depth = 0
    while index >= 0:
        route[depth], index, depth = index, links[index].parent, depth + 1
    return depth


@inlined
def _unseat(
    links: Array,
    pairs: Array,
    nodes: Array,
    slots: Array,
    route: Array,
    depth: int,
    move: int,
    rng: np.random.Generator,
) -> int:
    """Remove a random arrival, and whatever that empties above it. Return how far that went."""
    for up in range(depth):
        link, pair = links[route[up]], pairs[route[up]]
        arrivals = pair.seated + pair.walked
        customer = int(rng.random() * arrivals) if arrivals > 1 else 0
        if customer >= pair.seated:
            pair.walked -= 1
            continue
        # Any customer will do, and taking them in order is kind to the cache.
        customer = customer if up else move % pair.seated
        table = slots[link.first + customer].table
        _resize(pair, nodes[link.node], slots[link.first + table], table, -1)
        slots[link.first + customer].table = slots[link.first + pair.seated].table
        if table != pair.free:
            return up
        if pair.noisy and rng.random() * (pair.tables + 1) < pair.noisy:
            pair.noisy -= 1
            return up
    return depth - 1


@inlined
def _seat(
    links: Array,
    pairs: Array,
    nodes: Array,
    slots: Array,
    steps: Array,
    route: Array,
    depth: int,
    terms: Array,
    rng: np.random.Generator,
) -> int:
    """Choose a term at each level until one needs nothing from above. Return its place."""
    for up in range(depth):
        link, pair, term = links[route[up]], pairs[route[up]], terms[up]
        spot, table = rng.random() * term.total if term.walk else 0.0, pair.free
        if term.noise <= spot < term.walk:
            pair.walked += 1
            continue
        # A random customer picks a table by size. Refusals take off the discount.
        while spot < term.join and table == pair.free:
            neighbours = slots[link.first + int(rng.random() * pair.seated)].table
            size = slots[link.first + neighbours].diners
            if rng.random() * size >= steps[depth - 1 - up].discount:
                table = neighbours
        slots[link.first + pair.seated].table = table
        _resize(pair, nodes[link.node], slots[link.first + table], table, 1)
        if spot < term.noise:
            pair.noisy += spot >= term.join
            return up
    return depth - 1
