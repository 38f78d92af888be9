"""Turning what a caller passes into (layer, top) arrays."""

import numbers
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from deephier.tower import _text
from deephier.tower._layers import LAYER, Pair

_ALLOWED = "finite, non-negative numbers, or text such as '1e-400' or '10^-10^10'"


def read(value: Any, name: str) -> Pair:
    """Read numbers, text, Towers or nested sequences of them, naming `name` in errors."""
    if hasattr(value, "_pair"):
        return value._pair
    if isinstance(value, list | tuple) and not all(type(item) is float for item in value):
        # One by one, because NumPy would turn the Towers in a list into float64.
        layers, tops = zip(*(read(item, name) for item in value), strict=True)
        if len({top.shape for top in tops}) > 1:
            raise ValueError(f"{name} must have rows of equal length")
        return np.array(layers, dtype=LAYER), np.array(tops)
    if isinstance(value, str):
        return _read_text(value, name)
    array = np.asarray(value)
    if array.dtype.kind in "iuf":
        return _read_numbers(array, name)
    if array.dtype.kind in "OU" and array.ndim:
        return read(array.tolist(), name)
    if array.dtype.kind == "U":
        return _read_text(str(array), name)
    if isinstance(value, int | Fraction) and not isinstance(value, bool):
        value = Context(prec=40).divide(value.numerator, value.denominator)
    if isinstance(value, Decimal | numbers.Real) and not isinstance(value, bool):
        return _read_text(str(value), name)
    raise TypeError(f"{name} must be {_ALLOWED}, got {value!r}")


def _read_text(text: str, name: str) -> Pair:
    try:
        layer, top = _text.parse(text)
    except ValueError:
        raise ValueError(f"{name} must be {_ALLOWED}, got {text[:80]!r}") from None
    return np.array(layer, dtype=LAYER), np.array(top)


def _read_numbers(array: np.ndarray, name: str) -> Pair:
    if array.size and not (array.min() >= 0 and array.max() < np.inf):
        offender = array[~((array >= 0) & (array < np.inf))].flat[0]
        raise ValueError(f"{name} must be {_ALLOWED}, got {offender}")
    with np.errstate(divide="ignore"):
        top = np.asarray(np.log(array, dtype=np.result_type(array, np.float64)), np.float64)
    return np.zeros(array.shape, LAYER), np.subtract(0.0, top, out=top)
