"""Statistical comparisons. Seeds are fixed, so each test has one outcome."""

import numpy as np
from scipy import stats

# A right sampler fails one comparison with probability 1e-4, or about 1e-5 for a mean.
LEAST_P_VALUE = 1e-4
STANDARD_ERRORS = 4.5


def follows(sample, cdf):
    return stats.kstest(np.asarray(sample), cdf).pvalue > LEAST_P_VALUE


def same_law(first, second):
    return stats.ks_2samp(first, second).pvalue > LEAST_P_VALUE


def has_mean(sample, expected):
    sample = np.asarray(sample, dtype=float)
    error = sample.std(axis=0, ddof=1) / np.sqrt(len(sample))
    return bool(np.all(np.abs(sample.mean(axis=0) - expected) <= STANDARD_ERRORS * error))
