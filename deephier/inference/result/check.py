"""The posterior predictive check: does the real table stand out among simulated ones?"""

from dataclasses import dataclass
from textwrap import fill
from typing import Any

import numpy as np

from deephier._checks import Array, import_extra
from deephier.inference.diagnostics.verdict import WIDTH
from deephier.inference.result.replicas import MEASURES, TABLES, Replicas
from deephier.inference.result.report import Report

# By measure, and together under 1/20. Crossing gets most, as a small table shows it faintly.
_FALSE_ALARMS = np.array([0.005, 0.005, 0.005, 0.02])
_MOST_WORK, _SHOWN = 2_000_000_000, 5
_COLUMNS = ["level", "atom", "measure", "score", "chance", "finding"]
_STEPS = {
    "crossed": (
        "{level} is crossed with the levels above it: a label means the same under every "
        "parent, which a tree cannot learn. Use a regression with a term for each level."
    ),
    "outlier": (
        "Look at that group's counts. It may hold an error, or be of another kind than its "
        "siblings. Fit again without it, to see what changes."
    ),
    "many atoms": (
        "All outcomes share one concentration on each level, and {atom!r} seems to need its "
        "own. Fit this outcome against the rest."
    ),
    "fixed": (
        "The chain's start or concentrations do not suit these counts. Fit again with "
        'learn="concentration".'
    ),
    "learned": (
        "One concentration does not describe all of {level}. Its groups may be of several "
        "kinds, so fit those apart, or use a regression."
    ),
}


@dataclass(frozen=True, repr=False, eq=False)
class Check:
    """The result of `Fitted.check`. Print it for the verdict.

    Attributes
    ----------
    misfits : pandas.DataFrame
        Worst first, and empty if the check passed. A row has the `level`, the `atom` and the
        `measure`, which is "total", "spread", "outlier" or "crossed". Its `score` says by how
        many standard deviations the real table stands out, up to 20. Its `chance` is the share
        of tables in which some level and atom stands out as far on that measure, and `finding`
        says it in words. Of two atoms, only the rarer is listed.
    """

    misfits: Any
    _verdict: str

    @property
    def passed(self) -> bool:
        """Whether nothing stands out."""
        return bool(self.misfits.empty)

    def __repr__(self) -> str:
        return self._verdict


def check_fit(fit: Report, rng: np.random.Generator) -> Check:
    tree = fit.tree
    if not tree.has_counts:
        raise ValueError("check needs the counts, which release 0.2 did not save. Fit again.")
    if (work := TABLES * (tree.depth - 1) * tree.node_count * tree.atoms) > _MOST_WORK:
        raise ValueError(
            f"check would draw {work:,} masses, and its limit is {_MOST_WORK:,}. Merge the "
            "rare outcomes into one, or fit a sample of the groups."
        )
    levels = [Replicas(fit, k) for k in range(1, tree.depth)]
    # By level, measure, table and atom. The real table comes first.
    values = np.zeros((len(levels), len(MEASURES), TABLES + 1, tree.atoms))
    for found, level in zip(values, levels, strict=True):
        blocks = [level.measure(level.real()), *map(level.measure, level.simulated(rng))]
        found[:] = np.concatenate(blocks, axis=1)
    scores = _scores(values, tree.atom_totals)
    # Setting each against the worst of a simulated table allows for the number of comparisons.
    worst = np.abs(scores).max(axis=(0, 3), initial=0)
    chances = np.mean(worst[:, :, None] >= np.abs(scores[:, :, :1]), axis=2)
    rows = []
    for k, m, atom in np.argwhere(chances <= _FALSE_ALARMS[:, None]):
        place = fit.levels[k + 1], fit.atoms[atom], MEASURES[m]
        finding = _finding(fit, levels[k], MEASURES[m], atom, values[k, m, :, atom])
        rows.append((*place, abs(scores[k, m, 0, atom]), chances[k, m, atom], finding))
    rows.sort(key=lambda row: -row[3])
    misfits = import_extra("pandas", "fit").DataFrame(rows, columns=_COLUMNS)
    return Check(misfits, _verdict(fit, rows))


def _scores(values: Array, totals: Array) -> Array:
    """Each value in standard deviations over the tables, or 0 where it is not to count."""
    gaps = values - values.mean(axis=2, keepdims=True)
    spread = gaps.std(axis=2, keepdims=True)
    scores = gaps / np.where(spread > 1e-9, spread, np.inf)
    # Only too large an outlier, and too much likeness, are misfits.
    scores[:, 2:] = np.maximum(scores[:, 2:], 0)
    # The few tables that hold an outcome which the others lack would drown all else.
    is_usual = np.median(values[:, :1], axis=2) > values[:, :1].min(axis=2)
    scores *= ((totals > 0) | is_usual)[:, :, None]
    if len(totals) == 2:
        scores[..., len(totals) - 1 - totals[::-1].argmax()] = 0  # it mirrors the other
    return scores


def _finding(fit: Report, level: Replicas, measure: str, atom: int, values: Array) -> str:
    if measure == "total":
        real, usual = 100 / (1 + np.exp(-np.array([values[0], np.median(values)])))
        return f"it is {real:.3g}% of the counts, and {usual:.3g}% in a typical simulated table"
    if measure == "spread":
        side = "more" if values[0] > values.mean() else "less"
        return f"siblings differ {side} than the model expects"
    if measure == "crossed":
        return "groups with the same label act alike under different parents"
    counts = level.real()
    node = np.abs(level.residuals(counts)[:, atom]).argmax()
    path = fit.tree.paths_to(level.nodes[[node]]).tuples()[0]
    share = f"{counts[node, 0, atom]:,.0f} of {counts[node].sum():,.0f}"
    return f"the group {path}, with {share}, lies far from its siblings"


def _verdict(fit: Report, rows: list[tuple[Any, ...]]) -> str:
    if not rows:
        return fill(
            f"Passed. Among {TABLES} tables simulated from the fit, the real one does not "
            "stand out in any outcome's total, in the spread among siblings, in an outlying "
            "group, or in labels that act alike. That does not prove the model right.",
            WIDTH,
        )
    lines = [
        f"The model does not fit. Among {TABLES} simulated tables, the real one stands out:"
    ]
    steps: dict[str, str] = {}
    for level, atom, measure, *_, finding in rows[:_SHOWN]:
        lines.append(f"- {atom!r} at {level}: {finding}.")
        cause = "learned" if "concentration" in fit.seatings.learned else "fixed"
        cause = "many atoms" if len(fit.atoms) > 2 and cause == "learned" else cause
        cause = measure if measure in _STEPS else cause
        steps.setdefault(cause, _STEPS[cause].format(level=level, atom=atom))
    if len(rows) > _SHOWN:
        lines.append(f"- and {len(rows) - _SHOWN:,} more, in .misfits.")
    lines += ["What to do next:", *(f"- {step}" for step in steps.values())]
    return "\n".join(fill(line, WIDTH, subsequent_indent="  ") for line in lines)
