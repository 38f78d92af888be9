"""One table from each NumPy function to its rule. Any other function runs on floats."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from deephier._checks import Array
from deephier.tower import _operators, layers
from deephier.tower._floats import Call, in_floats
from deephier.tower._read import NotTowers, holds_towers, is_tower, read_operand
from deephier.tower.layers import Pair

Rule = Callable[[Call], Any]

# NumPy's names for the arguments that hold values, and for those that hold several arrays.
_VALUES = {"a", "a1", "a2", "A", "ar", "ar1", "ar2", "arr", "array", "ary", "m", "v", "x"}
_VALUES |= {"bins", "element", "initial", "test_elements", "values"}
_SEQUENCES = {"args", "arrays", "arys", "keys", "tup", "xi"}
_DISCRETE = {"inverted_cdf", "closest_observation", "lower", "higher", "nearest"}
# Older NumPy gives no signature for these two.
_LIKE: dict[Any, Any] = {
    np.concatenate: lambda arrays, axis=0, out=None, *, dtype=None, casting=None: None,
    np.lexsort: lambda keys, axis=-1: None,
}
_signature = cache(lambda function: inspect.signature(_LIKE.get(function) or function))


def _bound(call: Call) -> inspect.BoundArguments:
    return _signature(call.function).bind(*call.args, **call.kwargs)


def apply(call: Call) -> Any:
    rule, is_ufunc = RULES.get(call.function, in_floats), isinstance(call.function, np.ufunc)
    try:
        if rule is in_floats or not (is_ufunc and call.kwargs):
            return rule(call)
        if call.kwargs.keys() == {"out"}:
            return _operators.with_out(rule, call)
    except NotTowers:
        pass
    return in_floats(call)


def _with_values(call: Call, convert: Callable[[Any], Any]) -> Call:
    """The call with `convert` applied to each argument that holds values."""

    def each(value: Any) -> Any:
        is_nested = isinstance(value, list | tuple) and holds_towers(value)
        return type(value)(map(each, value)) if is_nested else convert(value)

    bound = _bound(call)
    given = bound.arguments
    for name, value in given.items():
        if name in _SEQUENCES:
            given[name] = each(value)
        elif name in _VALUES:
            given[name] = convert(value)
    converted = replace(call, args=bound.args, kwargs=bound.kwargs)
    wants_floats = given.get("out") is not None or given.get("dtype") is not None
    if wants_floats or given.get("method", "lower") not in _DISCRETE or converted.towers():
        raise NotTowers
    return converted


def _pair(value: Any) -> Pair:
    pair, rest = read_operand(value)
    if np.any(rest):
        raise NotTowers
    return pair


def _moving(call: Call) -> Any:
    """It only moves values, so it can move the layers and the tops in the same way."""
    # Layers and tops may lie differently in memory, so neither may be read in memory's order.
    options = (v.upper() for v in (*call.args, *call.kwargs.values()) if isinstance(v, str))
    order: Any = "C" if {"K", "A"} & set(options) else "K"

    def moved(part: int) -> Any:
        return _with_values(call, lambda v: np.asarray(_pair(v)[part], order=order)).run()

    layer, top = moved(0), moved(1)
    if isinstance(top, list | tuple):
        return type(top)(map(call.wrap, zip(layer, top, strict=True)))
    return call.wrap((layer, top))


def _on_ranks(call: Call) -> tuple[Any, Any]:
    """The result with each value's rank in its place, and the value of each rank."""
    pairs = [_pair([0])]  # 0 keeps the rank 0, for `nonzero` and its like
    _with_values(call, lambda value: pairs.append(read_operand(value)[0]))
    layer, top = (np.concatenate([pair[part].ravel() for pair in pairs]) for part in (0, 1))
    values = call.wrap((layer, top))
    ordered = values[order := values.argsort()]
    is_new = np.append(True, ordered[1:] != ordered[:-1])
    ranks = np.empty(len(values))
    ranks[order] = np.cumsum(is_new) - 1
    pieces = iter(np.split(ranks, np.cumsum([pair[1].size for pair in pairs]))[1:])

    def ranked(value: Any) -> Array:
        (_, top), rest = read_operand(value)
        return next(pieces).reshape(top.shape) + rest

    return _with_values(call, ranked).run(), ordered[is_new]


