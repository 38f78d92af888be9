import numpy as np
import pymc as pm
import pytensor.tensor as pt

EDGE = 23  # the logit of 1 - ε, for ε = 1e-10


def log_gamma(name, shape):
    z, s = pm.Flat(f"{name}_z", shape=shape.shape), shape + 1
    x = pt.log(s) + z / pt.sqrt(s)  # the log of a Gamma(s, 1) variable
    pm.Potential(name, s * x - pt.exp(x) - pt.gammaln(s) - pt.log(s) / 2)
    return x - pm.Exponential(f"{name}_e", pt.ones_like(s)) / shape


def beta(name, a, b):
    z = pm.Flat(f"{name}_z", shape=a.shape)
    scale = pt.sqrt(1 / (a + 1) + 1 / (b + 1))
    x = pt.log((a + 1) / (b + 1)) + scale * z  # the logit of a Beta(a, b)
    density = -a * pt.softplus(-x) - b * pt.softplus(x) - pt.special.betaln(a, b)
    pm.Potential(name, density + pt.log(scale))
    return pt.sigmoid(x)


def censored(nodes):
    log_c = pm.Normal("log_c", np.log(50), 2.5, shape=max(nodes["level"]))
    c = pm.Deterministic("c", pt.exp(log_c))
    rate = pt.zeros(sum(nodes["kind"] != "leaf"))[0].set(pm.Uniform("population"))
    for (level, kind), some in nodes[1:].groupby(["level", "kind"]):
        above, name = rate[some["parent"].to_numpy()], f"{kind}_{level}"
        a, b = c[level - 1] * above, c[level - 1] * (1 - above)
        if kind == "mixed":
            rate = rate[some.index.to_numpy()].set(beta(name, a, b))
        elif kind == "lacking":
            logit = log_gamma(f"{name}_a", a) - log_gamma(f"{name}_b", b)
            held = pt.sigmoid(pt.clip(logit, -EDGE, EDGE))
            rate = rate[some.index.to_numpy()].set(held)
        else:
            pm.BetaBinomial(name, a, b, n=some["trials"], observed=some["hits"])
    pm.Deterministic("rate", rate)


def run_pymc(model, nodes, chains=4, draws=1000, seed=0, **options):
    settings = {"nuts_sampler": "nutpie", "target_accept": 0.95, "tune": 500}
    with pm.Model():
        model(nodes)
        return pm.sample(
            draws, chains=chains, random_seed=seed, **settings | options
        )
