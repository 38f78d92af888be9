"""A fit as a version number and plain values, and the migration of each earlier version.

Version 1 (release 0.2) had no number, and pickled its attributes as they stood. To open it,
`Fitted`, `Model`, `Tree` and the chains' classes must keep those names.
Version 2 (release 0.3) lacks the last five fields of `Diagnostics`, which then are None.
"""

import pickle
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from deephier._checks import Array
from deephier._schedules import ScheduleError
from deephier.inference.data.tree import Tree, compact
from deephier.inference.diagnostics.checks import Diagnostics
from deephier.inference.model.chain import Model, Recorded, read_chain
from deephier.inference.result.masses import Seatings
from deephier.tower import Tower

VERSION = 3
Fields = dict[str, Any]


@dataclass(frozen=True)
class _SavedFunction:
    """A schedule's values at the fitted steps, and the function's own pickle if it has one."""

    name: str
    values: Array
    pickled: bytes

    def __call__(self, step: int) -> float:
        if step < len(self.values):
            return self.values[step]
        try:
            function = pickle.loads(self.pickled)
        except (EOFError, AttributeError, ImportError):
            raise ScheduleError(
                f"{self.name} was a function that the saved fit could not keep, so it has only "
                f"the {len(self.values)} values that were used. To go deeper, fit again with a "
                "number or a longer sequence.",
                len(self.values),
            ) from None
        return function(step)


def _save_schedule(name: str, given: Any, depth: int) -> Any:
    if isinstance(given, _SavedFunction):
        return asdict(given)
    if not callable(given):
        return np.array(given, dtype=float)
    pickled, is_recorded = b"", isinstance(given, Recorded)
    with suppress(pickle.PicklingError, AttributeError, TypeError):
        if not (is_recorded and given.has_changed()):
            pickled = pickle.dumps(given.function if is_recorded else given)
    return asdict(
        _SavedFunction(name, np.array([float(given(k)) for k in range(depth)]), pickled)
    )


def save(fields: Fields) -> Fields:
    model, tree, diagnostics = fields["_model"], fields["_tree"], fields["diagnostics"]
    return {
        "version": VERSION,
        "trace": fields["trace"],
        "warmup": fields["warmup"],
        "diagnostics": diagnostics and asdict(diagnostics),
        "observations": fields["_observations"],
        "atoms": fields["_atoms"],
        "columns": fields["_columns"],
        "start": (model.start.layer, model.start.top),
        "base": (model.base.layer, model.base.top),
        "schedules": {k: _save_schedule(k, v, tree.depth) for k, v in model.schedules.items()},
        "rescale": model.rescale,
        "family": model.family,
        "parameters": fields["parameters"],
        "sigma": fields["_sigma"],
        "learned": fields["_seatings"].learned,
        "labels": tree.labels,
        "node_keys": tree.node_keys,
        "pair_keys": tree.pair_keys,
        "own": tree.own,
        "seated": fields["_seatings"].seated,
        "tables": fields["_seatings"].tables,
    }


def load(saved: Fields) -> Fields:
    if "version" not in saved:
        return _load_version_1(saved)
    if saved["version"] > VERSION:
        raise ValueError(
            f"this fit was saved in format {saved['version']}, and this deephier reads 1 to "
            f"{VERSION}. Upgrade deephier to open it."
        )
    start, base = (Tower.from_layers(*saved[name]) for name in ("start", "base"))
    schedules = {
        name: _SavedFunction(**given) if isinstance(given, dict) else given
        for name, given in saved["schedules"].items()
    }
    keys = (saved[name] for name in ("labels", "node_keys", "pair_keys", "own"))
    return {
        "trace": saved["trace"],
        "warmup": saved["warmup"],
        "diagnostics": saved["diagnostics"] and Diagnostics(**saved["diagnostics"]),
        "_observations": saved["observations"],
        "_atoms": saved["atoms"],
        "_columns": saved["columns"],
        "_model": Model(start, base, schedules, saved["rescale"], saved["family"]),
        "_tree": Tree(start.size, *keys),
        "_seatings": Seatings(saved["seated"], saved["tables"], saved["learned"]),
        "parameters": saved["parameters"],
        "_sigma": saved["sigma"],
    }


def _load_version_1(saved: Fields) -> Fields:
    model = vars(saved["_model"])
    tree = vars(saved["_tree"])
    counts = saved["_at_pairs"][:, :-1]
    keys = list(tree["_places"]), tree["_node_keys"], tree["pair_keys"], np.empty(0, np.uint8)
    return {
        name: saved[name] for name in ("trace", "warmup", "_observations", "_atoms", "_columns")
    } | {
        "diagnostics": None,
        "_model": read_chain(model["_inertia"] or model["_noise"] or model["_core"]),
        "_tree": Tree(tree["atoms"], *keys),
        "_seatings": Seatings(compact(counts[..., 0]), compact(counts[..., 1]), {}),
        "parameters": {},
        "_sigma": 0.0,
    }
