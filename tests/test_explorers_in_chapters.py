"""Every chapter's explorers: beyond their sliders' ranges, and at the text's settings."""

import re

import numpy as np
import pytest

from book._tools.contents import INTERACTIVE
from deephier import Tower
from tests.chapters import explorers, things_to_try

pytestmark = pytest.mark.usefixtures("site")

NUMBER = re.compile(
    r"10\^-10\^\.\.\.\^10\^\S+ \(\d+ tens\)|10\^-[\d^]*\d(?:\.\d+)?(?:e\d+)?"
    r"|(?<![\w,.])\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?(?<!,)"
)
SHARES = ("discount", "noise", "weight")


class Frame:
    """A view at one setting. Index it for the numbers in its summary."""

    def __init__(self, explorer, indices, **changes):
        self.explorer, self.indices = explorer, indices
        figure, self.summary = explorer.frame(explorer.arguments(indices) | changes)
        self.panels = figure.panels
        self.numbers = [Tower(text.replace(",", "")) for text in NUMBER.findall(self.summary)]

    def __getitem__(self, index):
        return float(self.numbers[index])

    def marks(self, panel, kind="lines"):
        return [mark for mark in self.panels[panel].marks if mark.kind == kind]

    def off_the_axes(self):
        return [
            (panel.title, axis.title)
            for panel in self.panels
            for mark in panel.marks
            for axis, places in ((panel.x, mark.x), (panel.y, mark.y))
            for shown in [places[np.isfinite(places)]]
            if np.any(shown < min(axis.span) - 1e-6) or np.any(shown > max(axis.span) + 1e-6)
        ]


def beyond(control):
    """Values past each end of a slider that its argument can still take."""
    if control.name == "observed":
        return ["0.5", "10^-10^10^10^10"]
    low, high = min(control.values), max(control.values)
    if control.name in SHARES:
        return [low / 5, (1 + high) / 2]
    if control.name in ("depth", "levels_up", "atoms", "seed"):
        return [2 * high + 1, max(low - 1, 1) if control.name != "atoms" else 3]
    return [low / 10, high * 10]


@pytest.mark.parametrize("page", INTERACTIVE)
def test_widening_any_slider_gives_a_figure_with_axes_to_match(page):
    for explorer in explorers(page):
        starts = [control.start for control in explorer.controls]
        default = Frame(explorer, starts)
        for control in (c for c in explorer.controls if c.kind != "menu"):
            for value in beyond(control):
                frame = Frame(explorer, starts, **{control.name: value})
                assert frame.off_the_axes() == [], (explorer.name, control.name, value)
                assert "nan" not in frame.summary.split()
                if value != control.values[control.start]:
                    assert repr(frame.panels) != repr(default.panels)


@pytest.mark.parametrize("page", INTERACTIVE)
def test_a_greater_depth_is_really_simulated(page):
    for explorer in explorers(page):
        for control in (c for c in explorer.controls if c.name == "depth"):
            starts, last = [c.start for c in explorer.controls], max(control.values)
            depth = max(100, 2 * last + 1)
            edge, deep = (Frame(explorer, starts, depth=n) for n in (last, depth))
            reaches = [
                places.max() >= panel.x.position(depth) - 1e-9
                for panel in deep.panels
                for places in [np.concatenate([[0], *(m.x.ravel() for m in panel.marks)])]
                if panel.x.title == "depth"
            ]
            assert all(reaches), explorer.name
            assert (
                reaches or deep.numbers[1:] != edge.numbers[1:] or explorer.name == "measures"
            )


@pytest.mark.parametrize("chapter", ["lemma", "martingales", "noise", "pitman-yor", "inertia"])
def test_concentration_and_discount_have_eight_stops(chapter):
    controls = [c for e in explorers(f"book/{chapter}") for c in e.controls]
    assert min(len(c.values) for c in controls if c.name in ("concentration", "discount")) >= 8


def height(frame, index):
    return float(frame.numbers[index].height())


def last_slope(frame):
    y = frame.marks(1)[0].y
    return np.min(y[:, -1] - y[:, -2])


def spread_drawn(frame):
    return np.ptp(frame.marks(0)[0].y[:, -1])


def dots_on_curve(frame):
    return np.abs(frame.marks(1)[0].y[:, ::2] - frame.marks(1, "dots")[0].y).max() < 0.05


def medians(frame):
    return dict(
        zip(["plain", "noise", "Pitman-Yor", "inertia"], frame.numbers[2:], strict=True)
    )


def share_collapsed(frame):
    seeds = [Frame(frame.explorer, frame.indices, seed=seed)[0] for seed in range(3)]
    return np.mean(seeds) / 12


def hovers(frame):
    """Down a column that is frozen next to 1, the text changes while the colour does not."""
    cells = frame.panels[0].cells
    column = np.reshape(cells.text, cells.values.shape)[-3:, np.argmax(cells.values[-3])]
    return len(set(column)) == 3 and all(text.startswith("1 − ") for text in column)


def curves(frame):
    return [mark.y[0] for mark in frame.marks(0)]


