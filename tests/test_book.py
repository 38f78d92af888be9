import math
import re

import nbclient
import nbformat
import pytest

import deephier as dh
from tests.book import INTERACTIVE, NOTEBOOKS, PAGES, ROOT, cells, explorers
from tests.browser.tools import ENVIRONMENT


def prose(page):
    return "\n".join(cell.source for cell in cells(page, "markdown"))


@pytest.mark.parametrize("page", ["index", *PAGES])
def test_every_page_is_built(site, page):
    assert (site / f"{page}.html").stat().st_size > 0


def test_the_reference_covers_the_public_names(site):
    reference = (site / "book" / "api.html").read_text()
    names = [*dh.__all__, *(f"theory.{name}" for name in dh.theory.__all__)]
    assert [name for name in names if f"deephier.{name}" not in reference] == []


@pytest.mark.parametrize("page", NOTEBOOKS)
def test_notebook_runs_on_its_own(page, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", ENVIRONMENT["PATH"])
    notebook = nbformat.read(ROOT / f"{page}.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells), "strip the outputs"
    nbclient.execute(notebook, cwd=tmp_path, timeout=300)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    states = notebook.metadata.get("widgets", {}).get(
        "application/vnd.jupyter.widget-state+json"
    )
    widgets = [widget["state"] for widget in states["state"].values()] if states else []
    summaries = [w["value"] for w in widgets if "dh-summary" in w.get("_dom_classes", [])]
    assert bool(summaries) == (page in INTERACTIVE)
    assert not any("Error" in summary for summary in summaries)


@pytest.mark.parametrize("page", NOTEBOOKS)
def test_notebooks_use_plain_markdown(page):
    assert not re.search(r"```\{|:::|\{[\w:]+\}`|^\(.*\)=$", prose(page), re.MULTILINE)
    # JupyterLab would typeset the quote marks of an equation that spans quoted lines.
    assert "> $$\n" not in prose(page)


@pytest.mark.parametrize("page", INTERACTIVE)
def test_chapters_teach_and_stay_small(page):
    assert prose(page).count("**Things to try**") == len(explorers(page))
    grids = [math.prod(len(control.values) for control in e.controls) for e in explorers(page)]
    assert sum(grids) <= 1000
    solutions = [cell for cell in cells(page) if "solution" in cell.metadata.get("tags", [])]
    assert len(solutions) == prose(page).count("**Exercise ")
    assert page == PAGES[0] or len(solutions) in (2, 3)


def test_statements_are_numbered_in_order():
    text = "\n".join(map(prose, NOTEBOOKS))
    numbers = re.findall(r"^> \*\*(?:Lemma|Theorem|Proposition) (\d+)", text, re.MULTILINE)
    assert numbers and list(map(int, numbers)) == list(range(1, len(numbers) + 1))
