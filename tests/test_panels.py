import numpy as np
import plotly.graph_objects as go
import pytest
from hypothesis import given

from deephier import Tower, figures, views
from deephier.panels import Panel, linear_axis, log_axis, tower_axis
from tests.test_tower import towers

AXIS = tower_axis("x", "1000 tens", largest="1000")


def test_ticks_sit_at_the_values_they_name():
    values = {label: label for label in AXIS.ticks} | {
        f"{n} tens": "10^-" + "10^" * (n - 2) + "10" for n in (10, 100, 1000)
    }
    assert AXIS.position(list(values.values())) == pytest.approx(list(AXIS.ticks.values()))
    assert AXIS.guides[0][0] == pytest.approx(AXIS.position(1e-308))
    assert log_axis("x", 1e-40, 1).ticks["10^-20"] == -20


@given(towers.filter(bool), towers.filter(bool))
def test_the_tower_axis_keeps_order(x, y):
    assert AXIS.position(min(x, y)) <= AXIS.position(max(x, y)) + 1e-12


def test_paths_are_one_trace_with_their_values_as_hover_text():
    x = Tower([[1, "1e-400"], [0.5, "10^-10^400"]])
    panel = Panel("<i>", linear_axis("depth", 0, 1), AXIS).paths(x).histogram(x[:, 1])
    figure = views.figure(panel, summary="")
    paths, _ = go.Figure(figure).data
    assert paths.x == (0, 1, None, 0, 1)
    assert paths.text == ("1", "1e-400", "", "0.5", "10^-10^400")
    assert figure["layout"]["annotations"][0]["text"] == "<b>&lt;i&gt;</b>"


def test_a_histogram_drops_nothing_beyond_its_axis():
    values = Tower([100, 0.5, "10^-10^400", 0])
    panel = Panel("", linear_axis("depth", 0, 1), tower_axis("x", "10^-10")).histogram(values)
    assert panel.histograms[0].x.sum() / 2 == pytest.approx(1)


def test_static_figures_draw_the_same_points_and_escape_text():
    panel = Panel("A", linear_axis("n", 0, 1), AXIS).curve([0, 1], [1, "1e-10"])
    np.testing.assert_allclose(
        figures.draw(panel).axes[0].lines[0].get_ydata(), [0, -2], atol=1e-9
    )
    assert "<i>" not in figures.show(panel, caption="<i>", alt=['"><i>'])._repr_html_()
    assert "<i>" not in figures.table(["<i>"], [["<i>", "<i>"]], caption="<i>")._repr_html_()
