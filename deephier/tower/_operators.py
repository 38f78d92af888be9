"""The exact ufuncs. Every operator calls one, so `a * x` is `np.multiply(a, x)`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from deephier._checks import Array
from deephier.tower import layers
from deephier.tower._floats import Call, in_floats
from deephier.tower._read import is_tower, read, read_operand
from deephier.tower.layers import Pair


class _BeyondTowers(OverflowError, ValueError):
    """An overflow to Python, and bad input to whoever guards a call with ValueError."""


def arithmetic(operation: Callable[[Pair, Pair], Pair], call: Call) -> Any:
    """A Tower, unless an operand is no Tower's value, as a negative number is not."""
    (x, x_rest), (y, y_rest) = map(read_operand, call.args)
    # As with its operators, a pandas object on the left keeps its labels.
    if np.any(x_rest) or np.any(y_rest) or hasattr(call.args[0], "iloc"):
        return in_floats(call)
    if operation is layers.divide and np.any(y[1] == np.inf):
        return _infinite(call, ValueError("the divisor must be positive, got 0"))
    return _within_range(operation(x, y), call)


def power(call: Call) -> Any:
    base, exponent = call.args[0], np.asarray(call.args[1])
    is_ordinary = exponent.dtype.kind in "biuf" and np.isfinite(exponent).all()
    if call.towers().keys() != {id(base)} or base is call.args[1] or not is_ordinary:
        return in_floats(call)
    if np.any((base.top == np.inf) & (exponent < 0)):
        return _infinite(call, ValueError("the exponent must be at least 0 for a base of 0"))
    return _within_range(layers.power((base.layer, base.top), exponent.astype(float)), call)


def _within_range(result: Pair, call: Call) -> Any:
    if result[1].min(initial=0) >= -layers.LOG_LARGEST:
        return call.wrap(result)
    advice = "a Tower can be far smaller than it can be large. Work with its reciprocal."
    return _infinite(call, _BeyondTowers(f"the result must be at most 10^10^15: {advice}"))


def _infinite(call: Call, error: Exception) -> Array:
    """NumPy's infinity if np.errstate has asked for it, and otherwise an error."""
    if np.geterr()["divide"] != "ignore":
        raise error
    return in_floats(call)


def difference(call: Call) -> Array:
    """Floats, since a Tower has no sign. They take 1 - 1e-30 for 1, which is a loss too."""
    result, (x, y) = in_floats(call), call.args
    both_one = (np.asarray(x) == 1) & (np.asarray(y) == 1)
    if both_one.any() and np.any(both_one & (x != y)):
        call.losses.append(call.name)
    return result


def comparison(call: Call) -> Array:
    (x, x_rest), (y, y_rest) = map(read_operand, call.args)
    exact = call.function(layers.less(y, x), layers.less(x, y))  # they are ordered as x and y
    if np.any(x_rest) or np.any(y_rest):
        return np.where((x_rest == 0) & (y_rest == 0), exact, call.function(x_rest, y_rest))[()]
    return exact


def with_out(rule: Callable[[Call], Any], call: Call) -> Any:
    """Write the result into `out`. Return a Tower even so, for the sake of `total += x`."""
    result, (out,) = rule(replace(call, kwargs={})), call.kwargs["out"]
    if is_tower(out):
        try:
            layer, top = read(result, "the result")
        except ValueError as error:
            raise TypeError(f"out is a Tower, so {error}") from None
        out[...] = call.wrap((layer, top))
        return out
    with np.errstate(under="ignore", over="ignore"):
        np.copyto(out, np.asarray(result))
    if not is_tower(result):
        return out
    if np.any(((out == 0) & (result > 0)) | np.isinf(out)):
        call.losses.append(call.name)
    return result if result.shape == out.shape else np.broadcast_to(result, out.shape).copy()
