"""Finds totals among counts by their sums alone, whatever they are called."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import special

from deephier._checks import Array

_FALSE_ALARMS = 0.005  # for each of a table's rows and its columns


class _Nodes(NamedTuple):
    """One level of the table's tree."""

    parents: Array
    labels: Array
    sums: Array
    lengths: Array  # in rows


def sorting_keys(codes: Array) -> list[Array]:
    """For each k, a number for each row, which sorts as the row's first k codes do."""
    keys = [np.zeros(len(codes), np.int64)]
    for column in codes.T:
        joined = keys[-1] * (column.max(initial=0) + 2) + column
        keys.append(np.unique(joined, return_inverse=True)[1])
    return keys


def rows_of_totals(codes: Array, counts: Array) -> Array:
    """The rows, or whole branches, that equal the sum of two or more rows beside them.

    The lowest are found first and set aside, so that a grand total stands out above subtotals.
    """
    keys = [*sorting_keys(codes), np.arange(len(codes))]
    is_kept, is_total = counts.any(axis=1), np.zeros(len(codes), bool)
    for k, find in product(reversed(range(len(keys) - 1)), (_as_one_sibling, _as_all_siblings)):
        rows = np.flatnonzero(is_kept & ~is_total)
        _, firsts, nodes = np.unique(keys[k + 1][rows], return_index=True, return_inverse=True)
        labels = codes[rows[firsts], k] + 1 if k < codes.shape[1] else np.arange(len(firsts))
        parents, sums = keys[k][rows[firsts]], _add_up(counts[rows], nodes)
        is_total[rows] = find(_Nodes(parents, labels, sums, np.bincount(nodes)))[nodes]
    return np.flatnonzero(is_total)


def _as_all_siblings(nodes: _Nodes) -> Array:
    parents, labels, sums, _ = nodes
    siblings = np.bincount(parents) - 1
    is_tried = siblings[parents] > 1
    matches = is_tried & np.all(2 * sums == _add_up(sums, parents)[parents], axis=1)
    logs = np.where(matches, _log_chance(sums, siblings[parents]), 0)
    # One label that matches under every parent is no accident, even with small counts.
    is_steady = np.bincount(labels, is_tried & ~matches)[labels] == 0
    logs = np.where(is_steady & matches, np.bincount(labels, logs)[labels], logs)
    return logs < np.log(_FALSE_ALARMS / (np.sum(siblings > 1) + 1))


def _as_one_sibling(nodes: _Nodes) -> Array:
    """A spreadsheet writes the subtotal of "East" as one row, under a label of its own."""
    parents, _, sums, lengths = nodes
    is_row = lengths == 1
    if not (pairs := np.bincount(parents, is_row) @ np.bincount(parents, ~is_row)):
        return np.zeros(len(sums), bool)
    twins = np.unique(np.c_[parents, sums], axis=0, return_inverse=True)[1].ravel()
    matches = is_row & (np.bincount(twins, ~is_row)[twins] > 0)
    return matches & (_log_chance(sums, 1) < np.log(_FALSE_ALARMS / 2 / pairs))


def column_of_totals(counts: Array) -> int | None:
    found = rows_of_totals(np.empty((counts.shape[1], 0), int), counts.T)
    return int(found[0]) if len(found) else None


def _add_up(counts: Array, groups: Array) -> Array:
    sums = np.zeros((groups.max(initial=-1) + 1, counts.shape[1]))
    np.add.at(sums, groups, counts)
    return sums


def _log_chance(sums: Array, siblings: Array | int) -> Array:
    """Roughly, that a node is as large as its siblings together, and then splits as they do."""

    def log_ways_to_halve(half: Array) -> Array:
        """C(2n, n)/4ⁿ."""
        return special.betaln(half + 0.5, 0.5) - np.log(np.pi)

    sizes = sums.sum(axis=1)
    split = log_ways_to_halve(sums).sum(axis=1) - log_ways_to_halve(sizes)
    return split + np.log(3 / (sizes * np.maximum(siblings, 1)))
