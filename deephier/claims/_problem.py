"""The poster's claims about the collapse and its consequences."""

import math

import numpy as np

from deephier import draws, theory
from deephier.chains import BetaChain, DirichletChain, GammaChain, PitmanYorChain, UrnChain
from deephier.claims._claim import AGREES, Finding, claim, drift, errors_off
from deephier.posterior import ancestor_posterior
from deephier.risk import underflow_probability
from deephier.tower import Tower

MASSES = [0.6, 0.3, 0.1]
DIRICHLET, BETA, GAMMA = DirichletChain(MASSES, 1), BetaChain(0.3, 1), GammaChain(1, 1)
PITMAN_YOR = PitmanYorChain(MASSES, 1, 0.5)


def _tower(height: int) -> Tower:
    """1/exp^height(1)."""
    return Tower.from_layers(height - 1, 1.0)


@claim(
    "lemma",
    "sharpened",
    "Lemma 1: a gamma draw of shape at most 1 is tiny with probability at least 1/(2e).",
    "The least probability is 1 − exp(−1/2), at shape 1.",
)
def lemma() -> Finding:
    least = theory.lemma_probability(np.geomspace(1e-9, 1, 1000)).min()
    return Finding(
        f"Over 1,000 shapes the least is {least:.4f}; the bound is {1 / (2 * math.e):.4f}.",
        as_printed=least >= 1 / (2 * math.e),
        ours=math.isclose(least, 1 - math.exp(-0.5)),
    )


@claim("lemma", "reproduced", "Figure 1: Gamma(0.2, 1) has visible mass as low as exp(−20).")
def figure_1() -> Finding:
    exact = float(theory.gamma_cdf(math.exp(-20), 0.2))
    below = draws.gamma(0.2, size=200_000, rng=0).log() <= -20
    return Finding(
        f"The mass below exp(−20) is {exact:.4f} exactly and {below.mean():.4f} simulated.",
        exact > 0.01 and errors_off(below, exact) < AGREES,
    )


@claim(
    "martingales",
    "reproduced",
    "All four processes give martingales.",
    "The gamma process needs rate c, which the poster leaves implicit.",
)
def martingales() -> Finding:
    worst = max(map(drift, (DIRICHLET, BETA, GammaChain(1, 3), PITMAN_YOR)))
    return Finding(
        f"The largest mean step is {worst:.1f} standard errors from 0.", worst < AGREES
    )


@claim(
    "martingales",
    "reproduced",
    "Doob: a non-negative martingale converges.",
    "A simulation can only illustrate this classical theorem.",
)
def doob() -> Finding:
    paths = [np.asarray(c.sample(200, 1000, rng=0)) for c in (BETA, DIRICHLET, UrnChain(1, 3))]
    moved = max(np.ptp(x[:, 100:], axis=1).max() for x in paths)
    return Finding(
        f"From depth 100 to 200, none of 3,000 paths moves more than {moved:.0e}.", moved < 1e-9
    )


@claim(
    "martingales",
    "corrected",
    "The limiting variance is 0, which forces a degenerate limit.",
    "A gap in the poster's terse wording. It is the variance of one step, given the parent, "
    "that vanishes, and the conclusion needs the sum of 1/c over levels to diverge.",
)
def limiting_variance() -> Finding:
    theta = np.asarray(BETA.sample(40, 20_000, rng=0, keep="last"))[:, 0]
    step = theory.unsettled(40, 0.3, 1)[-1] / 2
    growing = theory.unsettled(40, 0.3, lambda k: 2.0**k)[-1]
    return Finding(
        f"At depth 40 a beta chain has variance {theta.var():.3f}, and its next step "
        f"{step:.0e}. "
        f"If c doubles at each level, the mean of θ(1 − θ) stays at {growing:.3f}.",
        as_printed=theta.var() < 0.01,
        ours=step < 1e-9 and growing > 0.01,
    )


@claim("martingales", "reproduced", "Example 1: a beta chain with c = 50 runs to 0 or 1.")
def example_1() -> Finding:
    gap = BetaChain(0.5, 50).sample(300, 2000, rng=0, keep="last").min(axis=-1)
    share = np.mean(gap < 1e-308)
    return Finding(
        f"At depth 300, {share:.1%} of paths are within 1e-308 of an end.", share > 0.98
    )


@claim("martingales", "reproduced", "Example 2: a gamma chain with c = 1 runs to 0.")
def example_2() -> Finding:
    median = GAMMA.sample(7, 20_000, rng=0, keep="last").median()
    return Finding(f"The median at depth 7 is {median:.2g}.", median < 1e-308)


@claim(
    "martingales",
    "reproduced",
    "Example 3: a martingale can end anywhere in the unit interval.",
)
def example_3() -> Finding:
    theta = np.asarray(UrnChain(1, 1).sample(60, 10_000, rng=0, keep="last"))[:, 0]
    fewest = np.histogram(theta, 10, (0, 1))[0].min()
    return Finding(
        f"From α = β = 1, every tenth of it gets at least {fewest} of 10,000 limits.",
        fewest > 50,
    )


@claim("tower", "reproduced", "Small gamma shapes cannot be avoided in a deep hierarchy.")
def unavoidable() -> Finding:
    share = np.mean(GammaChain(1, 10).sample(1000, 2000, rng=0, keep="last") * 10 <= 1)
    return Finding(
        f"With c = 10, {share:.1%} of shapes are at most 1 by depth 1,000.", share > 0.95
    )


