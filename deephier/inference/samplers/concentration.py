"""The count sampler's update of a concentration, with its level's masses and tables summed out.

Given the tables, a large concentration could hardly move: nearly everyone has opened one.
"""

import numpy as np

from deephier._checks import Array
from deephier.inference.compiling import Record, helper, inlined, log, record_of
from deephier.inference.model.chain import Steps
from deephier.inference.model.prior import Prior
from deephier.inference.samplers.laws import around
from deephier.inference.samplers.layout import Layout, State
from deephier.inference.samplers.learning import TERM, WIDEST, Evidence, learn_step

_LEARNER = record_of("updates", "centre sigma window")
# The slice's window follows the size of the moves for so many updates, and is then fixed.
_TUNING, _WINDOW_PER_MOVE, _WIDE_NOW_AND_THEN = 150, 8, 0.1
# Equal counts share a term, which is found by their remainder on dividing by this.
_SLOTS = 64
_MANY_TERMS = 5000


def learners_for(steps: Steps, prior: Prior) -> Array:
    """For each step, the prior's median and width, and the window of the slice sampler."""
    learners = np.zeros(len(steps.noise), _LEARNER)
    learners["centre"], learners["sigma"] = np.asarray(steps.concentration), prior.sigma
    learners["window"] = WIDEST
    return learners


@helper
def learn_concentration(
    layout: Layout, state: State, k: int, learner: Record, rng: np.random.Generator
) -> None:
    links, pairs, step = layout.pairs, state.pairs, state.steps[k]
    first, end = layout.first_nodes[k], layout.first_nodes[k + 1]
    terms = np.empty(layout.nodes[end].first - layout.nodes[first].first + end - first, TERM)
    last, power, used = np.zeros(_SLOTS, np.int64), 0.0, 0
    for node in range(first, end):
        power -= state.nodes[node].seated > 0
        used = _add_term(terms, used, 0, last, state.nodes[node].seated, -1.0, 1.0)
    # The parents of the population's pairs come after all the others.
    above = layout.nodes[layout.first_nodes[k - 1]].first if k else links[0].parent
    for i in range(above, layout.nodes[first].first if k else len(pairs)):
        siblings = used
        for at in range(links[i].first_child, links[i + 1].first_child):
            child = layout.children[at]
            q = around(step, pairs[i].mass, layout.base[links[child].outcome])
            power += pairs[child].seated > 0
            used = _add_term(terms, used, siblings, last, pairs[child].seated, 1.0, q)
    crowds = _grouped(terms[:used]) if used > _MANY_TERMS else terms[:used]
    evidence, before = Evidence(power, crowds, terms[:0], terms[:0]), step.concentration
    window = WIDEST if rng.random() < _WIDE_NOW_AND_THEN else learner.window
    learn_step(step, evidence, learner.centre, learner.sigma, False, window, rng)
    if learner.updates < _TUNING:
        wanted = min(_WINDOW_PER_MOVE * abs(log(step.concentration / before)), WIDEST)
        learner.window += (wanted - learner.window) / 10
        learner.updates += 1


@helper
def _grouped(terms: Array) -> Array:
    """A counting sort. Loops of one length, side by side, let the processor run ahead."""
    places, grouped = np.zeros(2 * _SLOTS + 1, np.int64), np.empty(len(terms), TERM)
    for term in terms:
        places[_kind(term) + 1] += 1
    for kind in range(2 * _SLOTS):
        places[kind + 1] += places[kind]
    for term in terms:
        grouped[places[_kind(term)]] = term
        places[_kind(term)] += 1
    return grouped


@inlined
def _kind(term: Record) -> int:
    return int(term.count) % _SLOTS + _SLOTS * (term.times > 1)


@inlined
def _add_term(
    terms: Array, used: int, since: int, last: Array, count: float, times: float, share: float
) -> int:
    """Join an equal term from number `since` on, if there is one. Return the terms in use."""
    if count < 2:
        return used
    at = last[int(count) % _SLOTS]
    if since <= at < used and terms[at].count == count:
        terms[at].times += times
        return used
    last[int(count) % _SLOTS] = used
    terms[used].count, terms[used].times, terms[used].share = count, times, share
    return used + 1
