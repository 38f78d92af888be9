"""The Tower array type."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Iterator
from functools import partial, wraps
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from deephier._checks import Array
from deephier._typeset import as_html
from deephier.tower import _rules, _text, layers
from deephier.tower._floats import Call, loss_warning
from deephier.tower._read import NotTowers, is_tower, read, read_operand
from deephier.tower.layers import Pair

Axes = int | tuple[int, ...] | None
Method = TypeVar("Method", bound=Callable[..., Any])

# These take other arguments than NumPy's functions of the same names, or work in place.
_UNLIKE_FUNCTIONS = {"compress", "partition"}


def _apply(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Run a NumPy function by its rule. Only a Tower's own methods call this."""
    owner = getattr(function, "__self__", None)  # np.add, for np.add.reduce
    name = (owner if isinstance(owner, np.ufunc) else function).__name__
    call = Call(name, function, args, kwargs, wrap)
    result = _rules.apply(call)
    if call.losses:
        warnings.warn(loss_warning(call.name), stacklevel=3)
    return result


def _operator(ufunc: np.ufunc, *, reflected: bool = False) -> Callable[..., Any]:
    def operator(self: Tower, *other: Any) -> Any:
        if other and getattr(other[0], "__array_ufunc__", ufunc) is None:
            return NotImplemented
        return _apply(ufunc, *other, self) if reflected else _apply(ufunc, self, *other)

    return operator


def _or_as_floats(method: Method) -> Method:
    """Options that only an ndarray's method has, such as `dtype`, are handled by that one."""

    @wraps(method)
    def either(self: Tower, *args: Any, **kwargs: Any) -> Any:
        try:
            return method(self, *args, **kwargs)
        except TypeError:
            return _apply(getattr(np.ndarray, method.__name__), self, *args, **kwargs)

    return either  # type: ignore[return-value]


def _operators(ufunc: np.ufunc) -> tuple[Callable[..., Any], ...]:
    """x ∘ y, y ∘ x and x ∘= y. A result that x cannot hold takes over the name alone."""

    def in_place(self: Tower, other: Any) -> Any:
        if getattr(other, "__array_ufunc__", ufunc) is None:
            return NotImplemented
        result = _apply(ufunc, self, other)
        if not self.ndim or not self.top.flags.writeable or result.shape != self.shape:
            return result
        try:
            self[...] = result
        except ValueError as error:
            if self.top.base is not None and self.top.base.size > self.size:
                raise TypeError(
                    f"this Tower is part of another, and cannot hold the result ({error}). "
                    "Write x = x - y, and not x -= y."
                ) from None
        return self if is_tower(result) else result

    return _operator(ufunc), _operator(ufunc, reflected=True), in_place


