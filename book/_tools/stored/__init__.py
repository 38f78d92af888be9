"""Makes the stored runs of PyMC, Stan and JAGS, which `datasets.sampler_runs` reads."""
