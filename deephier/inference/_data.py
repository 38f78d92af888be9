"""Paths, outcomes and counts as people hold them, turned into checked integer codes."""

import numbers
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from deephier._checks import Array, checked_depth

_PATHS = "a 2-D array, a DataFrame, a list of tuples or the result of contexts()"
_MOST_COUNTED = 2**53


@dataclass(frozen=True)
class Paths:
    """Label k of row i is `labels[codes[starts[i] + k * stride]]`, for k below `lengths[i]`."""

    labels: list[Any]
    codes: Array
    starts: Array
    lengths: Array
    stride: int = 1
    columns: tuple[Any, ...] | None = None

    def column(self, k: int, rows: Array) -> Array:
        return self.codes[self.starts[rows] + k * self.stride]


class Contexts(Sequence[tuple[Any, ...]]):
    """Rows of labels that share one copy of their sequence."""

    def __init__(self, paths: Paths) -> None:
        self.paths = paths

    def __len__(self) -> int:
        return len(self.paths.starts)

    def __getitem__(self, rows: Any) -> Any:
        paths = self.paths
        starts, lengths = paths.starts[rows], paths.lengths[rows]
        if np.ndim(starts):
            return Contexts(Paths(paths.labels, paths.codes, starts, lengths, paths.stride))
        return tuple(paths.labels[code] for code in paths.codes[starts - np.arange(lengths)])

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return (self[row] for row in range(len(self)))

    def __repr__(self) -> str:
        return f"<{len(self):,} contexts of up to {self.paths.lengths.max(initial=0)} items>"


def contexts(sequence: Any, depth: int) -> Contexts:
    """The `paths` of a sequence: row i is the `depth` items before item i, nearest first.

    The first rows are shorter. The result can be sliced by rows, and copies nothing per row.

    Examples
    --------
    >>> list(dh.contexts("abcd", 2))
    [(), ('a',), ('b', 'a'), ('c', 'b')]
    """
    depth = checked_depth(depth)
    labels, codes = _encode("sequence", as_list("sequence", sequence))
    rows = np.arange(len(codes))
    return Contexts(Paths(labels, codes, rows - 1, np.minimum(rows, depth), stride=-1))


def as_list(name: str, values: Any) -> list[Any]:
    """By position, whatever the index."""
    is_ordered = isinstance(values, Iterable) and not isinstance(values, Set | Mapping)
    if not is_ordered or getattr(values, "ndim", 1) != 1:
        raise TypeError(f"{name} must be a sequence with one item per row, got {_kind(values)}")
    if getattr(getattr(values, "dtype", None), "kind", "") in ("M", "m") and isinstance(
        values, np.ndarray
    ):
        return list(values)  # tolist would give integers for some units and dates for others
    return values.tolist() if hasattr(values, "tolist") else list(values)


def read_paths(paths: Any) -> Paths:
    if isinstance(paths, Contexts):
        return paths.paths
    columns = tuple(paths.columns) if hasattr(paths, "columns") else None
    if columns is not None or getattr(paths, "ndim", 1) == 2:
        count, width = paths.shape
        table = [paths[name] for name in columns] if columns is not None else paths.T
        flat = list(chain.from_iterable(as_list("each column of paths", c) for c in table))
        labels, codes = _encode("paths", flat, np.tile(np.arange(count), width))
        return Paths(labels, codes, np.arange(count), np.full(count, width), count, columns)
    if isinstance(paths, str | Set | Mapping) or not isinstance(paths, Iterable):
        raise TypeError(f"paths must be {_PATHS}, got {_kind(paths)}")
    rows = list(paths)
    for number, row in enumerate(rows):
        if not isinstance(row, tuple | list | np.ndarray):
            raise TypeError(
                f"paths must be {_PATHS}, but row {number} is {row!r}. A path of one label is "
                "written (label,), and a table of one column table[[name]]."
            )
    lengths = np.fromiter(map(len, rows), np.int64, len(rows))
    owners = np.repeat(np.arange(len(rows)), lengths)
    labels, codes = _encode("paths", list(chain.from_iterable(rows)), owners)
    return Paths(labels, codes, np.cumsum(lengths) - lengths, lengths)


