"""The book's pages, and the explorers in them, found from the table of contents."""

from functools import cache
from pathlib import Path
from unittest import mock

import nbformat
import yaml

from deephier.explorer._definition import Explorer

ROOT = Path(__file__).parent.parent
_TOC = yaml.safe_load((ROOT / "_toc.yml").read_text())
PAGES = [_TOC["root"], *(c["file"] for part in _TOC["parts"] for c in part["chapters"])]
NOTEBOOKS = [page for page in PAGES if (ROOT / f"{page}.ipynb").exists()]


def cells(page, kind=None):
    notebook = nbformat.read(ROOT / f"{page}.ipynb", as_version=4)
    return [cell for cell in notebook.cells if kind in (None, cell.cell_type)]


INTERACTIVE = [p for p in NOTEBOOKS if any("explore(" in c.source for c in cells(p, "code"))]


@cache
def explorers(page):
    """Run a notebook here, apart from the build, and collect what it passes to `explore`."""
    found, names = [], {"__name__": page}

    def collect(view, /, **sliders):
        found.append(Explorer(view, sliders))

    with mock.patch("deephier.explore", collect), mock.patch("deephier.figures.show"):
        for cell in cells(page, "code"):
            if "solution" not in cell.metadata.get("tags", []):
                exec(cell.source, names)
    return found
