"""Closed forms and quadrature. Nothing here uses the samplers, so agreement is evidence."""

from deephier.theory._gamma import (
    gamma_cdf,
    gamma_logcdf,
    lemma_probability,
    lemma_threshold,
    log_gamma_density,
)
from deephier.theory._moments import (
    gamma_variance,
    inertia_floor,
    noise_mean,
    noise_variance,
    unsettled,
)
from deephier.theory._pitman_yor import (
    pitman_yor_collapsed,
    pitman_yor_limit_cdf,
    pitman_yor_variance,
    poster_approximation,
)
from deephier.theory._pitman_yor_cdf import pitman_yor_cdf
from deephier.theory._trees import tree_risk
from deephier.theory.laplace import laplace_exponent, smoothed_cdf, smoothed_quantile

__all__ = [
    "gamma_cdf",
    "gamma_logcdf",
    "gamma_variance",
    "inertia_floor",
    "laplace_exponent",
    "lemma_probability",
    "lemma_threshold",
    "log_gamma_density",
    "noise_mean",
    "noise_variance",
    "pitman_yor_cdf",
    "pitman_yor_collapsed",
    "pitman_yor_limit_cdf",
    "pitman_yor_variance",
    "poster_approximation",
    "smoothed_cdf",
    "smoothed_quantile",
    "tree_risk",
    "unsettled",
]
