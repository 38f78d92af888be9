"""A panel drawn by Matplotlib: on a caller's axes, or as SVG that takes the page's style."""

import io
import re
from collections.abc import Callable
from html import escape
from typing import Any

import numpy as np

from deephier._checks import import_extra
from deephier._labels import placed
from deephier._typeset import as_words, in_svg
from deephier.axes import Axis
from deephier.panels import COLOURS, Cells, Label, Mark, Panel

_matplotlib = import_extra("matplotlib", "plots")
_figure, _colors, _collections = (
    import_extra(f"matplotlib.{name}", "plots") for name in ("figure", "colors", "collections")
)
_INK = COLOURS["theory"]
_DASHES = {"solid": "-", "dash": "--", "dot": ":"}
# In the SVG a point is a pixel. Matplotlib's type at this size is as wide as the page's at 13.
_SVG_TYPE = 11.5
_SVG_STYLE = {"svg.fonttype": "none", "text.parse_math": False, "savefig.transparent": True}

# A caret becomes a raised storey later, so it should take no room when Matplotlib lays out.
_CARET = "\u2060"

Write = Callable[[str], str]


class _Figure(_figure.Figure):  # type: ignore[name-defined]
    """It shows in a notebook without pyplot, whose global state it never touches."""

    def _repr_png_(self) -> bytes:
        self.savefig(file := io.BytesIO(), format="png", dpi=100)
        return file.getvalue()


def new_axes(inches: tuple[float, float]) -> Any:
    return _Figure(figsize=inches, layout="constrained", facecolor="white").subplots()


def as_svg(panel: Panel, width: int, height: int, alt: str, attributes: str = "") -> str:
    """Text stays text and ink is `currentColor`, so the page's type and theme apply."""
    # The ids of clip paths must differ among the figures of a page, but not among builds.
    style = _SVG_STYLE | {"svg.hashsalt": f"{panel.title} {alt} {width}"}
    file = io.StringIO()
    with _matplotlib.rc_context(style):
        axes = new_axes((width / 72, height / 72))
        draw_on(axes, panel, lambda text: text.replace("^", _CARET), _SVG_TYPE)
        axes.figure.savefig(file, format="svg")
    body = file.getvalue().split("</metadata>")[1]
    body = re.sub(r'<style.*?</style>| id="[a-z][a-z2.]*_\d+"| id="Poly\w+"', "", body)
    body = re.sub(r"font-family: [^;\"]*;? ?|font-size: [\d.]+px;? ?", "", body)
    body = re.sub(
        r"(<text[^>]*>)([^<]*)", lambda m: m[1] + in_svg(m[2].replace(_CARET, "^")), body
    )
    body = re.sub(r"<[^>]*>", _shortened, body).replace(
        'id="cells"', 'shape-rendering="crispEdges"'
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
        f'role="img" aria-label="{escape(as_words(alt))}" viewBox="0 0 {width} {height}" '
        f'width="{width}" height="{height}" font-size="12" fill="currentColor" '
        f'stroke-linejoin="round" {attributes}>' + re.sub(r">\s*\n\s*<", "><", body.strip())
    )


def _shortened(tag: re.Match[str]) -> str:
    """To a hundredth of a pixel, on one line, and in the page's ink."""
    rounded = re.sub(r"(\.\d\d)\d+", r"\1", tag[0])
    return re.sub(r"\s+", " ", rounded).replace(_INK, "currentColor")