# What each item promises. It gets one frame for each of its links.
PROMISES = {
    "book/welcome": [
        lambda early, late: early[1] < late[1] and height(late, -1) > 8,
        lambda ten: (
            ten[1] < Frame(ten.explorer, ten.indices, concentration=1)[1]
            and last_slope(ten) == pytest.approx(-1)
        ),
    ],
    "book/lemma": [
        lambda f: "1e-308" < f.numbers[1] < "1e-290" and f[2] == pytest.approx(0.5, abs=0.01),
        lambda f: f.numbers[1] < "1e-300000" and f[2] == 0.5,
        lambda f: f[0] > 1 and f[2] < f[3],
    ],
    "book/martingales": [
        lambda early, late: early[1] == 0 and late[1] > 90 and abs(late[5] - 50) < 5,
        lambda small, large: abs(small[1] - large[1]) < 10,
        lambda five, eight: height(eight, 2) - height(five, 2) == pytest.approx(3, abs=0.5),
        lambda early, late: (
            late[3] > 3 * early[3]
            and late.marks(0)[1].y[0, -1] == pytest.approx(np.log10(late[3]), abs=0.01)
        ),
        lambda ten, thirty: ten[2] == pytest.approx(thirty[2], rel=0.02) and ten[2] < 0.2,
        lambda four, low: (
            low[2] > 1.5 * four[2] and spread_drawn(low) > 1.5 * spread_drawn(four)
        ),
    ],
    "book/tower": [
        lambda ten, deep: deep[2] > 100 * ten[2] and ten[3] == pytest.approx(deep[3], abs=0.1),
        lambda low, high: high[3] / low[3] == pytest.approx(10, rel=0.35),
    ],
    "book/processes": [
        lambda root, three: 1 < three[1] < root[1] / 2,
        lambda f: f[1] == f[2] == 1 and f[3] > 1 and f[4] == 0,
        hovers,
        lambda discounted, concentrated: discounted[1] == concentrated[1] == 0,
        lambda f: f[1] > 70 and np.all(np.abs(f.panels[0].cells.values[-1] - 0.5) > 0.49),
    ],
    "book/posterior": [
        lambda a, b, zero: a[0] > 2 * b[0] > zero[0] == 0 and a[1] == b[1] == zero[1],
        lambda f: f[1] > 1e6 * f[0] and curves(f)[1].min() > 0.999,
        lambda f: 1 < f[1] / f[0] < 1.1 and f[0] > 1,
    ],
    "book/noise": [
        lambda more, less: less[1] > 100 * more[1] and less[3] < more[3] / 100,
        lambda some, many: (
            "1e-400" < some.numbers[3] < "1e-250" and many.numbers[3] < "1e-100000"
        ),
        lambda early, late: (
            early.numbers[3] < 1e-308
            and late.numbers[3].log() / early.numbers[3].log() == pytest.approx(1, abs=0.25)
        ),
    ],
    "book/pitman-yor": [
        lambda one, deep: (
            dots_on_curve(one)
            and dots_on_curve(deep)
            and np.abs(one.marks(1)[0].y - deep.marks(1)[0].y).max() < 0.08
        ),
        lambda half, high: (
            half.numbers[2] < 1e-308
            and high.marks(0)[0].y.min() > high.panels[0].y.position(1e-308)
        ),
    ],
    "book/inertia": [
        lambda f: f.numbers[2].log() / f.numbers[3].log() > 0.95,
        lambda f: f[2] > 0.2 and f[3] < 0.6 * Frame(f.explorer, f.indices, depth=50)[3],
        lambda early, late: late[3] > 0.95 * early[3],
    ],
    "book/side-by-side": [
        lambda f: min(medians(f).values()) > 0.1 * max(medians(f).values()),
        lambda early, late: (
            min(medians(early), key=medians(early).get) == "Pitman-Yor"
            and min(medians(late), key=medians(late).get) == "plain"
        ),
        lambda half, high: medians(half)["Pitman-Yor"] < 1e-308 < medians(high)["Pitman-Yor"],
    ],
    "book/real-data": [
        lambda four, deep: abs(four[1] - deep[1]) < 0.1 and deep[2] > 3 * four[2],
        lambda low, high: low[2] > 10 and high[2] == 0,
    ],
    "book/samplers": [
        lambda two, five: two[2] < 0.1 and five[0] < 1.5 * two[0] and five[1] > 7 * five[0],
        lambda f: f[0] == f[1] and f[2] == 0,
        lambda single, double: 1 < (single[1] - single[0]) / (double[1] - double[0]) < 1.5,
    ],
    "book/your-model": [
        lambda f: np.all(curves(f)[0][:-1] <= curves(f)[1][1:]),
        lambda f: curves(f)[1][1] > 0.1 and np.ptp(curves(f)[1][4:]) < 0.08,
        lambda f: f[1] == f[3] == 0,
        lambda f: share_collapsed(f) == pytest.approx(2 / 3, abs=0.15),
        lambda f: share_collapsed(f) < 0.1,
    ],
}


@pytest.mark.parametrize("page", INTERACTIVE)
def test_each_thing_to_try_shows_what_it_promises(page):
    broken = []
    for links, promise in zip(things_to_try(page), PROMISES[page], strict=True):
        frames = [Frame(*link) for link in links]
        if not promise(*frames):
            broken.append([frame.summary for frame in frames])
    assert broken == []
