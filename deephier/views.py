"""Panels as a Plotly figure dict, which is what `explore` draws. Plotly is not imported."""

import math
from html import escape
from typing import Any

import numpy as np

from deephier._checks import Array
from deephier.axes import Axis
from deephier.panels import COLOURS, Cells, Mark, Panel

__all__ = ["figure"]

_INK, _GRID = COLOURS["theory"], "rgba(128,128,128,0.22)"
_GAP = 84  # pixels between stacked panels, for one's axis title and the next one's title
_MAIN_WIDTH = 0.76  # beside a histogram


def figure(
    *panels: Panel, summary: str, height: int = 240, side_by_side: bool = False
) -> dict[str, Any]:
    """Stack `panels`, each `height` pixels tall, with a one-line `summary` of what they show.

    Examples
    --------
    >>> from deephier.panels import linear_axis
    >>> panel = Panel("A line", linear_axis("x", 0, 1), linear_axis("y", 0, 1))
    >>> figure(panel.curve([0, 1], [0, 1]), summary="It rises.")["data"][0]["y"]
    [0.0, 1.0]
    """
    rows = 1 if side_by_side else len(panels)
    inner = rows * height + (rows - 1) * _GAP
    data: list[dict[str, Any]] = []
    layout: dict[str, Any] = {"annotations": [], "shapes": []}
    for index, panel in enumerate(panels):
        top = 1 - (0 if side_by_side else index) * (height + _GAP) / inner
        share = 1.06 / len(panels) if side_by_side else 1.06
        left = index * share if side_by_side else 0
        across = [left, min(left + share - 0.06, 1)]
        data += _draw(panel, index, across, [max(top - height / inner, 0), top], layout)
        if side_by_side and index:
            layout[f"yaxis{2 * index + 1}"].update(showticklabels=False, title={"text": ""})
    names: set[str] = set()
    for trace in data:
        trace["showlegend"] = bool(trace["name"]) and trace["name"] not in names
        names.add(trace["name"])
    has_long_ticks = any(len(label) > 5 for panel in panels for label in panel.y.ticks or ())
    names.discard("")
    # On a phone, a legend of more than about 40 characters takes two rows.
    legend_height = 0 if not names else 26 if sum(len(n) + 8 for n in names) < 42 else 46
    layout.update(
        height=inner + 80 + legend_height,
        margin={"l": 92 if has_long_ticks else 56, "r": 14, "t": 32 + legend_height, "b": 48},
        font={"size": 12, "color": _INK},
        legend={
            **{"orientation": "h", "x": 0, "xref": "container", "y": 1, "yref": "container"},
            **{"yanchor": "top", "itemclick": False, "itemdoubleclick": False},
        },
        showlegend=bool(names),
        hovermode="closest",
        dragmode=False,
        meta={"summary": summary},
    )
    return {"data": data, "layout": layout}


def _draw(
    panel: Panel, index: int, across: list[float], up: list[float], layout: dict[str, Any]
) -> list[dict[str, Any]]:
    """Add one panel's axes and labels to `layout`, and return its traces."""
    main, side = str(2 * index + 1) if index else "", str(2 * index + 2)
    x, y = f"x{main}", f"y{main}"
    split = across[0] + (across[1] - across[0]) * (_MAIN_WIDTH if panel.histograms else 1)
    layout[f"xaxis{main}"] = _axis(panel.x, [across[0], split], anchor=y)
    layout[f"yaxis{main}"] = _axis(panel.y, up, anchor=x)
    title = _label(f"<b>{_plain(panel.title)}</b>", f"{x} domain", 0, f"{y} domain", 1)
    layout["annotations"].append(title | {"yshift": 3})
    for place, text in panel.y.guides:
        line = {"color": COLOURS["float64"], "width": 1, "dash": "dot"}
        ends = {"xref": f"{x} domain", "x0": 0, "x1": 1, "yref": y, "y0": place, "y1": place}
        layout["shapes"].append({"type": "line", "line": line, **ends})
        label = _label(_plain(text), f"{x} domain", 1, y, place)
        below_right = {"xanchor": "right", "yanchor": "top", "font": {"size": 11}}
        layout["annotations"].append(label | below_right)
    traces = [_heatmap(panel.cells, is_first=not index)] if panel.cells else []
    traces += [_trace(mark, panel.x, panel.y) for mark in panel.marks]
    traces = [trace | {"xaxis": x, "yaxis": y} for trace in traces]
    if panel.histograms:
        shares = Axis("share", (0, 1), np.asarray, {"½": 0.5, "1": 1})
        layout[f"xaxis{side}"] = _axis(shares, [split + 0.03, across[1]], anchor=y)
        for mark in panel.histograms:
            hover = {"hoveron": "points", "hovertemplate": "share %{x:.1%}<extra></extra>"}
            traces.append(
                _trace(mark, shares, panel.y) | hover | {"xaxis": f"x{side}", "yaxis": y}
            )
    return traces


