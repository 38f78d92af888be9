"""Outcomes and counts as people hold them: row by row, or with a column for each atom."""

import numbers
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np

from deephier._checks import Array
from deephier._paths import Paths, column_names, encode_complete, row_name

Atoms = dict[Any, int] | None
MOST_COUNTED = 2**53
_TOTALS = ("all", "total", "trials")
_FAILURES = ("no", "false", "fail", "failed", "failure", "failures")
_BINARY_HEADINGS = {str(x): x for x in (True, False, 1, 0, 1.0, 0.0)}


@dataclass(frozen=True)
class Observations:
    """Entry i is `counts[i]` of the atom `outcomes[i]`, at row `rows[i]` of the paths."""

    rows: Array
    outcomes: Array
    counts: Array
    atoms: Atoms  # the first labels name the atoms, and any others are second names


def atom_names(atoms: Atoms, size: int) -> list[Any]:
    """One name for each atom: its first label, or else its number."""
    return list(atoms or range(size))[:size]


def read_observations(
    paths: Paths,
    outcomes: Any,
    counts: Any,
    atoms: Any,
    size: int,
    is_beta: bool,
    start_labels: list[Any] | None,
) -> Observations:
    """The start's labels name the atoms if the data alone cannot."""
    rows, names = len(paths.lengths), _read_atoms(atoms, size)
    if outcomes is not None:
        labels, codes = _one_per_row("outcomes", outcomes, rows)
        if names is None and set(labels) & set(start_labels or ()) - set(range(size)):
            names = _read_atoms(start_labels, size)
        table = (
            np.ones((rows, 1))
            if counts is None
            else _read_counts("counts", counts, rows)[:, None]
        )
    else:
        must_be_whole = names is None and start_labels is None
        labels, table = _read_table(paths, counts, size, must_be_whole)
        if names is None and table.shape[1] != size:
            names = _read_atoms(start_labels, size)
        if is_beta and names is None and labels is not None:
            labels = _beta_columns(labels)
        is_binary = is_beta and labels is not None and set(labels) <= {0, 1}
        if names is None and labels is not None and not is_binary:
            names = _read_atoms(labels, size)
    if is_beta:
        kind = bool if any(isinstance(label, bool) for label in labels or ()) else int
        names = names or {}
        names |= {kind(x): 1 - x for x in (1, 0) if x not in names}
    if table.sum() >= MOST_COUNTED:
        raise ValueError(
            f"counts must add up to less than 2^53 = {MOST_COUNTED:.2g}, past which float64 "
            "cannot count"
        )
    at, columns = np.nonzero(table)
    if outcomes is not None:
        found = _indices("outcomes", outcomes, labels, codes, names, size)[at]
    elif labels is None:
        found = columns
    else:
        found = _indices(
            "the columns of counts", None, labels, np.arange(len(labels)), names, size
        )
        found = found[columns]
    return Observations(at, found, table[at, columns], names)


def read_outcomes(outcomes: Any, rows: int, atoms: Atoms, size: int) -> Array:
    return _indices(
        "outcomes", outcomes, *_one_per_row("outcomes", outcomes, rows), atoms, size
    )


def _beta_columns(names: list[Any]) -> list[Any]:
    """A crosstab sorts the failures first, and a CSV turns its headings into text."""
    if all(str(name) in _BINARY_HEADINGS for name in names):
        return [_BINARY_HEADINGS[str(name)] for name in names]
    if str(names[0]).lower() in _FAILURES:
        raise ValueError(
            f"counts must have a BetaChain's successes first, but begins with {names[0]!r}. "
            "Reorder the columns, or name them in atoms with the successes first."
        )
    return names


def _read_atoms(atoms: Any, size: int) -> Atoms:
    if atoms is None:
        return None
    labels, codes = encode_complete("atoms", atoms)
    if len(labels) < len(codes):
        row = np.argmax(codes != np.arange(len(codes)))
        raise ValueError(
            f"atoms must be distinct, but row {row} repeats {labels[codes[row]]!r}"
        )
    if len(labels) != size:
        raise ValueError(f"atoms must name the chain's {size} atoms, got {len(labels)} labels")
    return {label: index for index, label in enumerate(labels)}


