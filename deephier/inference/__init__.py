"""The posterior of a Dirichlet or Pitman-Yor hierarchy, given counts."""

import warnings
from typing import Any

import numpy as np

from deephier._checks import Seed, generator, whole_number, within_limit
from deephier.chains import Chain
from deephier.inference._data import (
    contexts,
    read_atoms,
    read_counts,
    read_outcomes,
    read_paths,
)
from deephier.inference._diagnostics import ConvergenceWarning, Diagnostics, describe
from deephier.inference._fitted import Fitted, level_names
from deephier.inference._model import Steps, read_chain
from deephier.inference._tree import grow_tree

__all__ = ["ConvergenceWarning", "Diagnostics", "Fitted", "contexts", "fit"]

_CHAINS, _MOST_CHAINS, _MOST_SAMPLES = 4, 100, 1_000_000


def fit(
    chain: Chain,
    paths: Any,
    outcomes: Any,
    *,
    counts: Any = None,
    atoms: Any = None,
    chains: int | None = None,
    samples: int | None = None,
    rng: Seed = None,
    progress: bool = True,
) -> Fitted:
    """Fit a hierarchy to observations, and test the result. It needs the extra `fit`.

    Row i is `counts[i]` observations of `outcomes[i]` at the node `paths[i]`. Rows are matched
    by position, whatever their index. The empty path is the whole population, the chain's
    first draw around its start, so a path of k labels is at depth k + 1.

    Several Markov chains run from different starts until they agree. If they have not when
    their budget ends, the fit gives a `ConvergenceWarning`. With a discount of 0, counts of any
    size are quick. With a positive one, each observation is moved in turn, so large counts mix
    slowly, and the depths of all observations may add up to 100 million.

    Parameters
    ----------
    chain : DirichletChain or PitmanYorChain
        Alone, inside `Inertia`, inside `NoiseMixing`, or as ``Inertia(NoiseMixing(...))``.
    paths : 2-D array, DataFrame, list of tuples, or the result of `contexts`
        One row of labels for each node, from the top down. Tuples may differ in length.
    outcomes : sequence
        Indices into the chain's start, or labels if `atoms` is given.
    counts : sequence of whole numbers, optional
    atoms : sequence, optional
        The atoms' labels, in the order of the chain's start.
    chains : int, optional
        The number of independent runs. The default is 4.
    samples : int, optional
        The number of seatings kept, in all. Each run makes at least so many sweeps after its
        warm-up, and more if the test needs them. The default runs from 2,000 for small data
        down to 12 for large.
    rng : int or numpy.random.Generator, optional
    progress : bool
        Whether a fit that passes three seconds shows a progress bar.

    Examples
    --------
    >>> chain = dh.Inertia(dh.DirichletChain([0.5, 0.5], concentration=2), weight=0.9)
    >>> paths = [("north", "a"), ("north", "b"), ("south",)]
    >>> fitted = dh.fit(chain, paths, ["yes", "yes", "no"], atoms=["yes", "no"], rng=0)
    >>> fitted.predict([("north", "c")]).round(1).tolist()
    [[0.7, 0.3]]
    >>> fitted.sample([("north", "a"), ("east",)], size=100, rng=0).shape
    (100, 2, 2)
    """
    model, read, rng = read_chain(chain), read_paths(paths), generator(rng)
    names, depths = read_atoms(atoms, model.start.size), read.lengths + 1
    chains = _CHAINS if chains is None else whole_number("chains", chains, 1, _MOST_CHAINS)
    samples = None if samples is None else whole_number("samples", samples, 1, _MOST_SAMPLES)
    counts = read_counts(counts, len(depths))
    outcomes = read_outcomes(outcomes, len(depths), names, model.start.size)
    steps = model.steps_for(read.lengths)
    if (is_impossible := (counts > 0) & ~model.is_possible(steps, depths, outcomes)).any():
        row = int(is_impossible.argmax())
        label = list(names)[outcomes[row]] if names else int(outcomes[row])
        raise ValueError(
            f"outcomes must have a positive base mass, but row {row} is {label!r}, to which "
            "the chain gives a mass of 0"
        )
    tree = grow_tree(read, outcomes, counts, model.start.size)
    within_limit((samples or 0) * tree.pair_count, "samples", "Keep fewer.")

    # These load Numba, which is optional and slow to import.
    from deephier.inference._counts import count_sampler
    from deephier.inference._franchise import franchise_sampler
    from deephier.inference._loop import run_sampler

    sampler = (franchise_sampler if steps.discount.any() else count_sampler)(tree, model, steps)
    outcome = run_sampler(
        sampler, tree, model, steps, chains=chains, samples=samples, rng=rng, progress=progress
    )
    if outcome.diagnostics.failed_levels:
        names_of_levels = level_names(read.columns, tree.depth)
        message = _advice(outcome.diagnostics, names_of_levels, steps)
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return Fitted(
        trace=outcome.trace,
        warmup=outcome.warmup,
        diagnostics=outcome.diagnostics,
        _observations=int(counts.sum()),
        _atoms=names,
        _columns=read.columns,
        _model=model,
        _tree=tree,
        _seatings=outcome.seatings,
    )


def _advice(found: Diagnostics, names: list[str], steps: Steps) -> str:
    lines = [
        "this fit may be wrong, so do not report it yet.",
        describe(found, names, found.failed_levels),
        f"For longer runs, pass samples={min(4 * found.sweeps, _MOST_SAMPLES)}.",
    ]
    if steps.discount.any():
        lines.append(
            "A positive discount mixes slowly at large counts. A discount of 0 does not."
        )
    if steps.noise.any():
        lines.append("Slight noise can give several modes, and more noise joins them.")
    if np.any(steps.weight < 1):
        lines.append(
            "Inertia mixes slowly when a rate is near its floor. A larger weight lowers it."
        )
    return "\n".join(lines)
