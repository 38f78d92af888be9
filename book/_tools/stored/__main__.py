"""Usage: python -m book._tools.stored [name ...]. It makes those runs again, or else all."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from book._tools.contents import ROOT
from book._tools.stored import summaries
from book._tools.stored.methods import (
    JAGS_DRAW,
    MODELS,
    SEED,
    Draws,
    flight_counts,
    with_deephier,
    with_grid,
    with_jags,
    with_pymc,
    with_stan,
)
from deephier import datasets

Method = Callable[[pd.DataFrame], Draws]


@dataclass(frozen=True)
class Run:
    method: Method
    on_half: Method | None = None  # for the airlines held out
    outcome: str = "to Miami"
    step: summaries.Step = field(default_factory=summaries.beta_step)
    added: float | None = 0  # to the shapes that `dh.unreached` gets; None skips that test


def _jags(draw: str = JAGS_DRAW) -> Method:
    return partial(with_jags, model="ordinary", draw=draw, thin=5)


def _with_added(added: float) -> Run:
    draw = f"rate[i] ~ dbeta(a[i] + {added}, b[i] + {added})"
    return Run(_jags(draw), step=summaries.beta_step(added), added=added)


_PYMC, _STAN = (partial(tool, model="ordinary", draws=500) for tool in (with_pymc, with_stan))
_LOGISTIC = partial(with_pymc, model="logistic-normal")
_IN_FLOAT64 = partial(with_grid, dtype=np.float64)
_TRUNCATED = _jags(f"{JAGS_DRAW} T(0.001, 0.999)")
RUNS = {
    "the grid": Run(with_grid, with_grid),
    "dh.fit": Run(with_deephier, with_deephier),
    "the grid, in float64": Run(_IN_FLOAT64, _IN_FLOAT64),
    "PyMC": Run(_PYMC, partial(_PYMC, chains=2)),
    "Stan": Run(_STAN, partial(_STAN, chains=2)),
    "JAGS": Run(_jags(), _jags()),
    "PyMC, fixed": Run(partial(_PYMC, fixed=[130, 1.3, 1.9])),
    "truncated": Run(_TRUNCATED, step=summaries.truncated_step),
    "0.01 on the shapes": _with_added(0.01),
    "mode form": _with_added(1),
    "1 on the counts": Run(lambda counts: _jags()(counts + 1), added=None),
    "late, dh.fit": Run(with_deephier, outcome="late"),
    "late, JAGS": Run(_jags(), outcome="late"),
    "late, truncated": Run(_TRUNCATED, None, "late", summaries.truncated_step, None),
    "leaves out": Run(partial(with_pymc, model="leaves out")),
    "logistic-normal": Run(_LOGISTIC, _LOGISTIC, step=summaries.normal_step, added=None),
    "PyMC, censored": Run(partial(with_pymc, model="censored")),
    "Stan, censored": Run(partial(with_stan, model="censored")),
    "JAGS, censored": Run(partial(with_jags, model="censored", thin=10)),
}


def halves(counts: pd.DataFrame) -> list[pd.DataFrame]:
    """The airlines in order of size, dealt out in turn."""
    order = counts.sum(axis=1).groupby("carrier").sum().sort_values(ascending=False).index
    return [counts[counts.index.isin(order[k::2], level="carrier")] for k in range(2)]


def measure(run: Run) -> dict[str, Any]:
    counts = flight_counts(run.outcome)
    draws = run.method(counts)
    row: dict[str, Any] = {"made_by": draws.made_by, "seed": SEED}
    row |= summaries.answers(draws, counts, run.step)
    if len(draws.c) > 1:
        row |= {"chains": len(draws.c), "draws": draws.c.shape[1]}
        row |= summaries.diagnostics(draws, counts)
        row |= {} if run.added is None else summaries.reach(draws, counts, run.added)
    if run.on_half:
        one, two = halves(counts)
        scores = (
            summaries.on_held_out(run.on_half(seen), seen, unseen, run.step)
            for seen, unseen in ((one, two), (two, one))
        )
        row["held_out"], row["held_out_loss"] = np.sum(list(scores), axis=0)
    return row


def save(rows: dict[str, dict[str, Any]]) -> None:
    """The package's table, and the part of it that the page of models shows."""
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("name")
    table = table.loc[[name for name in RUNS if name in rows]]
    table.to_csv(ROOT / "deephier" / "sampler_runs.csv", float_format="%.4g")
    lines = [
        "| Run | Airlines' $c$ | Pairs with none | R-hat | Effective draws | Divergent |",
        "|---|---|---|---|---|---|",
    ]
    for name, row in table.filter(regex="^the grid$|censored", axis=0).iterrows():
        cells = [
            "Exact, by the grid" if name == "the grid" else row.made_by,
            f"{row.c:.1f} ({row.c_low:.1f} to {row.c_high:.1f})",
            f"{row.none:.0f}",
            *(f"{row.r_hat:.3f}", f"{row.effective:,.0f}", f"{row.divergent:.1%}"),
        ]
        lines.append(f"| {' | '.join('' if 'nan' in cell else cell for cell in cells)} |")
    (MODELS / "results.md").write_text("\n".join(lines) + "\n", encoding="utf-8")


def main(names: list[str]) -> None:
    if not set(names) <= set(RUNS):
        sys.exit(f"{__doc__} The names are {list(RUNS)}.")
    rows = datasets.sampler_runs().to_dict("index")
    for name in names or RUNS:
        rows[name] = measure(RUNS[name])
        save(rows)


if __name__ == "__main__":
    main(sys.argv[1:])
