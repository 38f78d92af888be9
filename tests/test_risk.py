import pickle

import numpy as np
import pytest
from scipy import stats

import deephier as dh
from deephier import theory
from tests.laws import STANDARD_ERRORS
from tests.test_chains import CHAINS


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("start", "c", "depth"), [(1, 1, 3), (1, 1, 10), (0.2, 30, 12)])
def test_plain_numpy_underflows_as_often_as_we_say(dtype, start, c, depth):
    rng, x = np.random.default_rng(0), np.full(200_000, start, dtype)
    for _ in range(depth):
        x = rng.standard_gamma(c * x, dtype=dtype) / dtype(c)
    risk = dh.underflow_probability(dh.GammaChain(start, c), depth, dtype)
    noise = np.hypot(risk.standard_error, np.sqrt(risk * (1 - risk) / len(x)))
    assert abs(np.mean(x == 0) - risk) < STANDARD_ERRORS * noise + 0.002


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("shape", [1e-5, 1e-4, 1e-3, 0.01, 0.1, 1])
def test_stated_errors_hold_against_the_exact_first_level(dtype, shape):
    exact = float(theory.gamma_cdf(float(np.finfo(dtype).smallest_subnormal), shape))
    risk = dh.underflow_probability(dh.GammaChain(shape, 1), 1, dtype)
    if risk.method == "closed form":
        assert abs(risk - exact) <= risk.error_bound <= 0.002
    else:
        assert abs(risk - exact) <= STANDARD_ERRORS * risk.standard_error


def test_falls_back_to_simulation_where_the_closed_form_is_off():
    risk = dh.underflow_probability(dh.GammaChain(0.01, 1), 1, np.float32)
    assert risk.method == "simulation" and "standard error" in str(risk)


def test_any_coordinate_counts_but_exact_zeros_do_not():
    one = dh.underflow_probability(dh.GammaChain(1, 1), 5)
    assert dh.underflow_probability(dh.GammaChain([1, 0, 1], 1), 5) == pytest.approx(
        1 - (1 - one) ** 2, abs=0.01
    )
    risk = dh.underflow_probability(dh.DirichletChain([0.5, 0, 0.5], 0.004), 1)
    exact = 2 * stats.beta(0.002, 0.002).cdf(1e-300) * (5e-324 / 1e-300) ** 0.002
    assert abs(risk - exact) < STANDARD_ERRORS * risk.standard_error


@pytest.mark.parametrize("chain", CHAINS)
def test_safe_depth_is_where_the_risk_crosses(chain):
    options = {"dtype": np.float32, "size": 2000}
    depth = dh.safe_depth(chain, 0.05, max_depth=150, **options)
    assert dh.underflow_probability(chain, depth, **options) <= 0.05
    if depth.is_lower_bound:
        assert depth == 150 and "at least 150" in f"{depth}"
    else:
        assert dh.underflow_probability(chain, depth + 1, **options) > 0.05
    assert pickle.loads(pickle.dumps(depth)).risk.method == depth.risk.method


def test_safe_depth_stops_where_a_schedule_ends():
    depth = dh.safe_depth(dh.GammaChain(1, [1000] * 7))
    assert (int(depth), depth.is_lower_bound) == (7, True)