def read_atoms(atoms: Any, count: int) -> dict[Any, int] | None:
    if atoms is None:
        return None
    labels, codes = _encode("atoms", as_list("atoms", atoms))
    for row in np.flatnonzero(codes != np.arange(len(codes)))[:1]:
        raise ValueError(
            f"atoms must be distinct, but row {row} repeats {labels[codes[row]]!r}"
        )
    if len(labels) != count:
        raise ValueError(f"atoms must name the chain's {count} atoms, got {len(labels)} labels")
    return {label: index for index, label in enumerate(labels)}


def read_outcomes(outcomes: Any, rows: int, atoms: dict[Any, int] | None, count: int) -> Array:
    labels, codes = _encode("outcomes", _one_per_row("outcomes", outcomes, rows))
    if atoms is None:
        allowed = f"integers in [0, {count - 1}], unless atoms names them"
        indices = [int(x) if _is_whole(x) and 0 <= x < count else -1 for x in labels]
    else:
        allowed, indices = "among atoms", [atoms.get(label, -1) for label in labels]
    found = np.array(indices, dtype=np.int64)[codes]
    for row in np.flatnonzero(found < 0)[:1]:
        raise ValueError(f"outcomes must be {allowed}, but row {row} is {labels[codes[row]]!r}")
    return found


def read_counts(counts: Any, rows: int) -> Array:
    """As floats, so that no total overflows before it is held against the limit."""
    if counts is None:
        return np.ones(rows)
    labels, codes = _encode("counts", _one_per_row("counts", counts, rows))
    found = np.array([min(x, 1e30) if _is_whole(x) else -1 for x in labels], np.float64)[codes]
    for row in np.flatnonzero(found < 0)[:1]:
        raise ValueError(
            f"counts must be whole numbers of at least 0, but row {row} is "
            f"{labels[codes[row]]!r}"
        )
    if found.sum() >= _MOST_COUNTED:
        raise ValueError(
            f"counts must add up to less than 2^53 = {_MOST_COUNTED:.2g}, past which float64 "
            "cannot count"
        )
    return found


def _one_per_row(name: str, values: Any, rows: int) -> list[Any]:
    items = as_list(name, values)
    if len(items) != rows:
        raise ValueError(
            f"{name} must have one item for each of the {rows:,} rows of paths, but has "
            f"{len(items):,}: row {min(rows, len(items))} is in only one of them"
        )
    return items


def _encode(
    name: str, items: list[Any], owners: Array | None = None
) -> tuple[list[Any], Array]:
    """The distinct items in order of appearance, and each item's place among them."""

    def row_of(position: int) -> int:
        return position if owners is None else int(owners[position])

    try:
        places = {label: place for place, label in enumerate(dict.fromkeys(items))}
    except TypeError:
        at = next(
            i
            for i, item in enumerate(items)
            if type(item).__hash__ is None or i + 1 == len(items)
        )
        raise TypeError(
            f"{name} must hold single labels, but row {row_of(at)} has {items[at]!r}"
        ) from None
    codes = np.fromiter(map(places.__getitem__, items), np.int32, len(items))
    if missing := [place for label, place in places.items() if _is_missing(label)]:
        row = min(map(row_of, np.flatnonzero(np.isin(codes, missing)).tolist()))
        raise ValueError(f"{name} must have no missing values, but row {row} has one")
    return list(places), codes


def _is_missing(label: Any) -> bool:
    try:
        return label is None or bool(label != label)
    except TypeError:  # pandas' NA will not say whether it equals itself
        return True


def _is_whole(value: Any) -> bool:
    is_number = isinstance(value, numbers.Real | np.bool_)
    return is_number and abs(value) < np.inf and value % 1 == 0


def _kind(value: Any) -> str:
    shape = getattr(value, "shape", None)
    return type(value).__name__ + ("" if shape is None else f" of shape {shape}")
