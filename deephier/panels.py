"""A description of one plot, which `figures` draws statically and `views` interactively."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np

from deephier._checks import Array
from deephier.axes import Axis, height_axis, linear_axis, log_axis, tower_axis
from deephier.tower import Tower

__all__ = ["COLOURS", "Panel", "height_axis", "linear_axis", "log_axis", "tower_axis"]

# Okabe and Ito's colour-blind-safe palette. Each role keeps its colour throughout the book.
COLOURS = {
    "plain": "#1b82c4",
    "float64": "#d55e00",
    "noise": "#e69f00",
    "pitman-yor": "#cc79a7",
    "inertia": "#009e73",
    "theory": "#222222",
    "poster": "#d55e00",
    "muted": "#8a8a8a",
}
COLOUR_SCALES = {
    "share": ["#0b72c4", "#c4c4c4", "#e06000"],
    "risk": ["#8a8a8a1f", "#f0a848", "#b03a00"],
}
_BANDS = 26
# The share of the x axis that `label_ends` adds, and of the y axis that one label takes.
_LABEL_ROOM, _LABEL_HEIGHT = 0.28, 0.085
Dash = Literal["solid", "dash", "dot"]
_SIDES = {"above": (0, 1), "below": (0, -1), "left": (-1, 0), "right": (1, 0)}


@dataclass(frozen=True)
class Mark:
    """Rows of points, already in axis positions. Each row is joined up unless it is dots."""

    kind: Literal["lines", "dots", "area", "trails"]
    x: Array
    y: Array
    name: str
    colour: str
    dash: Dash = "solid"
    width: float = 2.0
    opacity: float = 1.0
    x_text: list[str] | None = None
    y_text: list[str] | None = None
    has_hover: bool = True


@dataclass(frozen=True)
class Label:
    """Text beside a position. `towards` points from there to the text, across and up."""

    x: float
    y: float
    text: str
    colour: str
    towards: tuple[int, int]
    is_fixed: bool = False


@dataclass(frozen=True)
class Cells:
    """A grid of values in [0, 1], between the given edges."""

    x_edges: Array
    y_edges: Array
    values: Array
    text: list[str]
    name: str
    colours: list[str]


@dataclass
class Panel:
    """A titled plot. Each method adds to it and returns it.

    Values may be Towers. `role` picks a colour from `COLOURS`, unless `colour` gives one of
    your own, such as ``"#7b3294"``. A `name` puts the mark in the legend.

    Examples
    --------
    >>> from deephier.panels import Panel, linear_axis, tower_axis
    >>> x = dh.GammaChain(1, 1).sample(10, size=200, rng=0)
    >>> panel = Panel("Paths", linear_axis("depth", 0, 10), tower_axis("x"))
    >>> panel = panel.paths(x[:5]).histogram(x[:, -1])
    >>> from deephier import figures
    >>> figures.show(panel, caption="Five of 200 paths.", alt=["They fall steeply."])
    Five of 200 paths.
    """

    title: str
    x: Axis
    y: Axis
    marks: list[Mark] = field(default_factory=list)
    histograms: list[Mark] = field(default_factory=list)
    cells: Cells | None = None
    labels: list[Label] = field(default_factory=list)
    has_labelled_ends: bool = False  # if so, a guide's text moves to the left

    def __repr__(self) -> str:
        return f"Panel({self.title!r}): draw it with figures.show or views.figure"

    def _add(self, kind: Any, x: Any, y: Any, name: str, colour: str, **style: Any) -> Self:
        across, up = np.broadcast_arrays(*np.atleast_2d(self.x.position(x), self.y.position(y)))
        if style.get("has_hover", True):
            for key, axis, values in (("x_text", self.x, x), ("y_text", self.y, y)):
                if not axis.is_linear:
                    text = axis.text(values)
                    style[key] = text * (up.size // max(len(text), 1))
        if limit := style.pop("limit", None):
            # A path is cut between two depths, but hovering there tells of the second.
            style["x_text"] = [f"{depth:g}" for depth in np.broadcast_to(x, up.shape).flat]
            if Tower(limit) < np.finfo(float).tiny and "y_text" in style:
                texts = zip(style["y_text"], np.ravel(y < limit), strict=True)
                style["y_text"] = ["0" if is_lost else text for text, is_lost in texts]
            across, up, ends = _cut_off(across, up, float(self.y.position(limit)))
            self.marks.append(Mark("dots", *ends, "", colour, has_hover=False))
        self.x, self.y = self.x.holding(across), self.y.holding(up)
        self.marks.append(Mark(kind, across, up, name, colour, **style))
        return self

    def paths(
        self,
        values: Any,
        name: str = "",
        role: str = "plain",
        depths: Any = None,
        *,
        colour: str | None = None,
        limit: Any = None,
    ) -> Self:
        """Thin lines, one for each row of `values`, over depths 0, 1, … unless given.

        With `limit`, a path ends in a dot where it first falls below that value.
        """
        depths = np.arange(values.shape[-1]) if depths is None else depths
        style = {"width": 1.3, "opacity": 0.8, "limit": limit}
        return self._add("lines", depths, values, name, _colour(role, colour), **style)

    def curve(
        self,
        x: Any,
        y: Any,
        name: str = "",
        role: str = "theory",
        dash: Dash = "solid",
        *,
        colour: str | None = None,
        width: float = 2.0,
        hover: bool = True,
    ) -> Self:
        """A bold line, or one for each row."""
        style = {"dash": dash, "width": width, "has_hover": hover}
        return self._add("lines", x, y, name, _colour(role, colour), **style)

    def trails(self, x: Any, y: Any, texts: list[str]) -> Self:
        """Hidden rows. Pointing at a row's end in an explorer lights it, and shows its text."""
        return self._add("trails", x, y, "", COLOURS["theory"], y_text=texts, has_hover=False)

    def rules(self, x: Any, y: Any, role: str = "theory", *, colour: str | None = None) -> Self:
        """Hairlines that give structure and carry no values, one for each row."""
        style = {"width": 0.8, "opacity": 0.6, "has_hover": False}
        return self._add("lines", x, y, "", _colour(role, colour), **style)

    def dots(
        self, x: Any, y: Any, name: str = "", role: str = "plain", *, colour: str | None = None
    ) -> Self:
        """Separate points."""
        return self._add("dots", x, y, name, _colour(role, colour))

    def band(
        self,
        x: Any,
        low: Any,
        high: Any,
        name: str = "",
        role: str = "plain",
        *,
        colour: str | None = None,
    ) -> Self:
        """Shading between two curves."""
        outline = np.concatenate([x, x[::-1]]), np.concatenate([low, high[::-1]])
        style = {"opacity": 0.22, "has_hover": False}
        return self._add("area", *outline, name, _colour(role, colour), **style)

    def label(
        self,
        x: Any,
        y: Any,
        text: str,
        *,
        side: str = "above",
        role: str = "theory",
        colour: str | None = None,
    ) -> Self:
        """Text beside a point: "above", "below", "left", "right", or two, as "above left".

        If the text would cover a line or another label there, it moves to a clearer side.
        """
        if not side or not set(side.split()) <= _SIDES.keys():
            raise ValueError(f"side must be one or two of {list(_SIDES)}, got {side!r}")
        across, up = np.sign(np.sum([_SIDES[word] for word in side.split()], axis=0)).tolist()
        place = float(self.x.position(x)), float(self.y.position(y))
        self.labels.append(Label(*place, text, _colour(role, colour), (across, up)))
        return self

    def label_ends(self) -> Self:
        """Name each line at its right end, and not in a legend. Call it last."""
        named = [mark for mark in self.marks if mark.name and mark.kind == "lines"]
        low, high = self.y.span
        floor, gap = -np.inf, _LABEL_HEIGHT * (high - low)
        named.sort(key=lambda mark: mark.y[0, -1])
        ends = np.clip([mark.y[0, -1] for mark in named], low + gap / 2, high).tolist()
        for count, (mark, end) in enumerate(zip(named, ends, strict=True)):
            floor = min(max(end, floor + gap), high - gap * (len(named) - count - 0.5))
            self.labels.append(
                Label(mark.x[0, -1], floor, mark.name, mark.colour, (1, 0), True)
            )
        self.marks = [replace(m, name="") if m.kind == "lines" else m for m in self.marks]
        (left, right), self.has_labelled_ends = self.x.span, True
        self.x = replace(self.x, span=(left, right + _LABEL_ROOM * (right - left)))
        return self

    def histogram(self, values: Any, role: str = "plain", *, colour: str | None = None) -> Self:
        """The share of `values` in each band of the y axis, drawn beside the panel.

        The end bands include whatever lies beyond the axis, so that the shares sum to 1.
        """
        edges, places = np.linspace(*self.y.span, _BANDS + 1), self.y.position(values).ravel()
        shares = (
            np.bincount(np.searchsorted(edges[1:-1], places), minlength=_BANDS) / places.size
        )
        x, y = np.concatenate([[0], np.repeat(shares, 2), [0]]), np.repeat(edges, 2)
        mark = Mark("area", x[None], y[None], "", _colour(role, colour), opacity=0.7)
        self.histograms.append(mark)
        return self

    def heatmap(
        self,
        x_edges: Any,
        y_edges: Any,
        values: Any,
        name: str,
        scale: str,
        *,
        complement: Any = None,
    ) -> Self:
        """Cells coloured by values in [0, 1], on the scale "share" or "risk".

        Given 1 - values as `complement`, a value next to 1 hovers as "1 − 3e-21".
        """
        edges = self.x.position(x_edges), self.y.position(y_edges)
        self.x, self.y = self.x.holding(edges[0]), self.y.holding(edges[1])
        text, floats = self.x.text(values), np.asarray(values)
        if complement is not None:
            rests = zip(text, self.x.text(complement), floats.ravel() > 0.999, strict=True)
            text = [f"1 − {rest}" if is_close else own for own, rest, is_close in rests]
        self.cells = Cells(*edges, floats, text, name, COLOUR_SCALES[scale])
        return self


def _cut_off(x: Array, y: Array, limit: float) -> tuple[Array, Array, tuple[Array, Array]]:
    """Rows that stop where they first cross `limit`, and the points where they do."""
    is_past = np.logical_or.accumulate(y < limit, axis=1)
    rows = np.flatnonzero(is_past[:, -1] & ~is_past[:, 0])
    first = is_past[rows].argmax(axis=1)
    before, after = (rows, first - 1), (rows, first)
    crossing = x[before] + (x[after] - x[before]) * (y[before] - limit) / (y[before] - y[after])
    x, y = np.array(x, dtype=float), np.where(is_past, -np.inf, y)
    x[after], y[after] = crossing, limit
    return x, y, (crossing[None], np.full((1, len(rows)), limit))


def _colour(role: str, own: str | None) -> str:
    if own is not None and not isinstance(own, str):
        raise TypeError(f"colour must be text such as '#7b3294' or 'purple', got {own!r}")
    if role not in COLOURS:
        raise ValueError(f"role must be one of {list(COLOURS)}, got {role!r}; or pass colour")
    return own or COLOURS[role]
