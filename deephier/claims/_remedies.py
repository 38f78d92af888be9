"""The poster's claims about noise, Pitman-Yor and inertia."""

import numpy as np

from deephier import draws, theory
from deephier.chains import (
    DirichletChain,
    GammaChain,
    Inertia,
    LopsidedUrnChain,
    NoiseMixing,
    PitmanYorChain,
)
from deephier.claims._claim import AGREES, Finding, claim, drift, errors_off

FIGURE_2 = NoiseMixing(DirichletChain([1] + [0] * 9, 10), 0.1)
TWO_DRAWS = PitmanYorChain([0.3, 0.7], 2, [0.5, 0.6])


@claim(
    "noise",
    "reproduced",
    "Noise breaks the martingale, and the root is forgotten after about 1/ε levels.",
)
def forgetting() -> Finding:
    theta = np.asarray(FIGURE_2.sample(10, 10_000, rng=0, keep="last"))[:, 0]
    return Finding(
        f"With ε = 0.1, {(theta.mean() - 0.1) / 0.9:.1%} of the root's lead is left at "
        "depth 10.",
        drift(FIGURE_2) > AGREES and errors_off(theta, 0.1 + 0.9 * 0.9**10) < AGREES,
    )


@claim(
    "noise",
    "reproduced",
    "Figure 2: with c = 10, ε = 0.1 and 10 atoms, a mass keeps wandering.",
)
def figure_2() -> Finding:
    theta = np.asarray(FIGURE_2.sample(100, 4000, rng=0, keep="last"))[:, 0]
    exact = theory.noise_variance(0.1, 10, 0.1)
    return Finding(
        f"Its stationary variance is {exact:.4f} exactly and {theta.var():.4f} simulated.",
        errors_off((theta - 0.1) ** 2, exact) < AGREES,
    )


@claim(
    "noise",
    "reproduced",
    "With N atoms a parameter is as small as cε/N, and more atoms are worse.",
    "That value is a floor, which an atom approaches once its own mass is small.",
)
def many_atoms() -> Finding:
    chains = [NoiseMixing(DirichletChain(np.full(n, 1 / n), 10), 0.1) for n in (1000, 10_000)]
    medians = [chain.sample(10, rng=0, keep="last").median() for chain in chains]
    return Finding(
        "The median mass is {:.1g} for 1,000 atoms and {:.1g} for 10,000.".format(*medians),
        np.allclose(
            [-m.log() for m in medians], np.log(2) * np.array([1000, 10_000]), rtol=0.2
        ),
    )


def _variance_after_two_draws(printed: tuple[float, float]) -> Finding:
    squares = (np.asarray(TWO_DRAWS.sample(2, 100_000, rng=0, keep="last"))[:, 0] - 0.3) ** 2
    theirs = theory.pitman_yor_variance(0.3, *printed)
    ours = theory.pitman_yor_variance(0.3, *theory.pitman_yor_collapsed(2, 2, [0.5, 0.6]))
    return Finding(
        f"Two draws have variance {squares.mean():.4f}. The corrected formula gives "
        f"{ours:.4f} and the one as written {theirs:.4f}.",
        as_printed=errors_off(squares, theirs) < AGREES,
        ours=errors_off(squares, ours) < AGREES,
    )


@claim(
    "pitman-yor",
    "corrected",
    "Two Pitman-Yor draws equal one, with concentration α·d₁·d₀.",
    "A slip of the transcription. Another copy of the poster's text has the right value, α·d₁.",
)
def consistency() -> Finding:
    return _variance_after_two_draws((2 * 0.6 * 0.5, 0.5 * 0.6))


@claim(
    "pitman-yor",
    "corrected",
    "After n draws the discount is the product of d₀ to dₙ.",
    "A small slip in the poster's indices: that product belongs to n + 1 draws.",
)
def indices() -> Finding:
    return _variance_after_two_draws(theory.pitman_yor_collapsed(3, 2, [0.5, 0.6, 0.6]))