def _indices(
    name: str, given: Any, labels: Any, codes: Array, atoms: Atoms, size: int
) -> Array:
    if atoms is None:
        allowed = f"integers in [0, {size - 1}], unless atoms names them"
        indices = [int(x) if _is_whole(x) and 0 <= x < size else -1 for x in labels]
    else:
        allowed = (
            f"among atoms ({', '.join(map(repr, list(atoms)[:5]))}{', …' * (len(atoms) > 5)})"
        )
        indices = [atoms.get(label, -1) for label in labels]
    found = np.array(indices, dtype=np.int64)[codes]
    if (found < 0).any():
        at = np.argmax(found < 0)
        place = "one" if given is None else row_name(given, at)
        raise ValueError(f"{name} must be {allowed}, but {place} is {labels[codes[at]]!r}")
    return found


def _read_table(paths: Paths, counts: Any, size: int, must_be_whole: bool) -> tuple[Any, Array]:
    """The columns' names, if they have any, and the counts."""
    names, rows = column_names("counts", counts), len(paths.lengths)
    if names is None and np.ndim(cells := np.array(counts, dtype=object)) != 2:
        raise TypeError(
            "outcomes must be given, unless counts is a table with a column for each atom. For "
            "a sparse matrix, pass counts.toarray()."
        )
    columns = (
        dict(enumerate(cells.T)) if names is None else {name: counts[name] for name in names}
    )
    table = np.zeros((rows, len(columns)))
    for at, (name, column) in enumerate(columns.items()):
        table[:, at] = _read_counts(f"counts in column {name!r}", column, rows)
    _refuse_totals(paths, names, table)
    heading = getattr(counts, "columns", None)
    if type(heading).__name__ == "RangeIndex" and heading.name is None:  # type: ignore[union-attr]
        names = None  # pandas made these up
    if len(columns) != size and (must_be_whole or names is None):
        raise ValueError(
            f"counts must have a column for each of the chain's {size} atoms, but has "
            f"{len(columns)}. If it lacks an atom that never occurred, name them all in atoms."
        )
    return names, table


def _refuse_totals(paths: Paths, names: tuple[Any, ...] | None, table: Array) -> None:
    """A margin would pass for an outcome or a group, and be counted twice."""
    for what, cells in (("column", table.T), ("row", table)):
        if len(cells) < 2 or not cells.any():
            continue
        for at in np.flatnonzero(np.all(2 * cells >= cells.sum(axis=0), axis=1)):
            if what == "column":
                label = names and names[at]
            else:
                label = paths.lengths[at] and paths.labels[paths.codes[paths.starts[at]]]
            if str(label).lower() in _TOTALS:
                raise ValueError(
                    f"counts must hold no totals, but its {what} {label!r} looks like one. "
                    "Drop a crosstab's margins, and for trials give the failures. If it is no "
                    "total, rename it."
                )


def _read_counts(name: str, counts: Any, rows: int) -> Array:
    """As floats, so that no total overflows before it is held against the limit."""
    labels, codes = _one_per_row(name, counts, rows, "If that means none, use .fillna(0).")
    found = np.array([min(x, 1e30) if _is_whole(x) else -1 for x in labels], np.float64)[codes]
    if (found < 0).any():
        row = np.argmax(found < 0)
        raise ValueError(
            f"{name} must be whole numbers of at least 0, but {row_name(counts, row)} is "
            f"{labels[codes[row]]!r}. Weights and shares will not do. For a rounding error, "
            "use .round(), and for a table of text, dh.tally."
        )
    return found


def _one_per_row(
    name: str, values: Any, rows: int, advice: str = "Drop such rows, as with .dropna()."
) -> tuple[list[Any], Array]:
    labels, codes = encode_complete(name, values, advice)
    if len(codes) != rows:
        raise ValueError(
            f"{name} must have one item for each of the {rows:,} rows of paths, but has "
            f"{len(codes):,}: row {min(rows, len(codes))} is in only one of them"
        )
    return labels, codes


def _is_whole(value: Any) -> bool:
    is_number = isinstance(value, numbers.Real | Decimal | np.bool_)
    return is_number and abs(value) < np.inf and (abs(value) > 1e20 or value % 1 == 0)
