"""Imports run one way, and no code looks at its caller."""

import ast
import graphlib
import re

import pytest

from book._tools.contents import ROOT

SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "deephier").rglob("*.py")
}
TEXTS = {name: path.read_text(encoding="utf-8") for name, path in SOURCES.items()}


def imported(text):
    """The package's modules that a source names, inside functions and in strings too."""
    names = set(re.findall(r"""import_module\(["'](deephier[\w.]*)""", text))
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.ImportFrom):
            inner = (f"{node.module}.{alias.name}" for alias in node.names)
            names |= {name if name in SOURCES else node.module for name in inner}
        elif isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
    return names & SOURCES.keys()


def in_order(texts):
    graph = {name: imported(text) for name, text in texts.items()}
    return list(graphlib.TopologicalSorter(graph).static_order())


def test_there_is_no_circle():
    order = in_order(TEXTS)
    assert order.index("deephier.tower") < order.index("deephier.chains")


def test_a_circle_would_be_found():
    late_import = "def f():\n    from deephier.tower._array import Tower"
    with pytest.raises(graphlib.CycleError):
        in_order(TEXTS | {"deephier.tower._floats": late_import})


@pytest.mark.parametrize("package", ["deephier.theory", "deephier.posterior"])
def test_the_oracles_never_import_the_samplers(package):
    texts = [text for name, text in TEXTS.items() if name.startswith(package)]
    parts = {part for text in texts for name in imported(text) for part in name.split(".")}
    assert "tower" in parts and not parts & {"draws", "chains", "inference", "processes"}


def test_nothing_reads_a_frame():
    pattern = r"_getframe|currentframe|inspect\.stack|import dis\b"
    assert [name for name, text in TEXTS.items() if re.search(pattern, text)] == []
