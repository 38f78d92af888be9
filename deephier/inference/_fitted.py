"""The result of a fit."""

import math
from dataclasses import dataclass
from typing import Any, Self

from deephier._checks import Array, Seed, Size, generator, size_to_shape, within_limit
from deephier.inference import _storage
from deephier.inference._data import read_outcomes, read_paths
from deephier.inference._diagnostics import Diagnostics, describe
from deephier.inference._masses import Query, Seatings
from deephier.inference._model import Model
from deephier.inference._tree import Tree
from deephier.tower import Tower


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Fitted:
    """The result of `fit`. Print it to see its diagnostics, and pickle it to save it.

    A path that was never observed is a new node.

    Attributes
    ----------
    diagnostics : Diagnostics or None
        The figures of the test that the fit ran on itself. Release 0.2 ran none.
    warmup : int
        The sweeps that each run discarded.
    trace : ndarray of int
        The first run's number of tables: after each sweep of warm-up, and then each time that
        a seating was kept. It can look settled when the masses are not, so trust `diagnostics`.
    """

    trace: Array
    warmup: int
    diagnostics: Diagnostics | None
    _observations: int
    _atoms: dict[Any, int] | None
    _columns: tuple[Any, ...] | None
    _model: Model
    _tree: Tree
    _seatings: Seatings

    @property
    def samples(self) -> int:
        """The number of seatings kept in all: evenly spaced, and from the runs in turn."""
        return len(self._seatings)

    def __repr__(self) -> str:
        tree, found = self._tree, self.diagnostics
        size = (
            f"Posterior from {self._observations:,} observations of {tree.atoms:,} atoms, on "
            f"{tree.node_count:,} nodes.\n{self.samples:,} seatings kept"
        )
        if found is None:
            return (
                f"{size}, by release 0.2. Its sampler ran no test, and could be wrong at large "
                "counts, so fit again."
            )
        return (
            f"{size} from {found.chains} run{'s' * (found.chains > 1)} of {found.sweeps:,} "
            f"sweeps, after {self.warmup:,} of warm-up.\n"
            + describe(found, level_names(self._columns, tree.depth), list(range(tree.depth)))
        )

    def __getstate__(self) -> dict[str, Any]:
        return _storage.save(vars(self))

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(_storage.load(saved))

    def __deepcopy__(self, memo: Any = None) -> Self:
        """A fit never changes, and a copy by way of pickle would lose a lambda."""
        return self

    __copy__ = __deepcopy__

    def predict(self, paths: Any) -> Array:
        """The posterior mean masses, as float64 of shape (rows, atoms).

        A mean below float64's range is 0 here; `log_predictive` has no such limit.
        """
        query = self._query(paths)
        way_round = "Predict in batches, or use log_predictive."
        within_limit(query.rows * self._tree.atoms, "paths", way_round)
        return query.means()

    def log_predictive(self, paths: Any, outcomes: Any) -> Array:
        """The natural log of each row's predictive probability, of shape (rows,).

        It is ``-inf`` only for an outcome to which the model gives no mass at all.
        """
        query = self._query(paths)
        return query.log_means(self._outcomes(outcomes, query.rows))

    def sample(
        self, paths: Any, size: Size = None, rng: Seed = None, *, outcomes: Any = None
    ) -> Tower:
        """Draw the nodes' masses from the posterior: a kept seating, then exact draws given it.

        Parameters
        ----------
        paths
            As for `fit`.
        size : int or tuple of int, optional
            The number of draws. None gives one and drops the first axis.
        rng : int or numpy.random.Generator, optional
        outcomes : sequence, optional
            Draw only each row's own outcome, which saves a draw for each of the other atoms.
            Each row then has its right law, but the rows are not one joint draw.

        Returns
        -------
        Tower of shape (size, rows, atoms), or (size, rows) with `outcomes`
        """
        query, batch, rng = self._query(paths), size_to_shape(size), generator(rng)
        wanted = None if outcomes is None else self._outcomes(outcomes, query.rows)
        shape = (query.rows, self._tree.atoms) if wanted is None else (query.rows,)
        within_limit(
            math.prod(batch + shape), "size and paths", "Pass outcomes, or fewer rows."
        )
        states = rng.integers(self.samples, size=math.prod(batch))
        return query.draw(states, wanted, rng).reshape(batch + shape)

    def _query(self, paths: Any) -> Query:
        read = read_paths(paths)
        ours, theirs = self._columns or (), read.columns or ()
        if any(a != b and b in ours for a, b in zip(ours, theirs, strict=False)):
            raise ValueError(f"paths must have its columns in the order {ours}, got {theirs}")
        return Query(self._model, self._tree, self._seatings, read)

    def _outcomes(self, outcomes: Any, rows: int) -> Array:
        return read_outcomes(outcomes, rows, self._atoms, self._tree.atoms)


# A pickle then names the class by its public path, so the private one is free to change.
Fitted.__module__ = "deephier.inference"


def level_names(columns: tuple[Any, ...] | None, depth: int) -> list[str]:
    numbered = (f"level {k}" for k in range(1, depth))
    return ["population", *(map(str, columns) if columns else numbered)][:depth]
