"""Static figures, tables and answers, for notebooks and the website alike.

Wherever a text holds a number such as ``1e-400`` or ``10^-10^10``, it is typeset. The rest of
the text stays text.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from deephier import _matplotlib
from deephier._typeset import as_html, as_mathtext
from deephier.panels import Panel

__all__ = ["answer", "draw", "passages", "show", "table", "typeset"]

# The width of the book's text, and of a panel that a phone shows at nearly full size.
_WIDE, _NARROW = 740, 364
_FITS = "max-width: 100%; height: auto"


@dataclass(frozen=True, repr=False)
class _Html:
    markup: str
    plain: str

    def _repr_html_(self) -> str:
        return self.markup

    def __repr__(self) -> str:
        return self.plain


def typeset(text: str) -> str:
    """The text as HTML, with stacked exponents that a screen reader says in words.

    Examples
    --------
    >>> from deephier import figures
    >>> "10<sup>−400</sup>" in figures.typeset("x < 1e-400")
    True
    """
    return as_html(text)


def show(*panels: Panel, caption: str, alt: Sequence[str], height: int = 300) -> _Html:
    """A captioned vector figure, with one `alt` text for each panel.

    Panels sit side by side on a wide screen and stack on a narrow one. A single panel is as
    wide as the text. `height` is in pixels.
    """
    if isinstance(alt, str) or len(alt) != len(panels):
        raise ValueError(f"alt must be a list of {len(panels)} texts, one for each panel")
    if len(panels) == 1:
        # Shrinking the wide one would shrink its type, so the site swaps it on a phone.
        sizes = [(_WIDE, "dh-wide", _FITS), (_NARROW, "dh-narrow", f"{_FITS}; display: none")]
    else:
        sizes = [(_NARROW, "dh-panel", _FITS)]
    pictures = "".join(
        _matplotlib.as_svg(panel, width, height, words, f'class="{kind}" style="{style}"')
        for panel, words in zip(panels, alt, strict=True)
        for width, kind, style in sizes
    )
    number = re.match(r"Figure (\d+)\.", caption)
    anchor = f' id="figure-{number[1]}"' if number else ""
    return _Html(
        f'<figure class="dh-figure"{anchor}><div>{pictures}</div>'
        f"<figcaption>{as_html(caption)}</figcaption></figure>",
        caption,
    )


def table(header: Sequence[Any], rows: Sequence[Sequence[Any]], *, caption: str) -> _Html:
    """A captioned table for a notebook. The first cell of each row is its heading."""
    head = "".join(f'<th scope="col">{as_html(str(cell))}</th>' for cell in header)
    body = "".join(
        f'<tr><th scope="row">{as_html(str(first))}</th>'
        + "".join(f"<td>{as_html(str(cell))}</td>" for cell in rest)
        + "</tr>"
        for first, *rest in rows
    )
    return _Html(
        f'<figure class="dh-table"><div><table><thead><tr>{head}</tr></thead>'
        f"<tbody>{body}</tbody></table></div><figcaption>{as_html(caption)}</figcaption></figure>",
        "\n".join(" | ".join(map(str, row)) for row in [header, *rows]),
    )


def passages(text: str, marks: Mapping[str, Any], *, caption: str) -> _Html:
    """The text once under each title in `marks`, whose booleans pick characters to mark."""
    style = "background: #c24d00; color: white; padding: 0; border-radius: 2px"
    blocks = "".join(
        f'<p style="flex: 1 1 17em; margin: 0"><b>{as_html(title)}</b><br>'
        + "".join(
            f'<mark style="{style}">{escape(c)}</mark>' if is_marked else escape(c)
            for c, is_marked in zip(text.replace("\n", " "), marked, strict=True)
        )
        + "</p>"
        for title, marked in marks.items()
    )
    return _Html(
        '<figure class="dh-figure"><div class="dh-passages" style="display: flex; '
        f'flex-wrap: wrap; gap: 0.8em 2em; white-space: pre-wrap; text-align: left">{blocks}'
        f"</div><figcaption>{as_html(caption)}</figcaption></figure>",
        caption,
    )


def answer(*lines: Any) -> _Html:
    """Lines of text that start folded, so that Run All does not give an exercise away."""
    text = "<br>".join(as_html(str(line)) for line in lines)
    return _Html(
        f'<details class="dh-answer"><summary>Answer</summary><p>{text}</p></details>',
        "\n".join(map(str, lines)),
    )


def draw(panel: Panel, inches: tuple[float, float] = (4.8, 3.7), *, ax: Any = None) -> Any:
    """Draw the panel with Matplotlib, on `ax` if it is given, and return the Figure.

    Examples
    --------
    >>> from deephier import figures
    >>> from deephier.panels import Panel, linear_axis, tower_axis
    >>> panel = Panel("Mine", linear_axis("n", 0, 1), tower_axis("x"))
    >>> figures.draw(panel.curve([0, 1], [1, "1e-400"], colour="purple"))
    <_Figure size 480x370 with 1 Axes>
    """
    if ax is not None and not hasattr(ax, "inset_axes"):
        raise TypeError(f"ax must be one Matplotlib Axes, got {ax!r}")
    axes = _matplotlib.new_axes(inches) if ax is None else ax
    _matplotlib.draw_on(axes, panel, as_mathtext, 9.5)
    return axes.figure
