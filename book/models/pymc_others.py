import numpy as np
import pymc as pm
import pytensor.tensor as pt


def ordinary(nodes, c=None, stores_leaves=True):
    if c is None:
        c = pm.LogNormal("c", np.log(50), 2.5, shape=max(nodes["level"]))
    rate = pt.zeros(len(nodes))[0].set(pm.Uniform("population"))
    for level, some in nodes[1:].groupby("level"):
        above = rate[some["parent"].to_numpy()]
        a, b = c[level - 1] * above, c[level - 1] * (1 - above)
        if stores_leaves or level < nodes["level"].max():
            drawn = pm.Beta(f"level_{level}", a, b)
            rate = rate[some.index.to_numpy()].set(drawn)
    if stores_leaves:
        pm.Binomial("hits", some["trials"], drawn, observed=some["hits"])
    else:
        pm.BetaBinomial("hits", a, b, n=some["trials"], observed=some["hits"])
    pm.Deterministic("rate", rate if stores_leaves else rate[: -len(some)])


def logistic_normal(nodes):
    """Here c is the spread of a level's logits. Mixed nodes are centred."""
    c = pm.HalfNormal("c", 5, shape=max(nodes["level"]))
    logit = pt.zeros(len(nodes))[0].set(pm.Normal("centre", 0, 10))
    for level, some in nodes[1:].groupby("level"):
        above, spread = logit[some["parent"].to_numpy()], c[level - 1]
        centred = some[["hits", "misses"]].to_numpy().all(axis=1) & (level > 1)
        own = pm.Normal(
            f"level_{level}", above * centred, pt.where(centred, spread, 1)
        )
        drawn = pt.where(centred, own, above + spread * own)
        logit = logit[some.index.to_numpy()].set(drawn)
    pm.Binomial("hits", some["trials"], logit_p=drawn, observed=some["hits"])
    pm.Deterministic("rate", pt.sigmoid(logit))
