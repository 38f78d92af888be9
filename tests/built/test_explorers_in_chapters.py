"""Every chapter's explorers: beyond their sliders' ranges, and at the text's settings."""

import io
import re

import numpy as np
import pytest

from book._tools.contents import CORE, INTERACTIVE, NOTEBOOKS, PAGES, prose, python_blocks
from deephier import Tower
from deephier.explorer._definition import as_json
from deephier.explorer._live import LiveExplorer
from tests.built.chapters import explorers, static_figures, things_to_try, variables

pytestmark = pytest.mark.usefixtures("site")

NUMBER = re.compile(
    r"10\^-10\^\.\.\.\^10\^\S+ \(\d+ tens\)|10\^-[\d^]*\d(?:\.\d+)?(?:e\d+)?"
    r"|(?<![\w,.])\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?(?<!,)"
)
SHARES = ("discount", "noise", "weight", "mass")
# The flights have five levels, and the grid of a tree's risk has a greatest concentration.
AT_THEIR_LIMIT = {("in_floats", "depth"), ("my_tree", "concentration")}


class Frame:
    """A view at one setting."""

    def __init__(self, explorer, indices, **changes):
        self.explorer, self.indices = explorer, indices
        self.figure, self.summary = explorer.frame(explorer.arguments(indices) | changes)
        self.panels = self.figure.panels

    def exactly(self, passage):
        """The number that stands at the # in this passage of the summary."""
        pattern = re.escape(passage).replace(r"\#", f"({NUMBER.pattern})")
        return Tower(re.search(pattern, self.summary)[1].replace(",", ""))

    def __getitem__(self, passage):
        return float(f"{self.exactly(passage):.12g}")  # a Tower holds 100 by its logarithm

    def at(self, **changes):
        return Frame(self.explorer, self.indices, **changes)

    def marks(self, panel, kind="lines"):
        return [mark for mark in self.panels[panel].marks if mark.kind == kind]

    def drawn(self):
        return as_json(self.figure)

    def off_the_axes(self):
        return [
            (panel.title, axis.title)
            for panel in self.panels
            for mark in panel.marks
            for axis, places in ((panel.x, mark.x), (panel.y, mark.y))
            for shown in [places[np.isfinite(places)]]
            if np.any(shown < min(axis.span) - 1e-6) or np.any(shown > max(axis.span) + 1e-6)
        ]


def widenable(explorer):
    sliders = (control for control in explorer.controls if control.kind != "menu")
    return [c for c in sliders if (explorer.name, c.name) not in AT_THEIR_LIMIT]


def beyond(control):
    """Values past each end of a slider that its argument can still take."""
    if control.name == "observed":
        return ["0.5", "10^-10^10^10^10"]
    low, high = min(control.values), max(control.values)
    if control.name in SHARES:
        return [low / 5, (1 + high) / 2]
    if control.name in ("depth", "levels_up", "atoms", "seed", "branching", "customers"):
        return [2 * high + 1, max(low - 1, 1) if control.name != "atoms" else 3]
    if (
        control.name == "reach"
    ):  # it starts at the end of float64, the least that the grid takes
        return [high * 10]
    return [low / 10, high * 10]


@pytest.mark.long_except("lemma|pitman|inertia")
@pytest.mark.parametrize("page", INTERACTIVE)
def test_widening_any_slider_gives_a_figure_with_axes_to_match(page):
    for explorer in explorers(page):
        starts = [control.start for control in explorer.controls]
        default = Frame(explorer, starts)
        for control in widenable(explorer):
            for value in beyond(control):
                frame = Frame(explorer, starts, **{control.name: value})
                assert frame.off_the_axes() == [], (explorer.name, control.name, value)
                assert "nan" not in frame.summary.split()
                if value != control.values[control.start]:
                    assert frame.drawn() != default.drawn()


@pytest.mark.long_except("lemma|noise")
@pytest.mark.parametrize("page", INTERACTIVE)
def test_a_greater_depth_is_really_simulated(page):
    for explorer in explorers(page):
        for control in (c for c in widenable(explorer) if c.name == "depth"):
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
            found = [NUMBER.findall(frame.summary)[1:] for frame in (edge, deep)]
            assert reaches or found[0] != found[1] or explorer.name == "measures"


@pytest.mark.parametrize("page", CORE)
def test_concentration_and_discount_have_eight_stops(page):
    controls = [c for e in explorers(page) for c in e.controls]
    assert min(len(c.values) for c in controls if c.name in ("concentration", "discount")) >= 8