def _plain(text: str) -> str:
    """Plotly reads a subset of HTML in every label."""
    return escape(text, quote=False)


def _label(text: str, xref: str, x: float, yref: str, y: float) -> dict[str, Any]:
    anchors = {"xanchor": "left", "yanchor": "bottom", "showarrow": False}
    return {"text": text, "xref": xref, "x": x, "yref": yref, "y": y, **anchors}


def _axis(axis: Axis, domain: list[float], anchor: str) -> dict[str, Any]:
    settings = {
        "title": {"text": _plain(axis.title), "standoff": 6, "font": {"size": 12}},
        "range": [float(end) for end in axis.span],
        "domain": domain,
        "anchor": anchor,
        "type": "linear",
        "tickfont": {"size": 11},
        "tickangle": 0,
        "gridcolor": _GRID,
        "linecolor": COLOURS["muted"],
        "zeroline": False,
        "fixedrange": True,
    }
    if axis.ticks is not None:
        settings.update(
            tickvals=list(axis.ticks.values()), ticktext=list(map(_plain, axis.ticks))
        )
        settings.update(tickmode="array")
    return settings


def _on_screen(positions: Array, axis: Axis) -> Array:
    """Round positions to a ten-thousandth of the axis, which no screen can tell apart."""
    digits = 4 - math.floor(math.log10(abs(axis.span[1] - axis.span[0])))
    return np.round(positions, digits)


def _joined(rows: Any, length: int) -> list[Any]:
    """One list with a gap after each row, so that many paths make one trace."""
    joined: list[Any] = []
    for start in range(0, len(rows), max(length, 1)):
        joined += [*rows[start : start + length], None]
    return [None if isinstance(v, float) and math.isinf(v) else v for v in joined[:-1]]


def _trace(mark: Mark, x_axis: Axis, y_axis: Axis) -> dict[str, Any]:
    length = mark.x.shape[-1]
    trace: dict[str, Any] = {
        "type": "scatter",
        "name": _plain(mark.name),
        "x": _joined(_on_screen(mark.x, x_axis).ravel().tolist(), length),
        "y": _joined(_on_screen(mark.y, y_axis).ravel().tolist(), length),
        "opacity": mark.opacity,
        "mode": "markers" if mark.kind == "dots" or length == 1 else "lines",
        "marker": {"color": mark.colour, "size": 7},
        "line": {"color": mark.colour, "width": mark.width, "dash": mark.dash},
    }
    if mark.kind == "area":
        trace.update(
            fill="toself", fillcolor=mark.colour, line={"color": mark.colour, "width": 0}
        )
    if not mark.has_hover:
        return trace | {"hoverinfo": "skip"}
    x_value, y_value = "%{x:.4~g}", "%{y:.3~g}"
    if mark.x_text:
        trace["customdata"], x_value = _joined(mark.x_text, length), "%{customdata}"
    if mark.y_text:
        trace["text"], y_value = (
            [text or "" for text in _joined(mark.y_text, length)],
            "%{text}",
        )
    lines = f"{_plain(x_axis.title)}: {x_value}<br>{_plain(y_axis.title)}: {y_value}"
    return trace | {"hovertemplate": f"{lines}<extra></extra>"}


def _heatmap(cells: Cells, is_first: bool) -> dict[str, Any]:
    stops = np.linspace(0, 1, len(cells.colours)).tolist()
    return {
        "type": "heatmap",
        "name": "",
        "x": cells.x_edges.round(4).tolist(),
        "y": cells.y_edges.round(4).tolist(),
        "z": cells.values.round(2).tolist(),
        "text": np.reshape(cells.text, cells.values.shape).tolist(),
        "hovertemplate": f"{_plain(cells.name)}: %{{text}}<extra></extra>",
        "colorscale": [list(stop) for stop in zip(stops, cells.colours, strict=True)],
        "zmin": 0,
        "zmax": 1,
        "showscale": is_first,
        "colorbar": {"title": {"text": _plain(cells.name)}, "thickness": 10, "outlinewidth": 0},
    }