@claim(
    "tower",
    "corrected",
    "The theorem bounds the chain by exp applied M times to 1.",
    "A slip, whether the poster's or the transcription's: the bound is the reciprocal, as "
    "the poster writes elsewhere. Without it the statement is true but says nothing about "
    "decay.",
)
def reciprocal() -> Finding:
    share = np.mean(GAMMA.sample(30, 5000, rng=0, keep="last") <= _tower(5))
    stays_put = Tower(1)
    return Finding(
        f"For M = 5, {share:.1%} of paths are below the reciprocal at depth 30.",
        # A bound on decay has to exclude a chain that never moves.
        as_printed=stays_put > math.exp(math.e),
        ours=share > 0.9 and stays_put > _tower(5),
    )


@claim(
    "tower",
    "corrected",
    "The theorem's constant b depends only on ε.",
    "A gap in the poster: b also depends on the start and on the bound on c.",
)
def constant() -> Finding:
    chances = [
        float(theory.smoothed_cdf(_tower(5), 30, *p)) for p in ((1, 1), (100, 1), (1, 100))
    ]
    return Finding(
        "For M = 5 at depth 30 the chance is {:.3f}; it is {:.1g} from a start of 100, and "
        "{:.1g} with c = 100.".format(*chances),
        as_printed=min(chances) > 0.9,
        ours=chances[0] > 0.9 and max(chances[1:]) < 0.1,
    )


@claim(
    "tower",
    "sharpened",
    "A tower of height M takes a number of levels proportional to M.",
    "It takes M levels plus a wait that does not grow with M.",
)
def rate() -> Finding:
    heights, depths = (5, 10, 100), np.arange(300)
    needed = [
        int(np.argmax(theory.smoothed_cdf(_tower(m), depths, 1, 1) >= 0.9)) for m in heights
    ]
    return Finding(
        "With c = 1, nine paths in ten reach heights 5, 10 and 100 by depths "
        "{}, {} and {}.".format(*needed),
        as_printed=all(0 < k <= 5 * m for k, m in zip(needed, heights, strict=True)),
        ours=np.ptp(np.subtract(needed, heights)) == 0,
    )


@claim("tower", "reproduced", "Beta and Dirichlet chains decay at the same rate.")
def same_rate() -> Finding:
    heights = [c.sample(100, 500, rng=0).min(axis=-1).height() for c in (BETA, DIRICHLET)]
    slopes = [np.median(h[:, 100] - h[:, 50]) / 50 for h in heights]
    return Finding(
        "They gain {:.3f} and {:.3f} layers per level.".format(*slopes), np.allclose(slopes, 1)
    )


@claim(
    "processes",
    "reproduced",
    "Dirichlet and Pitman-Yor hierarchies end on a single atom.",
    "For constant parameters; the remedies show schedules that escape.",
)
def single_atom() -> Finding:
    ends = [c.sample(60, 2000, rng=0, keep="last") for c in (DIRICHLET, PITMAN_YOR)]
    shares = [np.mean((x > 1e-308).sum(-1) == 1) for x in ends]
    return Finding(
        "At depth 60, one atom is left above 1e-308 in {:.1%} and {:.1%} of paths.".format(
            *shares
        ),
        min(shares) > 0.999,
    )


@claim("processes", "reproduced", "In a beta hierarchy every mass ends at 0 or 1.")
def zero_or_one() -> Finding:
    x = BETA.sample(60, 10_000, rng=0, keep="last")
    return Finding(
        f"From 0.3, the least settled of 10,000 masses is {x.min(axis=-1).max():.2g} from an "
        f"end at depth 60, and {np.mean(x[:, 0] > 0.5):.1%} are at 1.",
        np.all(x.min(axis=-1) < 1e-308) and errors_off(x[:, 0] > 0.5, 0.3) < AGREES,
    )


@claim("processes", "reproduced", "A gamma hierarchy ends at 0.")
def nothing() -> Finding:
    share = np.mean(
        GammaChain(MASSES, 1).sample(500, 2000, rng=0, keep="last").max(axis=-1) < 1e-308
    )
    return Finding(
        f"At depth 500 every atom is below 1e-308 in {share:.1%} of paths.", share > 0.98
    )


@claim(
    "posterior",
    "reproduced",
    "Observing 1e-100, 1e-1000000000 or 0 gives very different beliefs three levels up.",
    "An exact 0 is impossible, so we read it as a limit.",
)
def sensitivity() -> Finding:
    observed = ("1e-100", "1e-1000000000", "10^-10^10^10^10")
    means = [float(ancestor_posterior(value, 3).mean()) for value in observed]
    return Finding(
        "The posterior means are {:.3f}, {:.3f} and, for 10^-10^10^10^10, {:.1e}.".format(
            *means
        ),
        means[0] > 1.3 * means[1] and means[2] < 1e-6,
    )


@claim(
    "posterior",
    "reproduced",
    "These models express more confidence than anyone should.",
    "We can check the confidence. Whether it is too much is a judgement.",
)
def confidence() -> Finding:
    doubt = BETA.sample(10, 5000, rng=0, keep="last").min(axis=-1).median()
    return Finding(
        f"At depth 10 the median beta chain gives its rarer outcome {doubt:.2g}.",
        doubt < _tower(5),
    )


@claim(
    "your-model",
    "reproduced",
    "Deep Dirichlet, beta and gamma hierarchies do not work.",
    "In the sense that they leave float64; a large enough c puts this off.",
)
def overview() -> Finding:
    risks = [underflow_probability(c, 20, size=4000) for c in (DIRICHLET, BETA, GAMMA)]
    return Finding(
        "With c = 1 they underflow at depth 20 with chances {:.2f}, {:.2f} and {:.2f}.".format(
            *risks
        ),
        min(risks) > 0.85,
    )