@pytest.mark.long_except("noise")
@pytest.mark.parametrize("page", INTERACTIVE)
def test_a_typed_value_gives_a_figure_or_a_message_about_that_control(page):
    for explorer in explorers(page):
        live = LiveExplorer(explorer)
        for name, field in live._inputs.items():
            for text in ("0", "1", "-1") if field.control.kind == "slider" else ():
                before, field.box.value = live._shown, text
                said = live.box.children[-1].value
                assert not re.search(r"Traceback|\bnan\b|index|division", said), (name, text)
                if said.startswith(f"{field.control.label} "):
                    assert live._shown == before and field.picker.value == before[name]
                else:
                    assert float(live._shown[name]) == float(field.picker.value) == float(text)
                    live._go_to(live._opening, forget=True)


@pytest.mark.long_except("lemma")
@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    "page",
    NOTEBOOKS,
)
def test_every_figure_and_view_saves_as_a_pdf_with_all_its_panels(page):
    views = [Frame(e, [c.start for c in e.controls]).figure for e in explorers(page)]
    for shown in [*static_figures(page), *views]:
        axes = [ax for ax in shown.figure.axes if ax.get_label() != "<colorbar>"]
        assert [ax.get_ylim() for ax in axes] == [tuple(p.y.span) for p in shown.panels]
        shown.figure.savefig(file := io.BytesIO(), format="pdf")
        assert file.getvalue().startswith(b"%PDF")


def test_the_two_lines_that_save_a_figure_run_as_pasted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(python_blocks(prose(PAGES[0]))[0], dict(variables(PAGES[0])))
    assert (tmp_path / "the-fall.pdf").read_bytes().startswith(b"%PDF")


# What release 0.3 put in place of a slider that a link left out.
RELEASED_DEFAULTS = {
    "book/lemma": {"lemma": [1, 0.2]},
    "book/martingales": {
        "beta_chain": [150, 50, 0],
        "gamma_chain": [40, 1, 0],
        "urn_chain": [30, 4, 0],
    },
    "book/noise": {"noise_mixing": [60, 10, 0.1, 10]},
    "book/pitman-yor": {"pitman_yor": [30, 0.1, 0.05]},
    "book/inertia": {"inertia": [200, 20, 0.5, 0]},
}


@pytest.mark.parametrize("page", CORE)
def test_a_released_link_takes_the_released_defaults(page):
    found = {e.name: [c.values[c.default] for c in e.controls] for e in explorers(page)}
    assert {name: found[name] for name in RELEASED_DEFAULTS[page]} == RELEASED_DEFAULTS[page]


@pytest.mark.parametrize("page", CORE[2:])
def test_a_remedys_explorer_opens_with_the_plain_chain_far_below_it(page):
    explorer = explorers(page)[-1]
    panels = Frame(explorer, [c.start for c in explorer.controls]).panels
    (panel,) = (panel for panel in panels if panel.y.guides)
    plain, remedy = (np.median(m.y[:, -1]) for m in panel.marks[:2])
    assert panel.marks[0].name == "plain"
    assert plain < panel.y.position("10^-10^308") < panel.y.position(1e-308) < remedy


def median_height(frame):
    return float(frame.exactly("paths is #").height())


def threshold_height(frame):
    return float(frame.exactly("#. At depth").height())


def tables_of(frame):
    return frame.marks(0, "dots")[0].x[0].tolist()


def leaning(frame):
    """For each café, whether it favours tea."""
    texts = [text.split("café: θ = ")[1] for text in frame.marks(0, "trails")[0].y_text]
    return np.array([text.startswith("1 − ") or Tower(text) > 0.5 for text in texts])


def last_slope(frame):
    y = frame.marks(1)[0].y
    return np.min(y[:, -1] - y[:, -2])


def spread_drawn(frame):
    return np.ptp(frame.marks(0)[0].y[:, -1])


def dots_on_curve(frame):
    return np.abs(frame.marks(1)[0].y[:, ::2] - frame.marks(1, "dots")[0].y).max() < 0.05


def medians(frame):
    names = "plain", "noise", "Pitman-Yor", "inertia"
    return {name: frame.exactly(f"{name} #") for name in names}


def share_collapsed(frame):
    seeds = [frame.at(seed=seed)["# of 12"] for seed in range(3)]
    return np.mean(seeds) / 12