@claim(
    "pitman-yor",
    "reproduced",
    "Figure 3: under PYP(0.1, 0.05), an atom of base mass 0.1 spreads over dozens of orders "
    "of magnitude.",
)
def figure_3() -> Finding:
    x = draws.pitman_yor([0.1, 0.9], concentration=0.1, discount=0.05, size=50_000, rng=0)
    points = [1e-30, 1e-10, 0.1]
    exact = theory.pitman_yor_cdf(points, 0.1, 0.1, 0.05)
    return Finding(
        "The cdf at 1e-30, 1e-10 and 0.1 is {:.3f}, {:.3f} and {:.3f}.".format(*exact),
        errors_off(x[:, :1] <= points, exact) < AGREES and exact[0] > 0.01,
    )


@claim(
    "pitman-yor",
    "corrected",
    "A simple formula approximates an atom's mass at depth n.",
    "A gap in the poster, which does not say in what sense. The formula gives the order of "
    "the logarithm.",
)
def approximation() -> Finding:
    value = theory.poster_approximation(1, 0.1, 0.1, 0.05)
    x = draws.pitman_yor([0.1, 0.9], concentration=0.1, discount=0.05, size=50_000, rng=0)
    median = x[:, 0].median()
    return Finding(
        f"For Figure 3 it gives {value:.2g}, with "
        f"{theory.pitman_yor_cdf(value, 0.1, 0.1, 0.05):.0%} "
        f"of the law below it. The simulated median is {median:.1g}.",
        as_printed=abs(value.log() - median.log()) < np.log(10),
        ours=0.5 < value.log() / median.log() < 2,
    )


@claim(
    "pitman-yor",
    "sharpened",
    "Pitman-Yor is okay.",
    "It is far slower than a tower. It still collapses, doubly exponentially for a constant "
    "discount.",
)
def okay() -> Finding:
    chains = PitmanYorChain([0.1, 0.9], 1, 0.5), DirichletChain([0.1, 0.9], 1)
    slow, fast = (c.sample(30, 2000, rng=0, keep="last")[:, 0].median() for c in chains)
    return Finding(
        f"At depth 30 with discount 0.5 the median mass is {slow:.1g}; without it, {fast:.2g}.",
        as_printed=slow.height() + 20 < fast.height(),
        ours=0.5 < -slow.log() * 0.5**30 < 2,
    )


@claim(
    "inertia", "reproduced", "Inertia keeps the martingale property, for Dirichlet chains too."
)
def inertia() -> Finding:
    worst = max(
        drift(Inertia(c, 0.5)) for c in (GammaChain(1, 1), DirichletChain([0.3, 0.7], 1))
    )
    return Finding(
        f"The largest mean step is {worst:.1f} standard errors from 0.", worst < AGREES
    )


@claim(
    "inertia",
    "sharpened",
    "The weights control the rate of decay.",
    "They give a floor that holds on every path.",
)
def floor() -> Finding:
    slow, fast = (Inertia(GammaChain(1, 1), a).sample(100, 2000, rng=0) for a in (0.5, 0.9))
    lowest = theory.inertia_floor(100, 1, 0.5)
    return Finding(
        f"At depth 100 the median is {slow[:, -1].median():.1g} for weight 0.5 and "
        f"{fast[:, -1].median():.1g} for 0.9. The first has the floor {lowest[-1]:.1g}.",
        as_printed=slow[:, -1].median() > fast[:, -1].median(),
        ours=np.all(slow.log() >= lowest.log() - 1e-9),
    )


@claim(
    "inertia",
    "reproduced",
    "Figure 4: a beta hierarchy with inertia settles inside the unit interval.",
    "The printed recursion treats α and β unequally, but is a martingale as it stands.",
)
def figure_4() -> Finding:
    x = LopsidedUrnChain(1, 3).sample(100, 10_000, rng=0, keep="last")
    theta = np.asarray(x)[:, 0]
    return Finding(
        f"From 0.25, the limit has mean {theta.mean():.3f} and variance {theta.var():.4f}.",
        errors_off(theta, 0.25) < AGREES and x.min() > 0.001 and theta.var() > 0.001,
    )