class Tower:
    """An array of non-negative reals of any smallness.

    Each value is ``exp(-exp^layer(top))``, with the layer as low as float64 allows. Zero is
    layer 0 with top ``inf``. Towers index and compare like NumPy arrays. ``+``, ``*``, ``/``
    and ``**`` are exact and give Towers, as do their ufuncs, up to 10^10^15. A Tower has no
    sign, so ``-`` gives floats, and so does a negative operand.

    NumPy's ordering and shape functions return Towers, and its comparisons and logarithms are
    exact. Whatever else an array can do, a Tower does on its floats, with an `UnderflowWarning`
    if a lost value changes the result. ``np.asarray`` and ``float`` convert in silence.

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
    >>> x = dh.Tower(["0.5", "10^-400", "10^-10^400"])
    >>> x.layer.tolist(), np.asarray(x).tolist()
    ([0, 0, 1], [0.5, 0.0, 0.0])
    >>> print(x.min(), x.min() > 0)
    10^-10^400 True
    >>> f"{x[1] * 0.123456:.3g}"
    '1.23e-401'
    >>> print(f"{x[1:] / x[1:].sum():.3g}")
    [1, 10^-10^400]
    """

    __slots__ = ("layer", "top")
    layer: Array
    top: Array

    def __init__(self, value: Any) -> None:
        self.layer, self.top = read(value, "value")
        if isinstance(value, Tower):
            self.layer, self.top = self.layer.copy(), self.top.copy()

    def _map(self, rearrange: Callable[[Array], Array]) -> Tower:
        return wrap((rearrange(self.layer), rearrange(self.top)))

    @classmethod
    def from_layers(cls, layer: ArrayLike, top: ArrayLike) -> Tower:
        """Build ``exp(-exp^layer(top))``.

        Examples
        --------
        >>> f"{dh.Tower.from_layers(0, 1e6):.3g}"
        '3.3e-434295'
        """
        counts, tops = np.broadcast_arrays(layer, np.asarray(top, dtype=np.float64))
        if counts.dtype.kind not in "iu" or np.any((counts < 0) | (counts > layers.MAX_LAYER)):
            raise ValueError(f"layer must be integers in [0, {layers.MAX_LAYER:,}]")
        if not np.all(tops >= -layers.LOG_LARGEST):
            raise ValueError(f"top must be in [{-layers.LOG_LARGEST:.2g}, inf]")
        return wrap(layers.canonical(counts, tops))

    @classmethod
    def from_log(cls, log_x: ArrayLike) -> Tower:
        """Build ``exp(log_x)``, where ``-inf`` gives 0.

        Examples
        --------
        >>> f"{dh.Tower.from_log(-1e6):.3g}"
        '3.3e-434295'
        """
        logs = np.asarray(log_x)
        allowed = f"log_x must be numbers in [-inf, {layers.LOG_LARGEST:.2g}]"
        if logs.dtype.kind not in "iuf" or isinstance(log_x, Tower | np.ma.MaskedArray):
            raise TypeError(f"{allowed}, got {log_x!r}")
        if not np.all(logs <= layers.LOG_LARGEST):
            raise ValueError(f"{allowed}, got {logs.max()}")
        return wrap((np.zeros(logs.shape, layers.LAYER), 0.0 - logs.astype(np.float64)))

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

    def __setitem__(self, index: Any, value: Any) -> None:
        layer, top = read(value, "value")
        self.top[index], self.layer[index] = top, layer

    def __iter__(self) -> Iterator[Tower]:
        return (self[index] for index in range(len(self)))

    @_or_as_floats
    def reshape(self, *shape: Any) -> Tower:
        """The same values in another shape."""
        return self._map(lambda part: part.reshape(*shape))

    @_or_as_floats
    def ravel(self) -> Tower:
        """The values along one axis, row by row."""
        return self.reshape(-1)

    @_or_as_floats
    def copy(self) -> Tower:
        """The same values in memory of their own."""
        return Tower(self)

    __copy__ = copy

    @_or_as_floats
    def view(self) -> Tower:
        """The same values in the same memory."""
        return self[...]

    def transpose(self, *axes: Any) -> Tower:
        """The same values with the axes in another order."""
        return self._map(lambda part: part.transpose(*axes))

    @property
    def T(self) -> Tower:
        """The same values with the axes reversed."""
        return self.transpose()

    def log(self) -> Array:
        """The natural logarithm in float64, which is ``-inf`` above layer 0."""
        return 0.0 - layers.minus_log(unwrap(self))

    @np.errstate(over="ignore")
    def log10(self) -> Array:
        """The logarithm to base 10 in float64, which is ``-inf`` where it does not fit."""
        on_layer_one = -np.exp(np.maximum(self.top, 0) - np.log(np.log(10)))
        return np.where(self.layer == 1, on_layer_one, self.log() / np.log(10))[()]

    def height(self) -> Array:
        """The height of the tower: M for ``1/exp^M(1)``, and continuous in between.

        It is 0 at 1, negative above 1, and ``inf`` at 0.

        Examples
        --------
        >>> dh.Tower([1, "1e-308", "10^-10^308"]).height().round(2).tolist()
        [0.0, 3.63, 4.63]
        """
        return layers.height(unwrap(self))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a Tower cannot become float64 without a copy")
        with np.errstate(over="ignore", under="ignore"):
            floats, large = np.asarray(np.exp(self.log())), self.top < 0
            # exp(log 5) is just under 5, which `int` would turn into 4.
            whole = np.rint(floats[large])
            floats[large] = np.where(np.log(whole) == -self.top[large], whole, floats[large])
            return np.asarray(floats, dtype=dtype)

    def __float__(self) -> float:
        return float(np.asarray(self))

    def __int__(self) -> int:
        return _apply(int, self)

    def __round__(self, digits: int | None = None) -> Any:
        return round(float(self)) if digits is None else _apply(np.round, self, digits)

    def __bool__(self) -> bool:
        return bool(self.top < np.inf)

    def __getattr__(self, name: str) -> Any:
        """The rest of an ndarray's methods and attributes."""
        member = None if name.startswith("_") else getattr(np.ndarray, name, None)
        if name == "dtype":
            return self.top.dtype
        if member is None or name in ("resize", "setflags"):
            raise AttributeError(f"a Tower has no attribute {name!r}")
        if not callable(member):
            floats = _apply(np.asarray, self)
            floats.flags.writeable = False  # a write would not reach the Tower
            return getattr(floats, name)
        if getattr(np, name, None) in _rules.RULES and name not in _UNLIKE_FUNCTIONS:
            member = getattr(np, name)
        return lambda *args, **kwargs: _apply(member, self, *args, **kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return _apply(function, *args, **kwargs)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **kwargs: Any) -> Any:
        return _apply(
            ufunc if method == "__call__" else getattr(ufunc, method), *inputs, **kwargs
        )

    @property
    def __pandas_priority__(self) -> None:
        """pandas reads this before `series * tower`, and then converts out of our sight."""
        if np.any((np.asarray(self) == 0) & (self > 0)):
            warnings.warn(loss_warning("pandas"), stacklevel=3)

    def __eq__(self, other: Any) -> Any:
        try:
            read_operand(other)
        except (NotTowers, ValueError):
            return NotImplemented
        return _operator(np.equal)(self, other)

    def __ne__(self, other: Any) -> Any:
        equal = self.__eq__(other)
        return equal if equal is NotImplemented else ~equal

    __lt__, __le__ = _operator(np.less), _operator(np.less_equal)
    __gt__, __ge__ = _operator(np.greater), _operator(np.greater_equal)
    __neg__, __pos__, __abs__ = map(_operator, (np.negative, np.positive, np.absolute))
    __add__, __radd__, __iadd__ = _operators(np.add)
    __sub__, __rsub__, __isub__ = _operators(np.subtract)
    __mul__, __rmul__, __imul__ = _operators(np.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _operators(np.divide)
    __pow__, __rpow__, __ipow__ = _operators(np.power)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators(np.floor_divide)
    __mod__, __rmod__, __imod__ = _operators(np.remainder)
    __matmul__, __rmatmul__, __imatmul__ = _operators(np.matmul)
    __divmod__, __rdivmod__ = _operators(np.divmod)[:2]

    @_or_as_floats
    def sum(self, axis: Axes = None, *, keepdims: bool = False) -> Tower:
        """The exact sum, as a Tower. ``np.sum`` gives a float."""
        return wrap(layers.total(unwrap(self), axis, keepdims))

    @_or_as_floats
    def mean(self, axis: Axes = None, *, keepdims: bool = False) -> Tower:
        """The exact mean, as a Tower. ``np.mean`` gives a float."""
        total = self.sum(axis, keepdims=keepdims)
        if total.size and not self.size:
            raise ValueError("an empty Tower has no mean")
        return total / (self.size // total.size if total.size else 1)

    @_or_as_floats
    def argsort(self, axis: int | None = -1) -> Array:
        """The indices that put the values in increasing order."""
        x = self.reshape(-1) if axis is None else self
        return np.lexsort((-x.top, -layers.rank(unwrap(x))), axis=axis or 0)

    def sort(self, axis: int | None = -1, kind: Any = None, *, stable: Any = None) -> Tower:
        """Sort in place, always stably, and also return a sorted copy.

        With ``axis=None``, or if the Tower is read-only, there is only the copy.
        """
        ordered = self._sorted(axis)
        if axis is not None and self.top.flags.writeable:
            self[...] = ordered
        return ordered

    def _sorted(self, axis: int | None) -> Tower:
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
        ordered = self._sorted(axis)._map(lambda part: np.moveaxis(part, axis or 0, 0))
        if not len(ordered):
            raise ValueError("an empty Tower has no quantiles")
        return ordered[np.quantile(np.arange(len(ordered)), shares, method="inverted_cdf")]

    def median(self, axis: int | None = None) -> Tower:
        """The middle value, or the lower of the two middle values."""
        return self.quantile(0.5, axis)

    @_or_as_floats
    def min(self, axis: Axes = None) -> Tower:
        """The smallest value."""
        return wrap(layers.smallest(unwrap(self), axis))

    @_or_as_floats
    def max(self, axis: Axes = None) -> Tower:
        """The largest value."""
        return wrap(layers.largest(unwrap(self), axis))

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

    def _repr_html_(self) -> str:
        return f'<span style="white-space: pre-wrap">{as_html(f"{self:.6g}", tops=True)}</span>'

    def __format__(self, spec: str) -> str:
        padded = re.sub(r"^0(?=\d)", "0>", spec)  # text would take its zeros on the right
        parts = re.fullmatch(r"(.?[<>^]\d+|\d*)(?:\.([1-9]\d?)([ge]?))?", padded)
        if parts and not parts[2]:
            return format(str(self), parts[1])
        floats = np.asarray(self)
        is_lost = np.any(((floats == 0) & (self > 0)) | (floats == np.inf))
        if parts and (is_lost or parts[3] != "e"):
            rounded = partial(_text.rounded_text, digits=int(parts[2]))
            return format(self._lay_out(rounded, ", "), parts[1])
        if is_lost:
            warnings.warn(loss_warning("format"), stacklevel=2)
        return self._lay_out(lambda *pair: format(float(wrap(pair)), spec), ", ")


def wrap(pair: Pair) -> Tower:
    """A Tower on these very arrays, which must be canonical."""
    tower = object.__new__(Tower)
    tower.layer, tower.top = np.asarray(pair[0]), np.asarray(pair[1])
    return tower


def unwrap(x: Tower) -> Pair:
    return x.layer, x.top


def rounded_texts(x: Tower, digits: int) -> list[str]:
    """Each value as `format` prints it, without the cost of a Tower for each."""
    pairs = zip(x.layer.ravel().tolist(), x.top.ravel().tolist(), strict=True)
    return [_text.rounded_text(layer, top, digits) for layer, top in pairs]
