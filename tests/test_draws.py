import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from deephier import Tower, draws, theory
from tests.laws import follows, has_mean

N = 200_000
EXTREMES = [0, 5e-324, 1e-310, 1e-300, 1e-40, 1e-3, 1.0, 7.5, 1e20, 1e308, "1e-400", "1e400"]
EXTREMES += ["10^-10^20", "10^-10^400", "10^-10^10^400"]


@pytest.mark.parametrize("shape", [1e-6, 0.01, 0.2, 1, 1.01, 50, 1e6])
def test_gamma_follows_scipy(shape):
    logs = draws.gamma(shape, rate=3, size=20_000, rng=1).log()
    assert follows(logs + np.log(3), stats.loggamma(shape).cdf)
    assert not follows(logs + np.log(3), stats.loggamma(shape * 1.1).cdf)


@pytest.mark.parametrize("shape", [5e-324, 1e-308, 1e-299, "1e-400", "1e-1000000000"])
def test_gamma_of_a_tiny_shape_is_exp_of_minus_exponential_over_shape(shape):
    x = draws.gamma(shape, size=20_000, rng=2)
    log_minus_log = np.where(x.layer == 1, x.top, np.log(x.top))
    assert follows(np.exp(log_minus_log + Tower(shape).log()), stats.expon.cdf)


def test_a_few_tiny_shapes_among_many_ordinary_ones():
    shapes = Tower([2, 2, 2, 2, 0.01, "1e-400", 0])
    x = draws.gamma(shapes, size=(5000, 7), rng=2)
    assert follows(x[:, 4].log(), stats.loggamma(0.01).cdf) and np.all(x[:, 6] == 0)
    assert follows(np.exp(x[:, 5].top + shapes[5].log()), stats.expon.cdf)


def test_gamma_of_a_huge_shape_keeps_its_spread():
    x = np.asarray(draws.gamma(1e20, rate=1e20, size=20_000, rng=3))
    assert follows((x - 1) * 1e10, stats.norm.cdf)


@pytest.mark.parametrize(("a", "b"), [(0.5, 0.5), (2, 30), (0.05, 3), (400, 700)])
def test_beta_follows_scipy(a, b):
    x = draws.beta(a, b, size=20_000, rng=4)
    assert follows(x[:, 0], stats.beta(a, b).cdf)
    assert not follows(x[:, 0], stats.beta(a * 1.2, b).cdf)
    np.testing.assert_allclose(np.asarray(x).sum(-1), 1, rtol=1e-14)


class TestInputsThatBreakOtherLibraries:
    def test_small_gamma(self):
        assert has_mean(draws.gamma(0.001, size=N, rng=5).log(), -1000.575572)

    def test_zero_gamma(self):
        assert np.all(draws.gamma(0, size=10, rng=5) == 0)

    def test_small_beta(self):
        x = draws.beta(0.001, 0.001, size=2_000_000, rng=5)[:, 0]
        assert has_mean((x > 0.4) & (x < 0.6), 0.000404899)

    def test_lopsided_beta(self):
        x = draws.beta(9999, 0.1, size=N, rng=5)
        assert has_mean(x[:, 1].log(), -19.633955)
        assert np.all(x[:, 0] < 1)

    def test_small_dirichlet(self):
        assert has_mean(draws.dirichlet([1e-4] * 4, size=N, rng=5) > 0.5, 0.24999999)

    def test_both_tails_of_a_dirichlet(self):
        assert has_mean(draws.dirichlet([0.01, 0.01], size=N, rng=5) < 1e-100, 0.0500081)

    def test_dirichlet_with_a_zero(self):
        x = draws.dirichlet([5, 9, 0, 8], size=N, rng=5)
        assert has_mean(x, np.array([5, 9, 0, 8]) / 22)
        assert np.all(x[:, 2] == 0)

    @pytest.mark.parametrize("tiny", [5e-311, 5e-324, "10^-10^20", "10^-10^10^400"])
    def test_equal_tiny_parameters_pick_each_vertex(self, tiny):
        x = draws.dirichlet([tiny] * 3, size=30_000, rng=5)
        assert has_mean(x > 0.5, 1 / 3)
        assert np.all(x > 0) and np.all((x > 0.5).sum(-1) == 1)

    def test_log_cdf_of_a_tower(self):
        x = Tower.from_layers(0, 1e6)
        assert theory.gamma_logcdf(x, 0.001) == pytest.approx(-999.9994236, abs=1e-7)


@pytest.mark.parametrize("order", [[0, 1, 2], [2, 1, 0], [1, 2, 0]])
@pytest.mark.parametrize("power", [30, 50, 1000])
def test_tiny_parameters_win_in_proportion_and_lose_exponentially(order, power):
    alpha = Tower([f"1e-{power}", f"3e-{power}", 0])[order]
    x = draws.dirichlet(alpha, size=40_000, rng=6)[:, np.argsort(order)]
    assert has_mean(x > 0.5, [0.25, 0.75, 0])
    lost = x[x[:, 0] < 0.5, 0]
    log_minus_log = np.where(lost.layer == 1, lost.top, np.log(lost.top))
    assert follows(np.exp(log_minus_log - power * np.log(10)), stats.expon.cdf)


def test_wildly_unequal_parameters():
    x = draws.dirichlet([1e-3, 1e20, 2], size=N, rng=7)
    expected = [float(mpmath.digamma(a) - mpmath.log(1e20)) for a in (1e-3, 2)]
    assert has_mean(x[:, [0, 2]].log(), expected)


@given(st.lists(st.sampled_from(EXTREMES), min_size=1, max_size=5).filter(any))
def test_draws_are_zero_only_where_their_parameter_is(values):
    alpha = Tower(values)
    with np.errstate(all="raise"):
        gamma, dirichlet = draws.gamma(alpha, rng=0), draws.dirichlet(alpha, size=20, rng=0)
        many = draws.gamma(alpha, size=(5000, len(alpha)), rng=0)
    for x in (gamma, dirichlet, many):
        assert np.all((x > 0) == (alpha > 0))
        assert np.all(x == Tower.from_layers(x.layer, x.top))
    np.testing.assert_allclose(np.asarray(dirichlet).sum(-1), 1, rtol=1e-13)


def test_shapes_broadcast():
    assert draws.gamma(1).shape == ()
    assert draws.gamma([1, 2], rate=[[1], [2], [3]]).shape == (3, 2)
    assert draws.beta([1, 2], 1, size=(5, 2)).shape == (5, 2, 2)
    assert draws.dirichlet([1, 2, 3], size=0).shape == (0, 3)
