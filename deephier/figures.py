"""Panels as static Matplotlib figures, and tables, for notebooks and the website alike."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from deephier._checks import import_extra
from deephier.axes import Axis
from deephier.panels import COLOURS, Mark, Panel

__all__ = ["draw", "show", "table"]

_figure = import_extra("matplotlib.figure", "plots")
_colors = import_extra("matplotlib.colors", "plots")
_DASHES = {"solid": "-", "dash": "--", "dot": ":"}
# Narrow enough that a phone shows each panel nearly at full size.
_INCHES, _INCHES_ALONE = (3.7, 3.5), (4.8, 3.7)
_SCREEN_DPI = 96


@dataclass(frozen=True, repr=False)
class _Html:
    markup: str
    plain: str

    def _repr_html_(self) -> str:
        return self.markup

    def __repr__(self) -> str:
        return self.plain


def show(*panels: Panel, caption: str, alt: Sequence[str]) -> _Html:
    """A captioned figure for a notebook, with one image and one `alt` text for each panel.

    Separate images sit side by side on a wide screen and stack on a narrow one.
    """
    if isinstance(alt, str) or len(alt) != len(panels):
        raise ValueError(f"alt must be a list of {len(panels)} texts, one for each panel")
    inches = _INCHES if len(panels) > 1 else _INCHES_ALONE
    width, height = (round(side * _SCREEN_DPI) for side in inches)
    images = ""
    for panel, description in zip(panels, alt, strict=True):
        png = io.BytesIO()
        draw(panel, inches).savefig(png, format="png", dpi=2 * _SCREEN_DPI)
        images += (
            f'<img alt="{escape(description)}" width="{width}" height="{height}" '
            f'src="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}">'
        )
    return _Html(
        f'<figure class="dh-figure"><div>{images}</div>'
        f"<figcaption>{escape(caption)}</figcaption></figure>",
        caption,
    )


def table(header: Sequence[Any], rows: Sequence[Sequence[Any]], *, caption: str) -> _Html:
    """A captioned table for a notebook. The first cell of each row is its heading."""
    head = "".join(f'<th scope="col">{escape(str(cell))}</th>' for cell in header)
    body = "".join(
        f'<tr><th scope="row">{escape(str(first))}</th>'
        + "".join(f"<td>{escape(str(cell))}</td>" for cell in rest)
        + "</tr>"
        for first, *rest in rows
    )
    return _Html(
        f'<figure class="dh-table"><div tabindex="0"><table><thead><tr>{head}</tr></thead>'
        f"<tbody>{body}</tbody></table></div><figcaption>{escape(caption)}</figcaption></figure>",
        "\n".join(" | ".join(map(str, row)) for row in [header, *rows]),
    )


def draw(panel: Panel, inches: tuple[float, float] = _INCHES_ALONE) -> Any:
    """The panel as a Matplotlib Figure, which does not touch pyplot's global state."""
    figure = _figure.Figure(figsize=inches, layout="constrained", facecolor="white")
    if panel.histograms:
        main, side = figure.subplots(1, 2, sharey=True, width_ratios=[5, 1])
        for mark in panel.histograms:
            _draw_mark(side, mark)
        side.set(xlim=(0, None), xlabel="share", xticks=[])
        side.spines[["top", "right"]].set_visible(False)
    else:
        main = figure.subplots()
    if cells := panel.cells:
        colours = _colors.LinearSegmentedColormap.from_list(cells.name, cells.colours)
        grid = cells.x_edges, cells.y_edges, cells.values
        figure.colorbar(main.pcolormesh(*grid, cmap=colours, vmin=0, vmax=1), label=cells.name)
    else:
        main.grid(color="#e6e6e6", linewidth=0.6)
    for mark in panel.marks:
        _draw_mark(main, mark)
    for place, text in panel.y.guides:
        main.axhline(place, color=COLOURS["float64"], linewidth=1, linestyle=":")
        where = {"transform": main.get_yaxis_transform(), "ha": "right", "va": "top"}
        main.text(0.99, place - 0.06, text, fontsize=8.5, **where)
    _set_axis(main.xaxis, panel.x)
    _set_axis(main.yaxis, panel.y)
    main.set(xlim=panel.x.span, ylim=panel.y.span, axisbelow=True)
    main.set_title(panel.title, loc="left", fontsize=10, fontweight="bold")
    main.spines[["top", "right"]].set_visible(False)
    if any(mark.name for mark in panel.marks):
        figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=8.5)
    return figure


def _set_axis(drawn: Any, axis: Axis) -> None:
    if axis.ticks is not None:
        drawn.set_ticks(list(axis.ticks.values()), list(axis.ticks))
    drawn.set_label_text(axis.title)
    drawn.set_tick_params(labelsize=9)


def _draw_mark(axes: Any, mark: Mark) -> None:
    style: dict[str, Any] = {"color": mark.colour, "alpha": mark.opacity}
    if mark.kind == "area":
        drawn = axes.fill(mark.x[0], mark.y[0], linewidth=0, **style)
    elif mark.kind == "dots":
        drawn = axes.plot(mark.x.T, mark.y.T, "o", markersize=4.5, **style)
    else:
        line = {"linewidth": 0.8 * mark.width, "linestyle": _DASHES[mark.dash]}
        drawn = axes.plot(mark.x.T, mark.y.T, **line, **style)
    if mark.name:
        drawn[0].set_label(mark.name)