def _comparing(call: Call) -> Any:
    return _on_ranks(call)[0]


def _picking(call: Call) -> Any:
    """It sees only the order of the values, and returns some of them."""
    _with_values(call, _pair)
    result, values = _on_ranks(call)
    if not isinstance(result, tuple):
        return values[np.asarray(result, dtype=np.intp)]
    return getattr(result, "_make", tuple)((values[result[0].astype(np.intp)], *result[1:]))


def _extreme(pick: Callable[[Pair, Any], Pair], call: Call) -> Any:
    """The usual call needs no sorting."""
    given = _bound(call).arguments
    if given.keys() - {"a", "axis"}:
        return _picking(call)
    return call.wrap(pick(_pair(given["a"]), given.get("axis")))


def _quantile(call: Call) -> Any:
    given = _bound(call).arguments
    return _picking(replace(call, args=(), kwargs={"method": "inverted_cdf"} | given))


def _median(call: Call) -> Any:
    given = {"q": 0.5} | _bound(call).arguments
    return _quantile(replace(call, function=np.quantile, args=(), kwargs=given))


def _shape_alone(call: Call) -> Any:
    return call.mapped(lambda value: value.top if is_tower(value) else value).run()


def _each(rule: Rule, *functions: Any) -> dict[Any, Rule]:
    return dict.fromkeys(functions, rule)


# fmt: off
RULES: dict[Any, Rule] = {
    np.add: partial(_operators.arithmetic, layers.add),
    np.multiply: partial(_operators.arithmetic, layers.multiply),
    np.divide: partial(_operators.arithmetic, layers.divide),
    np.power: _operators.power,
    np.subtract: _operators.difference,
    np.log: lambda call: call.args[0].log(),
    np.log2: np.errstate(over="ignore")(lambda call: call.args[0].log() / np.log(2)),
    np.log10: lambda call: call.args[0].log10(),
    **_each(
        _operators.comparison,
        np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal,
    ),
    **_each(
        _moving,
        np.append, np.array_split, np.atleast_1d, np.atleast_2d, np.atleast_3d, np.block,
        np.broadcast_arrays, np.broadcast_to, np.column_stack, np.compress, np.concatenate,
        np.copy, np.delete, np.diagonal, np.dsplit, np.dstack, np.expand_dims, np.extract,
        np.flip, np.fliplr, np.flipud, np.hsplit, np.hstack, np.insert, np.matrix_transpose,
        np.meshgrid, np.moveaxis, np.ravel, np.repeat, np.reshape, np.resize, np.roll,
        np.rollaxis, np.rot90, np.split, np.squeeze, np.stack, np.swapaxes, np.take,
        np.take_along_axis, np.tile, np.transpose, np.vsplit, np.vstack,
        getattr(np, "unstack", np.stack),  # new in NumPy 2.1
        np.linalg.diagonal, np.linalg.matrix_transpose,
        np.lib.stride_tricks.sliding_window_view,
    ),
    **_each(
        _comparing,
        np.all, np.any, np.argmax, np.argmin, np.argpartition, np.argsort, np.argwhere,
        np.array_equal, np.array_equiv, np.count_nonzero, np.digitize, np.flatnonzero, np.isin,
        np.lexsort, np.nanargmax, np.nanargmin, np.nonzero, np.searchsorted,
    ),
    **_each(
        _picking,
        np.intersect1d, np.partition, np.setdiff1d, np.setxor1d, np.sort, np.union1d,
        np.unique, np.unique_all, np.unique_counts, np.unique_inverse, np.unique_values,
    ),
    **_each(partial(_extreme, layers.smallest), np.min, np.amin, np.nanmin),
    **_each(partial(_extreme, layers.largest), np.max, np.amax, np.nanmax),
    **_each(_quantile, np.quantile, np.nanquantile, np.percentile, np.nanpercentile),
    **_each(_median, np.median, np.nanmedian),
    **_each(
        _shape_alone, np.shape, np.ndim, np.size, np.empty_like, np.zeros_like, np.ones_like,
        np.result_type, np.shares_memory, np.may_share_memory,
    ),
    **_each(
        partial(in_floats, repeatable=False),
        np.save, np.savetxt, np.savez, np.savez_compressed, np.ndarray.dump, np.ndarray.tofile,
    ),
}
# fmt: on
