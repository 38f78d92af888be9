"""Whether the runs agree: two tests, and their verdict in words."""

from dataclasses import dataclass

import numpy as np

from deephier._checks import Array, import_extra

MOST_R_HAT, FEWEST_EFFECTIVE_DRAWS, MOST_DISAGREEMENT = 1.01, 400, 0.5
# Masses that vary by less than this share of themselves differ by rounding alone.
_ROUNDING = 1e-13
_MOST_LINES = 20


class ConvergenceWarning(RuntimeWarning):
    """The runs of a fit disagree, or hold too few effective draws, so it may be wrong."""


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """How a fit judged itself. Each array has an entry for each level, the population first.

    Attributes
    ----------
    chains, sweeps : int
        The number of runs, and the sweeps of each that were judged.
    disagreement : ndarray
        The standard deviation of the runs' predictions, as a share of the posterior's. It is
        the root mean square over the level's watched masses.
    r_hat, effective_draws : ndarray or None
        The worst rank-normalised split R-hat and bulk effective sample size among the level's
        watched masses. A fit too large for these has None, and is judged on `disagreement`.
    """

    chains: int
    sweeps: int
    disagreement: Array
    r_hat: Array | None = None
    effective_draws: Array | None = None

    @property
    def failed_levels(self) -> list[int]:
        """The levels that failed the test. A fit with none gave no warning."""
        if self.r_hat is None or self.effective_draws is None:
            passed = self.disagreement <= MOST_DISAGREEMENT
        else:
            passed = (self.r_hat < MOST_R_HAT) & (
                self.effective_draws >= FEWEST_EFFECTIVE_DRAWS
            )
        return np.flatnonzero(~passed).tolist()


def judge(masses: Array, levels: Array, depth: int, by_r_hat: bool) -> Diagnostics:
    """`masses` has the axes run, sweep and watched pair. `levels` gives each pair's level."""
    chains, sweeps, _ = masses.shape
    if chains == 1:  # its halves must do for two runs
        masses = masses[0, sweeps % 2 :].reshape(2, sweeps // 2, -1)
    means = masses["mean"]
    variance = masses["variance"].mean(axis=(0, 1)) + means.var(axis=(0, 1))
    varies = variance > (_ROUNDING * means.mean(axis=(0, 1))) ** 2
    ratios = means.mean(axis=1).var(axis=0, ddof=1)[varies] / variance[varies]
    counts = np.bincount(levels[varies], minlength=depth)
    disagreement = np.sqrt(np.bincount(levels[varies], ratios, depth) / np.maximum(counts, 1))
    if not by_r_hat:
        return Diagnostics(chains, sweeps, disagreement)
    r_hat, effective = np.ones(depth), np.full(depth, float(chains * sweeps))
    for level, draws in zip(levels, np.moveaxis(masses["draw"], -1, 0), strict=True):
        found = mixing_of(draws)
        r_hat[level], effective[level] = (
            max(r_hat[level], found[0]),
            min(effective[level], found[1]),
        )
    return Diagnostics(chains, sweeps, disagreement, r_hat, effective)


def mixing_of(draws: Array) -> tuple[float, float]:
    """The R-hat and the effective sample size of one quantity, given as runs by sweeps."""
    if np.ptp(draws) <= _ROUNDING * draws.max():
        return 1.0, draws.size
    stats = import_extra("arviz_stats.base", "fit").array_stats
    # R-hat is infinite if each run is stuck, and ArviZ skips the tails' if it is undefined.
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(stats.rhat(draws)), float(stats.ess(draws))


def describe(found: Diagnostics, names: list[str], levels: list[int]) -> str:
    """The test, its verdict, and a line for each of these levels."""
    verdict = "FAILED" if found.failed_levels else "Passed"
    if found.r_hat is None or found.effective_draws is None:
        test = (
            "the agreement test, for fits too large for R-hat: the runs' predictions must\n"
            f"differ by at most {MOST_DISAGREEMENT} of the posterior's standard deviation."
        )
        figures = [f"disagreement {gap:.2f}" for gap in found.disagreement]
    else:
        test = (
            f"the R-hat test: R-hat must be below {MOST_R_HAT}, with at least "
            f"{FEWEST_EFFECTIVE_DRAWS} effective draws."
        )
        both = zip(found.r_hat, found.effective_draws, strict=True)
        figures = [
            f"R-hat {r_hat:.3f}, {int(draws):,} effective draws" for r_hat, draws in both
        ]
    failed, width = set(found.failed_levels), max(map(len, names))
    shown = sorted(sorted(levels, key=lambda k: k not in failed)[:_MOST_LINES])
    lines = [
        f"  {names[k]:{width}}  {figures[k]}" + "  (failed)" * (k in failed) for k in shown
    ]
    if len(levels) > len(shown):
        lines.append(f"  and {len(levels) - len(shown):,} more levels (see .diagnostics)")
    if found.chains == 1:
        lines.append("One run can only be compared with itself, so it may have missed a mode.")
    return "\n".join([f"{verdict} {test}", *lines])
