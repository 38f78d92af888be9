"""Whatever a Tower cannot do exactly, it does on its floats, and notes any loss."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from deephier._checks import Array
from deephier.tower import layers
from deephier.tower._read import is_tower

# A product of a few floats above this cannot underflow.
_SMALL = 1e-100
_ROUTES = {
    ("sum", "nansum", "add"): "x.sum(axis) or x + y",
    ("mean", "nanmean", "average"): "x.mean(axis)",
    ("multiply", "dot", "inner", "outer", "matmul", "vdot"): "x * y, and then .sum(axis)",
    ("subtract",): "-np.expm1(x.log()) for 1 - x",
    ("divide", "reciprocal"): "x / y",
    ("power", "float_power", "sqrt", "square", "cbrt"): "x ** p",
    ("prod", "nanprod", "cumprod"): "Tower.from_log(x.log().sum(axis))",
    ("minimum", "fmin"): "np.stack([x, y]).min(axis=0)",
    ("maximum", "fmax"): "np.stack([x, y]).max(axis=0)",
    ("where", "clip", "put", "copyto"): "assignment, as in z[condition] = value",
    ("save", "savez", "savetxt"): "pickle, or np.savez(f, layer=x.layer, top=x.top)",
    ("format",): "a format such as '.3g'",
}


class UnderflowWarning(RuntimeWarning):
    """A call has turned a positive Tower into 0, and its result shows it."""


@dataclass(frozen=True)
class Call:
    """A call with Towers among its arguments. `wrap` makes a Tower from (layer, top)."""

    name: str
    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    wrap: Callable[[layers.Pair], Any]
    losses: list[str] = field(default_factory=list)  # shared with the calls made from this one

    def run(self) -> Any:
        return self.function(*self.args, **self.kwargs)

    def mapped(self, change: Callable[[Any], Any]) -> "Call":
        """The call with `change` applied to each argument, inside lists and tuples too."""

        def each(value: Any) -> Any:
            if isinstance(value, list | tuple):
                return (list if isinstance(value, list) else tuple)(map(each, value))
            return change(value)

        kwargs = {key: each(value) for key, value in self.kwargs.items()}
        return replace(self, args=each(self.args), kwargs=kwargs)

    def towers(self) -> dict[int, Any]:
        found: dict[int, Any] = {}
        self.mapped(lambda value: is_tower(value) and found.setdefault(id(value), value))
        return found


def in_floats(call: Call, repeatable: bool = True) -> Any:
    """Run the call on floats, and copy back into each Tower what it wrote there.

    A loss is harmless if the call does the same with tiny numbers in place of the lost ones.
    """
    towers, underflows = call.towers(), []
    floats = {key: np.asarray(x) for key, x in towers.items()}
    lost = {key: (floats[key] == 0) & (x.top < np.inf) for key, x in towers.items()}
    any_lost = any(mask.any() for mask in lost.values())

    def attempt(values: dict[int, Array], rehearsal: bool) -> tuple[Any, dict[int, Array]]:
        """The result, and the values afterwards. A rehearsal leaves no trace."""
        copies = {key: array.copy() for key, array in values.items()}
        given = call.mapped(_copied) if rehearsal else call
        given = given.mapped(lambda value: copies[id(value)] if is_tower(value) else value)
        with np.errstate(under="call", call=lambda *event: underflows.append(event)):
            if not rehearsal:
                return given.run(), copies
            with warnings.catch_warnings(action="ignore"):
                return given.run(), copies

    result, after = attempt(floats, rehearsal=False)
    written = {key: after[key] != floats[key] for key in towers}
    harmed = any_lost
    if repeatable and not any(map(_is_callback, (*call.args, *call.kwargs.values()))):
        if any_lost:
            tiny = {
                key: np.where(lost[key], _tiny(x), floats[key]) for key, x in towers.items()
            }
            other, other_after = attempt(tiny, rehearsal=True)
            written = {key: written[key] | (other_after[key] != tiny[key]) for key in towers}
            harmed = _differ(
                [result, *(after[key][written[key]] for key in towers)],
                [other, *(other_after[key][written[key]] for key in towers)],
            )
        if not harmed and _may_have_underflowed(result, floats, any_lost or bool(underflows)):
            raised = {k: _raised(x, floats[k], bool(underflows)) for k, x in towers.items()}
            harmed = _has_broken_down(result, attempt(raised, rehearsal=True)[0])
    for key, x in towers.items():
        if written[key].any():
            _write(x, written[key], after[key], call.name)
    if harmed or any(np.isinf(values).any() for values in floats.values()):
        call.losses.append(call.name)
    return result


def loss_warning(name: str) -> UnderflowWarning:
    usual = "x.log(), or the Tower's own arithmetic and methods"
    route = next((route for names, route in _ROUTES.items() if name in names), usual)
    return UnderflowWarning(
        f"{name} works in float64, and has lost a value that is beyond its range. For an "
        f"exact result use {route}. To ask for float64, pass np.asarray(x)."
    )


def _write(tower: Any, places: Array, values: Array, name: str) -> None:
    try:
        tower[places] = values[places]
    except ValueError as error:
        raise TypeError(f"{name} cannot write its result into this Tower: {error}") from None


def _copied(value: Any) -> Any:
    return value.copy() if isinstance(value, np.ndarray) else value


def _is_callback(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(callable, value))
    return callable(value) and not isinstance(value, type)


def _tiny(x: Any) -> Array:
    """Subnormal floats in the order of the values, from their leading bits with no sort."""
    smallness = np.minimum(x.layer, 6).astype(np.int64) << 37
    smallness += np.abs(x.top).view(np.int64) >> 26
    return np.asarray(2**40 - smallness).view(np.float64)


def _raised(x: Any, floats: Array, everywhere: bool) -> Array:
    """The floats, with the small ones made safe, or else with all of them next to 1."""
    jitter = 1 - 1e-4 * _tiny(x).view(np.int64) / 2**40
    if everywhere:
        return np.where(x.top < np.inf, jitter, 0.0)
    return np.where((x.top < np.inf) & (floats < _SMALL), 1e-20 * jitter, floats)


def _may_have_underflowed(result: Any, floats: dict[int, Array], is_likely: bool) -> bool:
    """NumPy's flags miss an underflow inside BLAS or einsum, so small inputs count as well."""
    return any(_is_broken(part).any() for part in _parts(result)) and (
        is_likely or any(np.any((v > 0) & (v < _SMALL)) for v in floats.values())
    )


def _parts(result: Any) -> list[Array]:
    if isinstance(result, list | tuple) and not all(isinstance(v, float) for v in result):
        return [part for item in result for part in _parts(item)]
    array = np.asarray(result)
    return [array] if array.dtype.kind in "biufcSU" else []


def _is_broken(part: Array) -> Array:
    if part.dtype.kind not in "fc":
        return np.zeros(part.shape, bool)
    return (part == 0) | ~np.isfinite(part)


@np.errstate(all="ignore")
def _differ(first: Any, second: Any) -> bool:
    def is_same(a: Array, b: Array) -> bool:
        if a.shape != b.shape or a.dtype.kind not in "fc":
            return np.array_equal(a, b)
        return np.allclose(a, b, rtol=1e-9, atol=0, equal_nan=True)

    ours, theirs = _parts(first), _parts(second)
    return len(ours) != len(theirs) or not all(map(is_same, ours, theirs))


def _has_broken_down(result: Any, ordinary: Any) -> bool:
    """Whether the result has a 0 or an infinity that ordinary numbers would not give."""
    pairs = zip(_parts(result), _parts(ordinary), strict=False)
    return any(a.shape == b.shape and np.any(_is_broken(a) & ~_is_broken(b)) for a, b in pairs)