def draw_on(main: Any, panel: Panel, write: Write, size: float) -> None:
    """`write` prepares each text, and `size` is the type's, in points."""
    scale = size / _SVG_TYPE
    if panel.histograms:
        side = main.inset_axes([1.03, 0, 0.16, 1], sharey=main)
        for mark in panel.histograms:
            _draw_mark(side, mark, write, scale)
        side.set(xlim=(0, None), xticks=[])
        side.set_xlabel("share", fontsize=size, color=_INK)
        side.tick_params(left=False, labelleft=False)
        _quieten(side)
    if panel.cells:
        _draw_cells(main, panel.cells, write, size)
    else:
        main.grid(color="#808080", alpha=0.2, linewidth=scale)
    for mark in (mark for mark in panel.marks if mark.kind != "trails"):
        _draw_mark(main, mark, write, scale)
    labels, guides = placed(panel, main.bbox.size / main.figure.dpi * 72 / scale)
    for label in labels + guides:
        _draw_label(main, label, write, size, "normal" if label in guides else "bold")
    for place, _ in panel.y.guides:
        main.axhline(place, color=COLOURS["float64"], linewidth=scale, linestyle=":")
    _set_axis(main.xaxis, panel.x, write, size)
    _set_axis(main.yaxis, panel.y, write, size)
    main.set(xlim=panel.x.span, ylim=panel.y.span, axisbelow=True)
    main.set_title(write(panel.title), loc="left", fontsize=size, weight="bold", color=_INK)
    _quieten(main)
    main.spines["bottom"].set_visible(panel.x.ticks != {})
    if names := [mark.name for mark in panel.marks if mark.name]:
        room = main.get_position().width * main.figure.get_figwidth() * 72 / size
        columns = len(names) if sum(0.6 * len(name) + 3.5 for name in names) < room + 5 else 2
        style = {"fontsize": size, "labelcolor": _INK, "columnspacing": 1, "handlelength": 1.6}
        # Below the axis title, which takes about three and a half lines.
        under = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "borderaxespad": 3}
        main.legend(ncols=columns, frameon=False, **under, **style)


def _quieten(axes: Any) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(COLOURS["muted"])


def _set_axis(drawn: Any, axis: Axis, write: Write, size: float) -> None:
    if axis.ticks is not None:
        drawn.set_ticks(list(axis.ticks.values()), list(map(write, axis.ticks)))
    else:
        drawn.get_major_locator().set_params(nbins=6, steps=[1, 2, 5, 10])
        drawn.set_major_formatter("{x:g}")
    drawn.set_label_text(write(axis.title), fontsize=size, color=_INK)
    drawn.set_tick_params(labelsize=size, labelcolor=_INK, length=0, pad=size / 2)


def _draw_mark(axes: Any, mark: Mark, write: Write, scale: float) -> None:
    style: dict[str, Any] = {"color": mark.colour, "alpha": mark.opacity}
    if mark.kind == "area":
        drawn = axes.fill(mark.x[0], mark.y[0], linewidth=0, **style)
    elif mark.kind == "dots":
        drawn = axes.plot(mark.x.T, mark.y.T, "o", markersize=5 * scale, **style)
    else:
        # One line with a gap after each row, since a tree has hundreds of rows.
        x, y = (np.c_[v, np.full(len(v), np.nan)].ravel()[:-1] for v in (mark.x, mark.y))
        line = {"linewidth": mark.width * scale, "linestyle": _DASHES[mark.dash]}
        drawn = axes.plot(x, y, solid_capstyle="round", **line, **style)
    if mark.name:
        drawn[0].set_label(write(mark.name))


def _draw_label(axes: Any, label: Label, write: Write, size: float, weight: str) -> None:
    across, up = label.towards
    anchors = {"ha": ("center", "left", "right")[across], "va": ("center", "bottom", "top")[up]}
    where = {"xytext": (4 * across, 3 * up), "textcoords": "offset points"}
    style = {"color": label.colour, "fontsize": size, "weight": weight}
    axes.annotate(write(label.text), (label.x, label.y), **anchors, **where, **style)


def _draw_cells(axes: Any, cells: Cells, write: Write, size: float) -> None:
    """Equal neighbours in a row make one rectangle, which keeps a tree's file small."""
    boxes, values, x, y = [], [], cells.x_edges, cells.y_edges
    for k, row in enumerate(cells.values):
        starts = np.flatnonzero(np.append(True, row[1:] != row[:-1]))
        for i, j in zip(starts, [*starts[1:], len(row)], strict=True):
            boxes.append([(x[i], y[k]), (x[j], y[k]), (x[j], y[k + 1]), (x[i], y[k + 1])])
            values.append(row[i])
    colours = _colors.LinearSegmentedColormap.from_list(cells.name, cells.colours, N=41)
    style = {"cmap": colours, "clim": (0, 1), "linewidth": 0, "gid": "cells"}
    drawn = axes.add_collection(_collections.PolyCollection(boxes, array=values, **style))
    bar = axes.figure.colorbar(
        drawn, ax=axes, aspect=28, pad=0.02, ticks=[0, 0.5, 1], format="%g"
    )
    bar.set_label(write(cells.name), fontsize=size, color=_INK)
    bar.ax.tick_params(labelsize=size, labelcolor=_INK, length=0)
    bar.outline.set_visible(False)
