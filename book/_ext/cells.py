"""Rearranges a notebook, which is written for JupyterLab, into a page of the site."""

import json
import re
from html import escape
from typing import Any

from sphinx.application import Sphinx

Cell = dict[str, Any]

# [settings](#view?depth=3), which Jupyter's explorers follow as it stands.
_SETTINGS_LINK = re.compile(r"\[([^\[\]]+)\]\(#(\w+)\?([^)\s]+)\)")


def rearrange(app: Sphinx, page: str, source: list[str]) -> None:
    if not str(app.env.doc2path(page)).endswith(".ipynb"):
        return
    notebook, cells = json.loads(source[0]), []
    for cell in notebook["cells"]:
        cell["source"] = "".join(cell["source"])
        cell["metadata"] = {"tags": cell["metadata"].get("tags", [])}
        if "solution" in cell["metadata"]["tags"]:
            cells += _solution(cell)
        elif cell["cell_type"] == "markdown":
            text = _SETTINGS_LINK.sub(_settings_link, cell["source"])
            cells.append(
                cell | {"source": text.replace("<details>", '<details class="dh-fold">')}
            )
        else:
            cells.append(_code(cell, cells))
    source[0] = json.dumps(notebook | {"cells": cells})


def _settings_link(found: re.Match[str]) -> str:
    text, view, query = found.groups()
    keyed = "&".join(f"{view}.{setting}" for setting in query.split("&"))
    return f'<a class="dh-try" href="?{escape(keyed)}#explorer-{view}">{text}</a>'


def _solution(cell: Cell) -> list[Cell]:
    """The reasoning, the code and the answer go in one fold."""
    if cell["cell_type"] == "markdown":
        text = cell["source"].replace("<details>", '<details class="dh-solution">')
        return [cell | {"source": text.removesuffix("</details>")}]
    for data in (output["data"] for output in cell["outputs"] if "data" in output):
        data["text/html"] = data["text/html"].replace('"dh-answer"', '"dh-answer" open')
    end = {"cell_type": "markdown", "id": f"{cell['id']}-end", "source": "</details>"}
    return [cell | {"metadata": {}}, end | {"metadata": {}}]


def _code(cell: Cell, earlier: list[Cell]) -> Cell:
    """Folded cells with nothing to show join the next figure, so that it has one fold."""
    tags = cell["metadata"]["tags"]
    is_explorer = any("explorer" in output.get("metadata", {}) for output in cell["outputs"])
    if not is_explorer and not {"hide-input", "hide-cell"} & set(tags):
        return cell
    if earlier and "mystnb" in earlier[-1]["metadata"] and not earlier[-1]["outputs"]:
        cell["source"] = f"{earlier.pop()['source']}\n\n\n{cell['source']}"
        tags = []
    what = "imports" if "hide-cell" in tags else "code"
    prompts = {"code_prompt_show": f"Show the {what}", "code_prompt_hide": f"Hide the {what}"}
    return cell | {"metadata": {"tags": ["hide-input"], "mystnb": prompts}}


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("source-read", rearrange)
    return {"parallel_read_safe": True}
