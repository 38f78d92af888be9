import jax
import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from numpyro.infer import MCMC, NUTS


def hierarchy(start, c, weight, parents, counts):
    """parents[k] gives each node at depth k + 1 the index of its parent."""
    theta = start[None]
    for k, index in enumerate(parents):
        theta = theta[index]
        shape = c * theta
        g = numpyro.sample(f"g{k}", dist.Gamma(shape + 1))
        e = numpyro.sample(f"e{k}", dist.Exponential(jnp.ones_like(shape)))
        draw = jax.nn.softmax(jnp.log(g) - e / shape)
        theta = (1 - weight) * theta + weight * draw
    numpyro.deterministic("theta", theta)
    numpyro.sample("counts", dist.Multinomial(counts.sum(-1), theta), obs=counts)


start, counts = jnp.array([0.1, 0.3, 0.6]), jnp.array([[0, 6, 14]])
parents = [jnp.array([0])] * 6  # one path; [0, 0, 1, 1] would split two nodes
kernel = NUTS(hierarchy, target_accept_prob=0.95)
mcmc = MCMC(kernel, num_warmup=1000, num_samples=4000)
mcmc.run(jax.random.key(0), start, 10.0, 0.5, parents, counts)
print(mcmc.get_samples()["theta"].mean(axis=0))
