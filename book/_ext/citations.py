"""Marks the bibliography's entries as the items of its list.

Docutils gives them a deprecated role, which leaves the list empty for a screen reader.
"""

from typing import Any

from sphinx.application import Sphinx


def mark_entries(app: Sphinx, page: str, template: str, context: Any, doctree: Any) -> None:
    if "body" in context:
        context["body"] = context["body"].replace('role="doc-biblioentry"', 'role="listitem"')


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("html-page-context", mark_entries)
    return {"parallel_read_safe": True}
