"""Usage: python -m benchmarks [samplers] [fitting] [tables] [book]. The default is all."""

import sys

from benchmarks import book, fitting, samplers, tables

GROUPS = {
    "samplers": samplers.measure,
    "fitting": fitting.measure,
    "tables": tables.measure,
    "book": book.measure,
}


def main(chosen: list[str]) -> int:
    if not set(chosen) <= set(GROUPS):
        sys.exit(__doc__)
    missed = 0
    for group in chosen or GROUPS:
        for name, value, budget, unit, detail in GROUPS[group]():
            missed += value > budget
            outcome = "ok" if value <= budget else "OVER"
            print(
                f"{outcome:4} {name}: {value:.3g}{unit}, at most {budget:g}{unit}. {detail}",
                flush=True,
            )
    return int(missed > 0)


sys.exit(main(sys.argv[1:]))
