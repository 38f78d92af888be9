"""No NumPy call turns a positive Tower into 0 in silence, and floats stay floats."""

import io
import math
import operator
from copy import copy as shallow_copy
from fractions import Fraction

import mpmath
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

import deephier as dh
from deephier import Tower
from tests.test_tower import towers

X = Tower(["1e-400", "1e-500", "10^-10^400", "1e-450"])
# Ordinary numbers in the same order, on which NumPy itself says what is right.
LIKE_X = np.array([4.0, 2.0, 1.0, 3.0])
BY_RANK = Tower(["0", "10^-10^400", "1e-500", "1e-450", "1e-400"])
SMALL = Tower([1e-200, 2e-200])


def square(x):
    return x.reshape(2, 2)


@pytest.mark.parametrize(
    "call",
    [
        *[np.sort, np.unique, np.flip, np.ravel, np.copy, np.atleast_2d, np.nanmin, np.amax],
        lambda x: np.hstack([x, x[:1], [0]]),
        lambda x: np.vstack((x, x[::-1])),
        lambda x: np.block([[square(x), square(x).T]]),
        lambda x: np.column_stack([x, x]),
        lambda x: np.concatenate(square(x)),
        lambda x: np.split(x, 2)[1],
        lambda x: np.swapaxes(square(x), 0, 1),
        lambda x: np.partition(x, 1)[1],
        lambda x: np.take_along_axis(x, np.array([2, 0]), 0),
        lambda x: np.sort(a=x, kind="stable"),
        lambda x: np.tile(x, 2),
        lambda x: np.roll(x, 1),
        lambda x: np.append(x, values=x[0]),
        lambda x: np.insert(x, 1, x[2]),
        lambda x: np.delete(x, 1),
        lambda x: np.nanmedian(x[:3]),
        lambda x: np.median(a=x[1:]),
        lambda x: np.max(square(x), axis=(0,), keepdims=True),
        lambda x: np.max(x[1:], initial=x[0]),
        lambda x: np.nanpercentile(x, [0, 100]),
        lambda x: np.unique(np.repeat(x, 2), return_counts=True)[0],
        lambda x: np.unique_counts(x).values,
        lambda x: np.setdiff1d(x, x[:2]),
        lambda x: np.broadcast_arrays(x[0], x)[0],
    ],
)
def test_shape_and_order_functions_give_towers(call):
    found, expected = call(X), BY_RANK[np.asarray(call(LIKE_X), dtype=int)]
    assert isinstance(found, Tower) and found.shape == expected.shape
    assert np.all(found == expected)


@pytest.mark.parametrize(
    "call",
    [
        *[np.argmin, np.argmax, np.argsort, np.count_nonzero, np.flatnonzero, np.all, np.shape],
        lambda x: np.array_equal(x, x[::-1]),
        lambda x: np.searchsorted(np.sort(x), x[3], side="right"),
        lambda x: np.digitize(x, [-1, 0, np.inf]),
        lambda x: np.array_equal(x, None),
        lambda x: np.isin(x, x[:2]),
        lambda x: np.lexsort((x, [1, 1, 0, 0])),
        lambda x: np.greater(x, x[3]),
        lambda x: np.zeros(4) < x,
        lambda x: np.not_equal(np.zeros(4), x),
        lambda x: [x < np.inf, x > -1, x >= -np.inf, x <= np.nan, x == -1, x != np.inf],
    ],
)
def test_comparisons_are_exact(call):
    np.testing.assert_array_equal(call(X), call(LIKE_X))


def test_logarithms_are_exact():
    np.testing.assert_allclose(np.log10(X), [-400, -500, -np.inf, -450])
    np.testing.assert_allclose(np.log(X), np.log10(X) * math.log(10))
    np.testing.assert_allclose(np.log2(X), np.log10(X) * math.log2(10))
    assert Tower("10^-1e308").log10() == pytest.approx(-1e308)
    assert np.searchsorted(np.sort(X), Tower("1e-420")) == 3


def test_layers_and_tops_stay_paired_in_any_memory_order():
    x = dh.GammaChain(1, 1).sample(8, 4, 0) * 2
    for order in "KAFC":
        assert np.array_equal(np.sort(np.ravel(x, order=order)), x.sort(None))