def hovers(frame):
    """Down a column that is frozen next to 1, the text changes while the colour does not."""
    cells = frame.panels[0].cells
    column = np.reshape(cells.text, cells.values.shape)[-3:, np.argmax(cells.values[-3])]
    return len(set(column)) == 3 and all(text.startswith("1 − ") for text in column)


def curves(frame):
    return [mark.y[0] for mark in frame.marks(0)]


def in_floats(frame):
    return frame["restricted one is #"] - frame["exact mean is #"]


def risk(frame):
    return frame.marks(0, "dots")[0].y.item()


# What each item promises. It gets one frame for each of its links.
PROMISES = {
    "book/welcome": [
        lambda thawed, frozen: (
            thawed["#% of"] == 0
            and frozen["#% of"] == 100
            and np.mean(leaning(thawed) == leaning(frozen)) > 0.75
        ),
        lambda *remedies: all(
            f["#% of"] < 5 < 50 < f.at(remedy="none")["#% of"] for f in remedies
        ),
        lambda early, late: (
            early["turned # of"] < late["turned # of"]
            and late.exactly("smallest is #").height() > 8
        ),
        lambda ten: (
            ten["turned # of"] < ten.at(concentration=1)["turned # of"]
            and last_slope(ten) == pytest.approx(-1)
        ),
    ],
    "book/lemma": [
        lambda f: (
            1e-308 < f["below #"] < 1e-290 and f["chance #"] == pytest.approx(0.5, abs=0.01)
        ),
        lambda f: f.exactly("below #") < "1e-300000" and f["chance #"] == 0.5,
        lambda f: f["shape #"] > 1 and f["chance #"] < f["bound is #"],
        lambda two, three, four: (
            0.5 < -three.exactly("#. At depth").log() * two["#. At depth"] < 1
            and threshold_height(four) - threshold_height(three) == pytest.approx(1, abs=0.05)
        ),
        lambda *frames: all(40 < f["#% of 2,000"] < 60 for f in frames),
        lambda f: (
            (y := f.marks(0)[0].y)[:, -1].max() > -2
            and np.min(y[:, -1] - y[:, -2]) == pytest.approx(-1, abs=0.01)
        ),
    ],
    "book/martingales": [
        lambda early, late: (
            early["#% of paths"] == 0
            and late["#% of paths"] > 90
            and 45 < late["#% are above"] < 55
        ),
        lambda small, large: abs(small["#% of paths"] - large["#% of paths"]) < 10,
        lambda five, eight: (
            median_height(eight) - median_height(five) == pytest.approx(3, abs=0.5)
        ),
        lambda early, late: (
            late["largest is #"] > 3 * early["largest is #"]
            and 10 ** late.marks(0)[1].y[0, -1] == pytest.approx(late["largest is #"], rel=0.02)
        ),
        lambda ten, thirty: (
            0.2 > ten["deviation #"] == pytest.approx(thirty["deviation #"], rel=0.02)
        ),
        lambda four, low: (
            low["deviation #"] > 1.5 * four["deviation #"]
            and spread_drawn(low) > 1.5 * spread_drawn(four)
        ),
    ],
    "book/tower": [
        lambda ten, deep: (
            deep["height #"] > 100 * ten["height #"]
            and ten["lag of #"] == pytest.approx(deep["lag of #"], abs=0.1)
        ),
        lambda low, high: high["lag of #"] / low["lag of #"] == pytest.approx(10, rel=0.35),
    ],
    "book/processes": [
        lambda root, three: 1 < three["Dirichlet #"] < root["Dirichlet #"] / 2,
        lambda f: (
            f["Dirichlet #"] == f["Pitman-Yor #"] == 1 < f["Beta #"] and f["Gamma #"] == 0
        ),
        hovers,
        lambda *frames: all(f["#% of nodes"] == 0 for f in frames),
        lambda f: (
            f["#% of nodes"] > 70 and np.all(np.abs(f.panels[0].cells.values[-1] - 0.5) > 0.49)
        ),
    ],
    "book/posterior": [
        lambda a, b, zero: (
            a["mean is #"] > 2 * b["mean is #"] > zero["mean is #"] == 0
            and a["it is #"] == b["it is #"] == zero["it is #"]
        ),
        lambda f: f["it is #"] > 1e6 * f["mean is #"] and curves(f)[1].min() > 0.999,
        lambda f: 1 < f["it is #"] / f["mean is #"] < 1.1 and f["mean is #"] > 1,
    ],
    "book/noise": [
        lambda more, less: (
            less["#% of the root"] > 100 * more["#% of the root"]
            and less["mass is #"] < more["mass is #"] / 100
        ),
        lambda some, many: (
            "1e-400" < some.exactly("mass is #") < "1e-250"
            and many.exactly("mass is #") < "1e-100000"
        ),
        lambda *frames: all("1e-5000" < f.exactly("mass is #") < "1e-2000" for f in frames),
    ],
    "book/pitman-yor": [
        lambda five, thirty: np.allclose(tables_of(five), tables_of(thirty)[:5], atol=0.01),
        lambda none, large: (
            large["Tables: #"] > 2 * none["Tables: #"]
            and large["chance #%"] > 5 * none["chance #%"]
            and large["alone: #"] > large["Tables: #"] / 2
        ),
        lambda f: (
            f["Tables: #"] > f.at(concentration=2)["Tables: #"]
            and np.all(np.diff(f.marks(1)[1].y, 2) < 0)
        ),
        lambda high, half: (
            half.exactly("mass is #") < 1e-308
            and half.exactly("mass is #").layer == 0 < high.exactly("chain's is #").layer
            and high.marks(0)[1].y.min() > high.panels[0].y.position(1e-308)
        ),
        lambda one, deep: (
            dots_on_curve(one)
            and dots_on_curve(deep)
            and np.abs(one.marks(1)[0].y - deep.marks(1)[0].y).max() < 0.08
            and one.at(depth=3).exactly("mass is #") < 1e-308
        ),
    ],
    "book/inertia": [
        lambda f: f.exactly("paths is #").log() / f.exactly("closer than #").log() > 0.95,
        lambda f: (
            f["paths is #"] > 0.2 and f["closer than #"] < 0.6 * f.at(depth=50)["closer than #"]
        ),
        lambda early, late: late["closer than #"] > 0.95 * early["closer than #"],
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
        lambda four, deep: (
            abs(four["loss is #"] - deep["loss is #"]) < 0.1
            and deep["calls #%"] > 3 * four["calls #%"]
        ),
        lambda low, high: low["calls #%"] > 10 and high["calls #%"] == 0,
    ],
    "book/samplers": [
        lambda floats, pymc: pymc["restricted one is #"] < 17 < floats["restricted one is #"],
        lambda billion, huge: (
            billion["restricted one is #"] > 2 * billion["exact mean is #"]
            and huge["restricted one is #"] > 1.2 * huge["exact mean is #"]
        ),
        lambda two, five, three: (
            in_floats(two) < 0.1
            and in_floats(five) > 20 > in_floats(three)
            and five["exact mean is #"] == pytest.approx(three["exact mean is #"], rel=0.05)
        ),
        lambda f: in_floats(f) == 0,
        lambda single, double: 1 < in_floats(single) / in_floats(double) < 1.5,
    ],
    "book/your-model": [
        lambda path, tree: risk(path) < 0.05 and risk(tree) > 0.99,
        lambda rare, both: (
            risk(rare) > 0.99
            and risk(both) == pytest.approx(risk(both.at(mass=0.1, concentration=30)), abs=0.05)
        ),
        lambda f: np.all(curves(f)[0][:-1] <= curves(f)[1][1:]),
        lambda f: curves(f)[1][1] > 0.1 and np.ptp(curves(f)[1][4:]) < 0.08,
        lambda f: not np.any(curves(f)),
    ],
    "book/own-chain": [
        lambda f: share_collapsed(f) == pytest.approx(2 / 3, abs=0.15),
        lambda f: share_collapsed(f) < 0.1,
    ],
}


@pytest.mark.parametrize(
    "settings", [{}, {"depth": 20, "branching": 100, "concentration": 1000}]
)
def test_the_code_under_your_tree_prints_what_the_sentence_says(settings, capsys):
    explorer = explorers("book/your-model")[0]
    frame = Frame(explorer, [control.start for control in explorer.controls], **settings)
    exec(frame.figure["layout"]["meta"]["code"], {})
    chance, safe = map(float, capsys.readouterr().out.split())
    assert frame["is #%"] == pytest.approx(100 * chance, abs=0.05)
    assert frame["1%, is #"] == pytest.approx(safe)


@pytest.mark.parametrize("page", INTERACTIVE)
def test_each_thing_to_try_shows_what_it_promises(page):
    broken = []
    for links, promise in zip(things_to_try(page), PROMISES[page], strict=True):
        frames = [Frame(*link) for link in links]
        if not promise(*frames):
            broken.append([frame.summary for frame in frames])
    assert broken == []
