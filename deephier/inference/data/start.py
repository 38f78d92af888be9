"""Matches the chain's start to the outcomes, by its labels or else by position."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from deephier.inference.data.observations import Atoms, atom_names
from deephier.inference.data.tree import Tree
from deephier.inference.model.chain import Model, Steps

# The odds for the other order above which a fit warns. Under the model that is rarer than 1/20.
_PLAIN_ODDS = 20


def labels_of(chain: Any, name: str, atoms: Iterable[Any] = ()) -> list[Any] | None:
    """The index of the chain's `start` or `base`, if that is a Series.

    Pandas numbers a bare list from 0, so those labels count only if the atoms have them too.
    """
    while not hasattr(chain, name) and hasattr(chain, "chain"):
        chain = chain.chain
    given: Any = getattr(chain, name, None)
    if not hasattr(given, "iloc"):
        return None
    labels = given.index.tolist()
    is_bare = repr(labels) == repr(list(range(len(labels))))
    return None if is_bare and set(map(repr, atoms)) != set(map(repr, labels)) else labels


def matched(model: Model, chain: Any, atoms: Atoms) -> Model:
    """The model with its labelled masses in the order of the atoms."""
    names = atom_names(atoms, model.start.size)
    for name in ("start", "base"):
        if (labels := labels_of(chain, name, names)) is None:
            continue
        if set(labels) == set(names):
            places = {label: place for place, label in enumerate(labels)}
            masses = getattr(model, name)[[places[atom] for atom in names]]
            model = replace(model, **{name: masses})
        elif atoms:
            message = (
                f"the chain's {name} has the labels {labels[:9]}, and the outcomes {names[:9]}"
            )
            if set(labels) & set(names):
                raise ValueError(f"{message}. They must be the same, in any order.")
            warnings.warn(f"{message}, so they are matched by position.", stacklevel=3)
    return model


def check_order(model: Model, tree: Tree, steps: Steps, atoms: list[Any]) -> None:
    """Weigh the start against its reverse, by one Dirichlet-multinomial law for all counts."""
    start, counts = np.asarray(model.start), tree.atom_totals
    concentrations = np.asarray(steps.concentration)[: tree.depth]
    if not (np.all(start > 0) and np.all(concentrations > 0) and counts.any()):
        return
    # Each level adds to the overall shares' variance, and adds less the more nodes it has.
    weights = np.add.reduceat((tree.node_totals / counts.sum()) ** 2, tree.first_nodes[:-1])
    with np.errstate(all="ignore"):
        shapes = np.stack([start, start[::-1]]) / np.sum(weights / concentrations)
        given, reverse = -special.betaln(shapes, counts)[:, counts > 0].sum(axis=1)
        is_plain = reverse - given > np.log(_PLAIN_ODDS)
    commonest = counts.argmax()
    if is_plain and start[::-1][commonest] == start.max() > 3 * start[commonest]:
        warnings.warn(
            f"the outcome {atoms[commonest]!r} has a start of {start[commonest]:.3g}, but is "
            f"{counts[commonest] / counts.sum():.1%} of the observations. The start suits the "
            f"outcomes {atoms[:9]} in the other order. If that was meant, reverse one of them.",
            stacklevel=3,
        )