@pytest.mark.parametrize(
    ("call", "route"),
    [
        (lambda: np.sum(X), "x.sum"),
        (lambda: np.add.reduce(X), "x.sum"),
        (lambda: np.mean(X), "x.mean"),
        (lambda: np.mean(Tower(["1e-400", 0, 0, 0])), "x.mean"),
        (lambda: np.where([1, 0, 1, 0], X, 0.5), r"z\[condition\]"),
        (lambda: np.clip(X, 0, 1), r"z\[condition\]"),
        (lambda: np.minimum(X, 10), "min"),
        (lambda: np.sqrt(X), r"x \*\* p"),
        (lambda: np.square(Tower(1e-200)), r"x \*\* p"),
        (lambda: np.prod(Tower([0.1] * 400)), "from_log"),
        (lambda: np.multiply(X, 2, out=np.empty(4)), r"x \* y"),
        (lambda: np.save(io.BytesIO(), X), "pickle"),
        (lambda: 1 - Tower.from_log(-1e-30), "expm1"),
        (lambda: np.var(X), "log"),
        (lambda: np.pad(X, 1), "log"),
        (lambda: np.isclose(X, X[::-1], atol=0), "log"),
        (lambda: np.hstack([X, [-1]]), "log"),
        (lambda: np.mean(Tower([1e-100]), dtype=np.float32), "x.mean"),
        (lambda: np.apply_along_axis(np.sum, 0, X), "log"),
        (lambda: np.einsum("i,i", SMALL, SMALL), "log"),
        (lambda: np.vdot(SMALL, SMALL), r"x \* y"),
        (lambda: np.convolve(SMALL, SMALL), "log"),
        (lambda: special.gammaln(X), "log"),
        (lambda: np.sum(Tower("1e400")), "x.sum"),
        (lambda: pd.Series(LIKE_X) * X, "log"),
        (lambda: X * -1, r"x \* y"),
        (lambda: X.std(), "log"),
        (lambda: X.tolist(), "log"),
        (lambda: X.sum(dtype=float), "x.sum"),
        (lambda: Tower(1e-100).astype(np.float32), "log"),
        (lambda: f"{X[0]:.3f}", "3g"),
    ],
)
def test_a_loss_warns_and_names_the_exact_route(call, route):
    with pytest.warns(dh.UnderflowWarning, match=route) as caught:
        call()
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    "call",
    [
        *[np.mean, np.sum, np.var, np.exp, np.cumsum, np.ones_like, np.ptp],
        lambda x: 1 - np.mean(x),
        lambda x: np.maximum(x, 0.2),
        lambda x: np.clip(x, 0.1, 1),
        lambda x: np.add(x, -1),
        lambda x: np.empty_like(prototype=x).shape,
        lambda x: x.std(),
        lambda x: np.histogram(x, 4, (0, 1))[0],
        lambda x: np.quantile(x, 0.5, method="linear"),
        lambda x: np.allclose(x, [0.5, 0]),
        lambda x: 1 - x,
    ],
)
def test_a_harmless_loss_is_quiet_and_gives_floats(call):
    found = call(Tower([0.5, "1e-400"]))
    assert not isinstance(found, Tower)
    np.testing.assert_allclose(found, call(np.array([0.5, 0])))


@pytest.mark.parametrize(
    ("combine", "ufunc"),
    [(operator.add, np.add), (operator.mul, np.multiply), (operator.truediv, np.divide)],
)
@pytest.mark.parametrize("other", [2, np.float64(2), np.full(2, 2.0), -2, np.array([1.0, -1])])
def test_an_operator_and_its_ufunc_are_the_same(combine, ufunc, other):
    floats, seen = np.array([0.5, 4.0]), set()
    seen.add(1)  # this name once changed what operator.mul gave
    for order in (1, -1):
        for function in (combine, ufunc):
            found = function(*[other, Tower(floats)][::order])
            assert isinstance(found, Tower) == bool(np.all(other > 0))
            np.testing.assert_allclose(np.asarray(found), combine(*[other, floats][::order]))


