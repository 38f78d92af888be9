"""Finds the numbers that Towers and floats print, and sets them as stacked exponents.

Everything else in a text is escaped, so it stays text.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from html import escape

_TOP = r"\d+(?:\.\d+)?(?:e\+?\d+)?"
_NUMBER = re.compile(
    r"(?<![\w.^/=#])(?:"
    rf"10\^-10\^\.\.\.\^10\^(?P<summit>{_TOP}) \((?P<tens>\d+) tens\)"
    rf"|10\^(?P<sign>-?)(?P<storeys>(?:10\^){{0,9}})(?P<top>{_TOP})"
    r"|(?P<mantissa>\d(?:\.\d+)?)e(?:\+|(?P<minus>-))?0*(?P<power>\d+)"
    r")(?![\w^]|\.\d)"
)
_MOST_STOREYS = 3
_DOTS = "⋰"


@dataclass(frozen=True)
class Power:
    """`storeys[0]` to the power `storeys[1]` to the power …, and then a remark."""

    storeys: tuple[str, ...]
    tens: int = 0  # positive if the upper storeys are left out
    top: str = ""

    @property
    def all_tens(self) -> int:
        """With those of the top, which is itself a short tower."""
        return self.tens + sum(float(self.top) >= tower for tower in (10, 10**10))

    @property
    def words(self) -> str:
        if self.tens:
            return f"one over a tower of {self.all_tens} tens"
        spoken = " to the power ".join(self.storeys)
        return spoken.replace("−", "minus ").replace("×", " times ")


def _power(found: re.Match[str]) -> Power:
    if found["power"]:
        return Power(_scientific(found["mantissa"], found["minus"] or "", found["power"]))
    if found["tens"]:
        return Power(("10", "−10", _DOTS), int(found["tens"]), found["summit"])
    mantissa, _, power = found["top"].partition("e")
    top = _scientific(mantissa, "", power.lstrip("+0")) if power else (mantissa,)
    tens = found["storeys"].count("^")
    first, *rest = ("10",) * tens + top
    if found["sign"] and len(rest) >= _MOST_STOREYS:
        return Power(("10", "−10", _DOTS), tens + 1, found["top"])
    return Power(("10", "−" * len(found["sign"]) + first, *rest))


def _scientific(mantissa: str, sign: str, power: str) -> tuple[str, ...]:
    return "10" if mantissa == "1" else f"{mantissa}×10", "−" * len(sign) + (power or "0")


def _set(text: str, plain: Callable[[str], str], number: Callable[[Power], str]) -> str:
    parts, end = [], 0
    for found in _NUMBER.finditer(text):
        parts += [plain(text[end : found.start()]), number(_power(found))]
        end = found.end()
    return "".join(parts) + plain(text[end:])


def _stack(power: Power, rise: str, fall: str) -> str:
    return rise.join(power.storeys) + fall * (len(power.storeys) - 1)


def _remark(power: Power, top: Callable[[str], str] | None = None) -> str:
    if not power.tens:
        return ""
    return (
        f" ({power.tens} tens under {top(power.top)})" if top else f" ({power.all_tens} tens)"
    )


def _in_tags(power: Power) -> str:
    return _stack(power, "<sup>", "</sup>").replace(_DOTS, f"<b>{_DOTS}</b>")


def _bare(text: str) -> str:
    return escape(text, quote=False)


def as_words(text: str) -> str:
    """What a screen reader should say."""
    return _set(text, str, lambda power: power.words)


def as_html(text: str, *, tops: bool = False) -> str:
    """With `tops`, a tower that is too tall to draw also gives the number at its top."""

    def number(power: Power) -> str:
        drawn = _in_tags(power) + _remark(power, as_plotly if tops else None)
        return (
            f'<span class="dh-power" role="img" aria-label="{power.words}" '
            f'style="white-space: nowrap">{drawn}</span>'
        )

    return _set(text, escape, number)


@lru_cache(maxsize=2**16)  # an explorer's frames print the same points over and over
def as_plotly(text: str, *, tops: bool = False) -> str:
    """Plotly reads a subset of HTML in every label."""
    return _set(
        text,
        _bare,
        lambda p: _in_tags(p) + _remark(p, as_plotly if tops else None),
    )


def as_mathtext(text: str) -> str:
    """For Matplotlib, which reads what lies between dollar signs."""

    def number(power: Power) -> str:
        stack = _stack(power, "^{", "}").replace("×", r"{\times}").replace("−", "{-}")
        return rf"$\mathdefault{{{stack}}}${_remark(power)}"

    return _set(text, lambda plain: plain.replace("$", r"\$"), number)


def in_svg(markup: str) -> str:
    """For the content of an SVG text element, which is already escaped."""

    def number(power: Power) -> str:
        rise = '<tspan dy="-0.5em" font-size="82%">'
        # A shift in SVG lasts until another undoes it, and needs a character to act on.
        drop = 0.5 * sum(0.82**storey for storey in range(1, len(power.storeys)))
        back = f'<tspan dy="{drop:.2f}em">&#8203;</tspan>'
        return _stack(power, rise, "</tspan>") + back + _remark(power)

    return _set(markup, str, number)
