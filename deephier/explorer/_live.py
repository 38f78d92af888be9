"""The Jupyter front end: ipywidgets sliders and a FigureWidget, computed on demand."""

import copy
from html import escape
from typing import Any

from deephier._checks import import_extra
from deephier.explorer._definition import PLAY_INTERVAL_MS, Control, Explorer

_widgets = import_extra("ipywidgets", "widgets")
_plotly = import_extra("plotly.graph_objects", "widgets")
import_extra("anywidget", "widgets")


class LiveExplorer:
    def __init__(self, explorer: Explorer) -> None:
        self._explorer, self._redraws, self._paused = explorer, 0, False
        self._shown: dict[str, Any] = {"data": [], "layout": {}}
        self._sliders = {c.name: self._slider(c) for c in explorer.controls}
        self._plot = _plotly.FigureWidget(layout={"template": "none"})
        self._stage = _widgets.VBox([self._plot])
        self._summary = _widgets.HTML().add_class("dh-summary")
        # The button for new paths takes the place of the site's seed slider.
        sliders = [slider for name, slider in self._sliders.items() if name != "seed"]
        parts = [*sliders, _widgets.HBox(self._buttons()), self._stage, self._summary]
        self.box = _widgets.VBox(parts).add_class("dh-explorer")
        self._redraw()

    def _slider(self, control: Control) -> Any:
        slider = _widgets.SelectionSlider(
            options=list(zip(control.texts, control.values, strict=True)),
            index=control.start,
            description=control.label,
            style={"description_width": "11em"},
            layout={"width": "min(36em, 98%)"},
        )
        slider.observe(self._redraw, "index")
        return slider

    def _buttons(self) -> list[Any]:
        buttons = []
        if depth := self._sliders.get("depth"):
            last = len(depth.options) - 1
            buttons.append(
                _widgets.Play(value=depth.index, max=last, interval=PLAY_INTERVAL_MS)
            )
            _widgets.link((buttons[0], "value"), (depth, "index"))
            buttons[0].observe(_rewind_if_at_end, "playing")
        actions = {"Reset": self._reset}
        if self._explorer.is_random:
            actions["New random paths"] = self._reseed
        for description, action in actions.items():
            buttons.append(_widgets.Button(description=description))
            buttons[-1].on_click(action)
        return buttons

    def _reset(self, _button: Any) -> None:
        self._paused = True
        for control in self._explorer.controls:
            self._sliders[control.name].index = control.start
        self._paused, self._redraws = False, 0
        self._redraw()

    def _reseed(self, _button: Any) -> None:
        self._redraws += 1
        self._redraw()

    def _redraw(self, _change: Any = None) -> None:
        if self._paused:
            return
        arguments = self._explorer.arguments(slider.index for slider in self._sliders.values())
        try:
            if self._redraws:
                arguments["seed"] += self._redraws
            figure, summary = self._explorer.frame(arguments)
            self._show(figure)
        except Exception as error:  # a reader's view may raise anything; the sliders go on
            self._stage.layout.visibility = "hidden"
            self._summary.value = escape(f"{type(error).__name__}: {error}")
        else:
            self._stage.layout.visibility = "visible"
            self._summary.value = escape(summary)

    def _show(self, figure: dict[str, Any]) -> None:
        """Send only what changed: Plotly validates each property, and that is slow."""
        old, self._shown = self._shown, {"data": [], "layout": self._shown["layout"]}
        if [t.get("type") for t in old["data"]] != [t.get("type") for t in figure["data"]]:
            self._plot.data = []
            self._plot.add_traces(copy.deepcopy(figure["data"]))
            old = old | {"data": figure["data"]}
        with self._plot.batch_update():
            for trace, before, after in zip(
                self._plot.data, old["data"], figure["data"], strict=False
            ):
                _update(trace, before, after)
            _update(self._plot.layout, old["layout"], figure["layout"])
        self._shown = figure


def _rewind_if_at_end(change: Any) -> None:
    if change.new and change.owner.value == change.owner.max:
        change.owner.value = 0


def _update(target: Any, before: dict[str, Any], after: dict[str, Any]) -> None:
    # `meta` holds the summary, which is shown as text; sending it would lay the plot out again.
    for key in (before.keys() | after.keys()) - {"type", "meta"}:
        if _differs(before.get(key), after.get(key)):
            target[key] = after.get(key)


def _differs(before: Any, after: Any) -> bool:
    try:
        return bool(before != after)
    except ValueError:  # NumPy arrays compare element by element
        return True
