"""Which parameters a fit learns, and their priors."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from deephier._checks import Array, Interval, is_sequence
from deephier._schedules import Schedule
from deephier.inference.model.chain import Model, Steps

_SIGMA = Interval(0, 10, includes_high=True)
_NOT_LEARNED = {
    "weight": "The weight trades off against the concentration, so its runs do not agree.",
    "noise": "Slight noise gives a posterior several modes, so its runs may not agree.",
}


@dataclass(frozen=True)
class Prior:
    """A learned concentration is log-normal around the chain's, and a discount is uniform."""

    learned: tuple[str, ...]
    sigma: Array  # for each step; 0 keeps its concentration fixed

    def dispersed(self, records: Array, run: int, runs: int) -> Array:
        """The steps from which a run starts. At each step, the runs spread over the prior."""
        offsets = ((run + np.arange(len(records))) % runs + 0.5) / runs - 0.5
        records = records.copy()
        if "concentration" in self.learned:
            records["concentration"] *= np.exp(self.sigma[: len(records)] * offsets)
        if "discount" in self.learned:
            records["discount"] = 0.5 + 0.8 * offsets
        return records


def read_prior(learn: Any, sigma: Any, model: Model, steps: Steps) -> Prior:
    names = () if learn is None else learn if isinstance(learn, tuple | list) else (learn,)
    for name in names:
        if not isinstance(name, str) or name not in ("concentration", "discount"):
            raise ValueError(
                f"learn must be 'concentration', 'discount' or a tuple of both, got {name!r}. "
                + _NOT_LEARNED.get(str(name), "")
            )
    if "discount" in names and model.family != "Pitman-Yor":
        raise ValueError(
            f"learn cannot hold 'discount', since a {model.family} chain's is 0 by definition. "
            "Use a PitmanYorChain with rescale=False."
        )
    if names and model.rescale:
        raise ValueError(
            "learn needs a PitmanYorChain with rescale=False, since rescaling ties each step's "
            "concentration to the steps above."
        )
    if "concentration" in names and not np.all(steps.concentration > 0):
        raise ValueError(
            "learn='concentration' needs the chain's concentration to be positive, since "
            "that is the median of its log-normal prior."
        )
    allowed = replace(_SIGMA, includes_low=is_sequence(sigma))
    sigmas = Schedule("sigma", sigma, allowed).first(len(steps.noise))
    return Prior(tuple(sorted(set(names))), sigmas)
