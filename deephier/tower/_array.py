"""The Tower array type."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from deephier._checks import Array
from deephier.tower import _layers, _text
from deephier.tower._layers import Pair
from deephier.tower._read import read

_ORDER_STATISTICS = {
    np.sort: "sort",
    np.argsort: "argsort",
    np.quantile: "quantile",
    np.percentile: "_percentile",
    np.median: "median",
    np.min: "min",
    np.amin: "min",
    np.max: "max",
    np.amax: "max",
}
_REARRANGEMENTS = {
    np.broadcast_to,
    np.copy,
    np.expand_dims,
    np.flip,
    np.moveaxis,
    np.ravel,
    np.repeat,
    np.reshape,
    np.squeeze,
    np.take,
    np.transpose,
}


class Tower:
    """An array of non-negative reals of any smallness.

    Each value is ``exp(-exp^layer(top))``, with the layer as low as float64 allows. Zero is
    layer 0 with top ``inf``. Towers index, compare, add and multiply like NumPy arrays.
    NumPy's sorting, quantile and reshaping functions return Towers; its other functions,
    like ``np.asarray`` and ``float``, see float64, where very small values are 0.

    Parameters
    ----------
    value : number, str, Tower, or an array of them
        Text may be written ``"1e-400"``, ``"10^-400"``, ``"10**(-400)"``,
        ``"3 × 10^-400"`` or ``"10^-10^10"``, or be the printed form of a Tower.

    Attributes
    ----------
    layer : ndarray of int
        How many times ``exp`` is applied to `top` to give ``-log x``.
    top : ndarray of float
        The number at the top of the tower.

    Examples
    --------
    >>> x = Tower(["0.5", "10^-400", "10^-10^400"])
    >>> x.layer.tolist(), np.asarray(x).tolist()
    ([0, 0, 1], [0.5, 0.0, 0.0])
    >>> print(x.min(), x.min() > 0)
    10^-10^400 True
    >>> f"{x[1] * 0.123456:.3g}"
    '1.23e-401'
    """

    __slots__ = ("layer", "top")
    # Makes `array < tower` use our comparison, and not a conversion to float64.
    __array_priority__ = 1000
    layer: Array
    top: Array

    def __init__(self, value: Any) -> None:
        self.layer, self.top = read(value, "value")

    @classmethod
    def _of(cls, pair: Pair) -> Tower:
        """Wrap arrays that are known to be canonical."""
        tower = object.__new__(cls)
        tower.layer, tower.top = np.asarray(pair[0]), np.asarray(pair[1])
        return tower

    @property
    def _pair(self) -> Pair:
        return self.layer, self.top

    def _map(self, rearrange: Callable[[Array], Array]) -> Tower:
        return Tower._of((rearrange(self.layer), rearrange(self.top)))

    def _spread(self, shape: tuple[int, ...]) -> Tower:
        return self._map(lambda part: np.broadcast_to(part, shape))

    @classmethod
    def from_layers(cls, layer: ArrayLike, top: ArrayLike) -> Tower:
        """Build ``exp(-exp^layer(top))``.

        Examples
        --------
        >>> f"{Tower.from_layers(0, 1e6):.3g}"
        '3.3e-434295'
        """
        layers, tops = np.broadcast_arrays(layer, np.asarray(top, dtype=np.float64))
        if layers.dtype.kind not in "iu" or np.any((layers < 0) | (layers > _layers.MAX_LAYER)):
            raise ValueError(f"layer must be integers in [0, {_layers.MAX_LAYER:,}]")
        if not np.all(tops >= -_layers.LOG_LARGEST):
            raise ValueError(f"top must be in [{-_layers.LOG_LARGEST:.2g}, inf]")
        return cls._of(_layers.canonical(layers, tops))

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self.top.shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return self.top.ndim

    @property
    def size(self) -> int:
        """The number of values."""
        return self.top.size

    def __len__(self) -> int:
        return len(self.top)

    def __getitem__(self, index: Any) -> Tower:
        return self._map(lambda part: part[index])

    def __iter__(self) -> Iterator[Tower]:
        return (self[index] for index in range(len(self)))

    def reshape(self, *shape: Any) -> Tower:
        """The same values in another shape."""
        return self._map(lambda part: part.reshape(*shape))

    def log(self) -> Array:
        """The natural logarithm in float64, which is ``-inf`` above layer 0."""
        return 0.0 - _layers.minus_log(self._pair)

    def height(self) -> Array:
        """The height of the tower: M for ``1/exp^M(1)``, and continuous in between.

        It is 0 at 1, negative above 1, and ``inf`` at 0.

        Examples
        --------
        >>> Tower([1, "1e-308", "10^-10^308"]).height().round(2).tolist()
        [0.0, 3.63, 4.63]
        """
        return _layers.height(self._pair)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a Tower cannot become float64 without a copy")
        with np.errstate(over="ignore", under="ignore"):
            return np.asarray(np.exp(self.log()), dtype=dtype)

    def __float__(self) -> float:
        return float(np.asarray(self))

    def __bool__(self) -> bool:
        return bool(self.top < np.inf)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        first, rest = (args[0], args[1:]) if args else (None, ())
        if function in _ORDER_STATISTICS and first is self:
            return getattr(self, _ORDER_STATISTICS[function])(*rest, **kwargs)
        if function in _REARRANGEMENTS and first is self:
            return self._map(lambda part: function(part, *rest, **kwargs))
        if function in (np.concatenate, np.stack):
            layers, tops = zip(*(read(item, "arrays") for item in args[0]), strict=True)
            return Tower._of(
                (function(layers, *rest, **kwargs), function(tops, *rest, **kwargs))
            )
        return function(*_as_floats(args), **{k: _as_floats(v) for k, v in kwargs.items()})

    def __lt__(self, other: Any) -> Array:
        return _layers.less(self._pair, read(other, "the other operand"))

    def __gt__(self, other: Any) -> Array:
        return _layers.less(read(other, "the other operand"), self._pair)

    def __le__(self, other: Any) -> Array:
        return ~(self > other)

    def __ge__(self, other: Any) -> Array:
        return ~(self < other)

    def __eq__(self, other: Any) -> Any:
        try:
            layer, top = read(other, "the other operand")
        except (TypeError, ValueError):
            return NotImplemented
        return (self.layer == layer) & (self.top == top)

    def __ne__(self, other: Any) -> Any:
        equal = self.__eq__(other)
        return equal if equal is NotImplemented else ~equal

    def __add__(self, other: Any) -> Tower:
        return Tower._of(_layers.add(self._pair, read(other, "the other operand")))

    def __mul__(self, other: Any) -> Tower:
        return Tower._of(_layers.multiply(self._pair, read(other, "the other operand")))

    __radd__ = __add__
    __rmul__ = __mul__

    def argsort(self, axis: int | None = -1) -> Array:
        """The indices that put the values in increasing order."""
        x = self.reshape(-1) if axis is None else self
        return np.lexsort((-x.top, -_layers.rank(x._pair)), axis=axis or 0)

    def sort(self, axis: int | None = -1) -> Tower:
        """A copy in increasing order. Unlike ``ndarray.sort``, it does not work in place."""
        order = self.argsort(axis)
        return self._map(lambda part: np.take_along_axis(part, order, axis))

    def quantile(self, q: ArrayLike, axis: int | None = None) -> Tower:
        """The smallest value with at least a share `q` of the values at or below it.

        This is NumPy's ``method="inverted_cdf"``. Towers are not interpolated, because the
        larger of two would always swamp the smaller.
        """
        shares = np.asarray(q, dtype=np.float64)
        if not np.all((shares >= 0) & (shares <= 1)):
            raise ValueError(f"q must be in [0, 1], got {q!r}")
        ordered = self.sort(axis)._map(lambda part: np.moveaxis(part, axis or 0, 0))
        if not len(ordered):
            raise ValueError("an empty Tower has no quantiles")
        return ordered[np.quantile(np.arange(len(ordered)), shares, method="inverted_cdf")]

    def _percentile(self, q: ArrayLike, axis: int | None = None) -> Tower:
        return self.quantile(np.divide(q, 100), axis)

    def median(self, axis: int | None = None) -> Tower:
        """The middle value, or the lower of the two middle values."""
        return self.quantile(0.5, axis)

    def min(self, axis: int | None = None) -> Tower:
        """The smallest value."""
        return self._extreme(np.max, -np.inf, axis)

    def max(self, axis: int | None = None) -> Tower:
        """The largest value."""
        return self._extreme(np.min, np.inf, axis)

    def _extreme(self, pick: Callable[..., Array], never: float, axis: int | None) -> Tower:
        rank = _layers.rank(self._pair)
        best = pick(rank, axis, keepdims=True)
        top = pick(np.where(rank == best, self.top, never), axis)
        layer = np.where(top == np.inf, 0, best.reshape(top.shape))
        return Tower._of((layer.astype(_layers.LAYER), top))

    def _lay_out(self, text: Callable[[int, float], str], separator: str = " ") -> str:
        layer, top = self.layer.flat, self.top.flat
        if not self.ndim:
            return text(int(layer[0]), float(top[0]))
        return np.array2string(
            np.arange(self.size).reshape(self.shape),
            separator=separator,
            formatter={"int": lambda i: text(int(layer[i]), float(top[i]))},
        )

    def __str__(self) -> str:
        return self._lay_out(_text.exact_text, ", ")

    def __repr__(self) -> str:
        return f"Tower({self._lay_out(lambda *pair: repr(_text.exact_text(*pair)), ', ')})"

    def __format__(self, spec: str) -> str:
        parts = re.fullmatch(r"(.?[<>^]\d+|\d*)(?:\.([1-9]\d?)[ge]?)?", spec)
        if not parts:
            raise ValueError(f"a Tower's format must look like '.3g' or '>12.3g', got {spec!r}")
        if not parts[2]:
            return format(str(self), parts[1])
        digits = int(parts[2])
        text = self._lay_out(lambda layer, top: _text.rounded_text(layer, top, digits), ", ")
        return format(text, parts[1])


def _as_floats(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(_as_floats(item) for item in value)
    return np.asarray(value) if isinstance(value, Tower) else value