@pytest.mark.parametrize(
    "use",
    [
        *[operator.neg, abs, np.round, np.mean, list, lambda r: round(r[0], 2)],
        *[operator.methodcaller(name) for name in ("std", "tolist", "cumsum", "flatten")],
        *[operator.methodcaller(name) for name in ("argmax", "squeeze", "any", "nonzero")],
        lambda r: r.round(1),
        lambda r: r.astype(int),
        lambda r: r.max(keepdims=True),
        lambda r: r.sum(where=[True, False]),
        lambda r: r.argsort(kind="stable"),
        lambda r: r.reshape(1, 2, order="F").transpose(1, 0),
        lambda r: [r @ r, r.dot(r), int(r[1]), round(r[1]), r[0].item(), r.flat[1]],
        lambda r: [r // 2, r % 2, 2**r, r**r, r * (r > 1), r.real],
        lambda r: r.dtype.itemsize,
        lambda r: [float(format(r[0], spec)) for spec in (".3f", "+8.2f", ".2e", "g")],
    ],
)
def test_what_programs_did_with_the_floats_of_np_multiply_still_works(use):
    a, x = np.array([3.0, 7.0]), np.array([0.11, 0.37])
    found = use(np.multiply(a, Tower(x)))
    np.testing.assert_allclose(np.array(found, dtype=float), use(a * x))


def test_formats():
    assert f"{Tower(0.1):.3f} {Tower(0.1):.0%} {Tower(0.1):.1e}" == "0.100 10% 1.0e-01"
    assert f"{X[0]:.3e} {X[0]:>7.3g} {Tower([0.5, 2]):.1f}" == "1e-400  1e-400 [0.5, 2.0]"
    assert f"{Tower(25):06.3g} {Tower(25):04} {X[0]:08.3g}" == "000025 0025 001e-400"


def test_whole_numbers_come_back_whole():
    whole = np.arange(100_000)
    assert np.array_equal(Tower(whole).astype(int), whole)
    assert (int(Tower(5)), np.ceil(Tower(3)), int(Tower("4.9999999999"))) == (5, 3, 4)


def test_other_array_types_keep_their_say():
    class Aloof:
        __array_ufunc__ = None

        def __rmul__(self, other):
            return "mine"

    table = pd.DataFrame({"a": [1.0, 2.0]}, index=["p", "q"])
    table["a"] *= Tower([0.5, 0.25])
    assert X * Aloof() == "mine" and table["a"].to_dict() == {"p": 0.5, "q": 0.5}
    assert np.multiply(table["a"], Tower([2, 2])).index.tolist() == ["p", "q"]
    assert Tower(np.array(["1e-400"], dtype=np.dtypes.StringDType()))[0] == X[0]


def as_mpmath(x):
    """-log x, for layers 0 and 1."""
    return mpmath.exp(float(x.top)) if x.layer else mpmath.mpf(float(x.top))


@pytest.mark.parametrize("seed", range(20))
def test_arithmetic_against_mpmath(seed):
    rng = np.random.default_rng(seed)
    x, y = Tower.from_layers(1, rng.choice([0, 7, 709, 712]) + rng.uniform(0, 2, 2)).sort()
    p, (u, v) = 10 ** rng.uniform(-300, 300), map(as_mpmath, (x, y))
    total = v - mpmath.log1p(mpmath.exp(v - u) if u - v < 1000 else 0)
    pair = Tower([x, y])
    cases = [
        (x / y, u - v),
        (x**p, u * p),
        (pair.sum(), total),
        (pair.mean(), total + math.log(2)),
    ]
    cases.append((Tower([[x, 0, y]]).sum(axis=1)[0], total))
    for found, expected in cases:
        assert float(as_mpmath(found) / expected) == pytest.approx(1, rel=1e-11)


@given(towers.filter(bool), st.sampled_from([1e-300, 0.5, 2, 1e300]))
def test_division_and_powers_keep_their_identities(x, p):
    assert x / x == 1 and x / 1 == x and x**1 == x and x**0 == 1 and 0 / x == 0
    if x < 1:
        assert (x**p <= x) if p > 1 else (x**p >= x)
        assert x**p > 0 and x**p == Tower.from_layers((x**p).layer, (x**p).top)


def test_reciprocals_and_their_limit():
    assert float(1 / Tower(1e-300)) == pytest.approx(1e300)
    assert (Tower("1e400") ** -2).log10() == pytest.approx(-800)
    assert Tower(1e200) ** 2 == Tower(1e200) * 1e200 and (1 / X[0]).log10() == pytest.approx(
        400
    )
    huge = Tower("1e900000000000000")
    for too_large in (lambda: 1 / X, lambda: X**-1, lambda: huge * huge, lambda: huge**2):
        with pytest.raises(OverflowError, match=r"at most 10\^10\^15"):
            too_large()
    for divide in (operator.truediv, np.divide):
        with pytest.raises(ValueError, match="divisor must be positive"):
            divide(X, 0)
        with np.errstate(divide="ignore"):
            assert divide(1, Tower([0, 1])).tolist() == [np.inf, 1]


def test_reading_what_numpy_cannot():
    assert float(Tower(np.array(Fraction(1, 3)))) == pytest.approx(1 / 3)
    assert Tower(Fraction(1, 1 << 3400000)).log10() == pytest.approx(-3400000 * math.log10(2))
    assert np.array_equal(Tower([[1, 2], (3, 10**400)])[0], [1.0, 2.0])
    with pytest.raises(ValueError, match="value must"):
        Tower("1" * 150_000 + "?")


@pytest.mark.parametrize("duplicate", [Tower.copy, shallow_copy, np.copy])
def test_copies_share_nothing(duplicate):
    copy = duplicate(X)
    copy[copy < "1e-420"] = 1
    assert np.array_equal(copy, ["1e-400", 1, 1, 1]) and X.max() == "1e-400"


def test_the_documented_ways_to_store_a_tower():
    file = io.BytesIO()
    np.savez(file, layer=X.layer, top=X.top)
    file.seek(0)
    assert np.array_equal(Tower.from_layers(**np.load(file)), X)
    table = pd.DataFrame({"x": [str(value) for value in X], "log10": X.log10()})
    assert np.array_equal(Tower(pd.read_csv(io.StringIO(table.to_csv()), dtype=str)["x"]), X)
