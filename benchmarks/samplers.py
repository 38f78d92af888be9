"""CPU time and memory of the samplers, beside the plain float64 code that they replace."""

import random
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from scipy import stats

import deephier as dh
from benchmarks import Result, Work, cpu_seconds
from book._tools.memory import peak_bytes

TINY = np.finfo(np.float64).tiny


def plain_gamma(c: float, depth: int, size: int) -> object:
    rng, x = np.random.default_rng(0), np.empty((depth + 1, size))
    x[0] = 1
    for k in range(depth):
        rng.standard_gamma(x[k] if c == 1 else c * x[k], out=x[k + 1])
        if c != 1:
            x[k + 1] /= c
    return x


def plain_beta(c: float, depth: int, size: int) -> object:
    rng, x = np.random.default_rng(0), np.empty((depth + 1, size))
    x[0] = 0.5
    for k in range(depth):  # NumPy's beta refuses a parameter of 0, so plain code clamps
        x[k + 1] = rng.beta(np.maximum(c * x[k], TINY), np.maximum(c * (1 - x[k]), TINY))
    return x


def plain_beta_from_gammas(c: float, depth: int, size: int) -> object:
    rng, x = np.random.default_rng(0), np.empty((depth + 1, size))
    x[0] = 0.5
    for k in range(depth):
        shape = c * x[k]
        first = rng.standard_gamma(shape)
        np.divide(first, first + rng.standard_gamma(c - shape), out=x[k + 1])
    return x


def slowest_parse(length: int) -> float:
    """Fuzz the parser with long runs of the pieces that it knows, good and bad."""
    pieces = ["1", "0", "9", ".", "e", "e-", "10^", "^", "-", "(", ")", " ", ",", "⁴", "*", "?"]
    starts = ["", "0.", "1e-", "10^-", "10^-10^...^10^"]
    rng, slowest = random.Random(0), 0.0
    for _ in range(600):
        runs = [
            "".join(rng.choices(pieces, k=rng.randint(1, 2))) for _ in range(rng.randint(1, 3))
        ]
        text = rng.choice(starts) + "".join(r * (length // len(r) // len(runs)) for r in runs)
        start = time.process_time()
        with suppress(ValueError):
            dh.Tower(text + rng.choice(["", "1", "?", "(9 tens)"]))
        slowest = max(slowest, time.process_time() - start)
    return slowest


def stick_breaking(size: int) -> object:
    rng, mass, left = np.random.default_rng(0), np.zeros(size), np.ones(size)
    for k in range(1, 1001):
        stick = left * rng.beta(0.5, 1 + 0.5 * k, size)
        mass += stick * (rng.random(size) < 0.5)
        left -= stick
    return mass


def pitman_yor(concentration: float, discount: float, size: int) -> object:
    parameters = {"concentration": concentration, "discount": discount}
    return dh.draws.pitman_yor([0.5, 0.5], **parameters, size=size, rng=0)


def measure() -> Iterator[Result]:
    shapes = 10 ** np.random.default_rng(0).uniform(-6, 0, 1_000_000)
    gamma, beta = dh.GammaChain(1, 1), dh.BetaChain(0.5, 50)
    x: Any = gamma.sample(5, 1_000_000, 0, keep="last")
    races: list[tuple[str, Work, Work | list[Work], float]] = [
        (
            "Example 2",
            partial(gamma.sample, 100, 100_000, 0),
            partial(plain_gamma, 1, 100, 100_000),
            1,
        ),
        (
            "Example 1",
            partial(beta.sample, 300, 20_000, 0),
            [partial(loop, 50, 300, 20_000) for loop in (plain_beta, plain_beta_from_gammas)],
            1,
        ),
        (
            "Gamma chain, c = 1,000",
            partial(dh.GammaChain(1, 1000).sample, 50, 100_000, 0),
            partial(plain_gamma, 1000, 50, 100_000),
            2,
        ),
        (
            "1e6 gamma draws",
            partial(dh.draws.gamma, shapes, rng=0),
            lambda: stats.loggamma.rvs(shapes, random_state=np.random.default_rng(0)),
            1.5,
        ),
        (
            "1e5 Pitman-Yor draws",
            partial(pitman_yor, 1, 0.5, 100_000),
            partial(stick_breaking, 100_000),
            0.1,
        ),
        ("np.mean of 1e6 Towers", partial(np.mean, x), lambda: np.asarray(x).mean(), 3),
        ("np.min of 1e6 Towers", partial(np.min, x), x.min, 3),
    ]
    for name, ours, theirs, budget in races:
        exact, *rivals = cpu_seconds(ours, *(theirs if isinstance(theirs, list) else [theirs]))
        plain = min(rivals)
        yield Result(name, exact / plain, budget, "×", f"{exact:.3f} s against {plain:.3f} s")

    (seconds,) = cpu_seconds(partial(pitman_yor, 200, 1e-5, 5000))
    yield Result("5,000 Pitman-Yor draws at (200, 1e-5)", seconds, 1, " s")
    cases = [(v, c) for v in (1e100, 1e6, 1, "1e-100", "10^-10^17") for c in (0.1, 100)]
    posteriors = [partial(dh.ancestor_posterior, v, 10, c) for v, c in cases]
    yield Result(
        "Slowest posterior, 10 levels", max(cpu_seconds(*posteriors, repeats=3)), 1, " s"
    )

    slow = dh.Inertia(gamma, 0.001)
    short, long = cpu_seconds(*(partial(dh.safe_depth, slow, max_depth=n) for n in (500, 5000)))
    yield Result("safe_depth, time at 10× the depth", long / short, 12, "×")
    yield Result(
        "Slowest of 600 fuzzed texts of 100,000 characters", slowest_parse(10**5), 0.2, " s"
    )

    for name, chain in (("Example 2", gamma), ("Example 1", beta)):
        sizes = [(100, 30_000), (100, 300_000), (1000, 30_000)]
        works = [partial(chain.sample, depth, size, 0) for depth, size in sizes]
        times, peaks = cpu_seconds(*works, repeats=3), [peak_bytes(work) for work in works]
        for index, what in ((1, "paths"), (2, "depth")):
            yield Result(f"{name}, time at 10× the {what}", times[index] / times[0], 12, "×")
            yield Result(f"{name}, memory at 10× the {what}", peaks[index] / peaks[0], 12, "×")
        result = works[0]()
        stored = result.layer.nbytes + result.top.nbytes
        yield Result(f"{name}, peak memory over the result's size", peaks[0] / stored, 2, "×")
