"""Every public function of NumPy is exact on a Tower, or warns, or refuses.

Each is called on values far below float64, and on floats in the same proportions. The ways to
fail are a silent answer that is the one for all zeros, and a write that does not arrive.
"""

import warnings

import numpy as np
import pytest

import deephier as dh
from deephier import Tower

SHAPED = np.array([[4.0, 1.0], [2.0, 3.0]])
DISPATCHED = np.ufunc, type(np.sum)
FUNCTIONS = {
    f"{module.__name__}.{name}": function
    for module in (np, np.linalg, np.fft, np.lib.stride_tricks, np.emath)
    for name in dir(module)
    if isinstance(function := getattr(module, name), DISPATCHED)
}
CALLS = [
    lambda f, x: f(x),
    lambda f, x: f(x[0]),
    lambda f, x: f(x, x.T.copy()),
    lambda f, x: f(x[0], x[1]),
    lambda f, x: f(x[:, None] * np.ones((3, 1))),
    lambda f, x: f(x, 1),
    lambda f, x: f(x, 0, 1),
    lambda f, x: f(SHAPED > 2, x, 1),
    lambda f, x: f.reduce(x),
    lambda f, x: f.outer(x[0], x[1]),
]


def outcome(call, function, x):
    """The result as a list of arrays, with the argument last, and whether it warned."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        result = call(function, x)
    parts = [*(result if isinstance(result, list | tuple) else [result]), x]
    return parts, any(issubclass(w.category, dh.UnderflowWarning) for w in caught)


def agree(first, second):
    try:
        return np.allclose(first, second, rtol=1e-6, atol=0, equal_nan=True)
    except (TypeError, ValueError):
        return np.array_equal(first, second)


def faults(function):
    for number, call in enumerate(CALLS):
        try:
            scaled, _ = outcome(call, function, SHAPED * 1e-310)
        except Exception:  # not a way to call this function
            continue
        try:
            found, is_loud = outcome(call, function, Tower(SHAPED) * "1e-400")
        except (TypeError, ValueError, OverflowError):
            continue
        for ours, theirs in zip(found, scaled, strict=not is_loud):
            if isinstance(ours, Tower):
                is_right = np.array_equal(ours > 0, np.asarray(theirs) != 0) or ours.min() > 0
            else:  # a quiet float must not depend on how small the values are
                is_right = agree(ours, theirs) or function in (np.log, np.log2, np.log10)
            if not (is_loud or is_right):
                yield number


@pytest.mark.parametrize("name", sorted(FUNCTIONS.keys() - {"numpy.empty_like"}))
def test_exact_loud_or_refused(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert list(faults(FUNCTIONS[name])) == []


def test_the_walk_finds_a_silent_conversion():
    assert len(FUNCTIONS) > 350
    assert list(faults(lambda x, *rest: np.sum(np.asarray(x))))
