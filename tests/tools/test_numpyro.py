"""The model to copy, run exactly as its page prints it."""

import numpy as np
import pytest

import deephier as dh
from tests.oracle import Oracle

ZIPF = 1 / np.arange(1, 31) / np.sum(1 / np.arange(1, 31))


@pytest.fixture(scope="module")
def printed():
    from book.models import many_outcomes

    return vars(many_outcomes)


def run(printed, model, *arguments, draws=300, **options):
    kernel = printed["NUTS"](model, target_accept_prob=0.95, **options)
    mcmc = printed["MCMC"](kernel, num_warmup=draws, num_samples=draws, progress_bar=False)
    mcmc.run(printed["jax"].random.key(0), *arguments)
    return mcmc


def divergent(mcmc):
    return float(mcmc.get_extra_fields()["diverging"].mean())


def agrees(mcmc, expected):
    """Within 4.5 standard errors, allowing for the chain's correlation."""
    from numpyro.diagnostics import effective_sample_size

    theta = np.asarray(mcmc.get_samples()["theta"], dtype=float)
    error = theta.std(axis=0) / np.sqrt(effective_sample_size(theta[None]))
    return bool(np.all(np.abs(theta.mean(axis=0) - expected) < 4.5 * error))


def test_the_printed_run_matches_the_oracle_and_fit(printed):
    mcmc, start, leaf = printed["mcmc"], [0.1, 0.3, 0.6], (0,) * 5
    assert mcmc.get_samples()["theta"].dtype == np.float32 and divergent(mcmc) == 0
    observations = [(leaf, 1)] * 6 + [(leaf, 2)] * 14
    oracle = Oracle(start, lambda k: (10, 0, 0.5, 0), start, observations, float)
    exact = oracle.moment((leaf, 0)), oracle.moment((leaf, 1))
    assert exact[0] == pytest.approx(0.0252988, abs=1e-7)
    assert agrees(mcmc, [*exact, 1 - sum(exact)]) and not agrees(mcmc, [0.031, 0.3, 0.669])
    chain = dh.Inertia(dh.DirichletChain(start, 10), 0.5)
    fitted = dh.fit(chain, [leaf] * 2, [1, 2], counts=[6, 14], rng=0)
    assert agrees(mcmc, fitted.predict([leaf]))


def test_on_a_tree_with_rare_atoms_only_the_printed_form_works(printed):
    numpyro, dist, jnp = printed["numpyro"], printed["dist"], printed["jnp"]
    parents = [jnp.array(index) for index in ([0], [0], [0, 0])]
    counts = np.random.default_rng(0).multinomial(20, ZIPF, size=2)
    arguments = jnp.array(ZIPF), 10.0, 0.5, parents, jnp.array(counts)
    mcmc = run(printed, printed["hierarchy"], *arguments, max_tree_depth=8)
    leaves = [(0, 0), (0, 1)]
    chain, paths = dh.Inertia(dh.DirichletChain(ZIPF, 10), 0.5), np.repeat(leaves, 30, axis=0)
    fitted = dh.fit(chain, paths, np.tile(range(30), 2), counts=counts.ravel(), rng=0)
    theta = np.asarray(mcmc.get_samples()["theta"]).mean(axis=0)
    assert divergent(mcmc) == 0
    np.testing.assert_allclose(theta, fitted.predict(leaves), atol=0.015)

    def natural(start, c, weight, parents, counts):
        theta = start[None]
        for k, index in enumerate(parents):
            draw = numpyro.sample(f"y{k}", dist.Dirichlet(c * theta[index]))
            theta = (1 - weight) * theta[index] + weight * draw
        numpyro.sample("counts", dist.Multinomial(counts.sum(-1), theta), obs=counts)

    deeper = [*printed["parents"][:-1], parents[-1]]
    six_levels = jnp.array(ZIPF), 10.0, 0.5, deeper, jnp.array(counts)
    assert divergent(run(printed, natural, *six_levels, draws=200)) > 0.9


def test_without_inertia_the_same_form_diverges(printed):
    arguments = printed["start"], 10.0, 1.0, printed["parents"], printed["counts"]
    assert divergent(run(printed, printed["hierarchy"], *arguments, draws=200)) > 0.5


def test_a_floor_that_merely_fits_the_format_can_diverge(printed):
    ten_levels = printed["parents"][:1] * 10
    shares = [
        divergent(run(printed, printed["hierarchy"], *arguments, printed["counts"], draws=1000))
        for arguments in ((printed["start"], 10.0, weight, ten_levels) for weight in (0.5, 0.9))
    ]
    assert np.finfo(np.float32).tiny < 0.1 * 0.1**10 and shares[0] == 0 < shares[1]
